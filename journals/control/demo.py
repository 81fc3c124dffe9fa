"""The example journals, with their usage, and policies."""

from importlib.resources import files

from journals.access.actors import Actor
from journals.catalog.applying import apply
from journals.catalog.locking import locked
from journals.content.example_usage import add_example_usage
from journals.models import DEFAULT_REGION, Policy, Region
from journals.policies.files import import_policies
from journals.spec.trees import read_tree


def load_demo() -> None:
    """Does nothing once anyone has added a region, a policy or a journal, even one since deleted."""
    examples, actor = files("journals") / "examples", Actor.unlimited("demo")
    with locked(Region.objects.get(name=DEFAULT_REGION)) as region:
        is_used = region.revision > 1 or region.is_linked or Region.objects.count() > 1
        if not is_used and not Policy.objects.exists():
            apply(region, read_tree((examples / "journals.yaml").read_bytes()), actor=actor)
            add_example_usage(region)
            import_policies(region, (examples / "policies.yaml").read_bytes(), actor=actor)
