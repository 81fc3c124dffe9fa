"""The example catalog."""

from importlib.resources import files

from journals.catalog.access import Actor
from journals.catalog.applying import apply
from journals.catalog.storage import locked
from journals.models import DEFAULT_REGION, Region
from journals.spec.trees import read_tree


def load_demo() -> None:
    """Does nothing once anyone has added a region or written a journal, even one since deleted."""
    with locked(Region.objects.get(name=DEFAULT_REGION)) as region:
        if region.revision == 1 and not region.is_linked and Region.objects.count() == 1:
            apply(
                region,
                read_tree((files("journals") / "examples/journals.yaml").read_bytes()),
                actor=Actor("demo"),
            )
