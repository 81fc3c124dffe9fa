"""The journals that a request is about."""

from collections.abc import Sequence

from django.db.models import QuerySet

from journals.access.actors import Actor
from journals.catalog.reads import select
from journals.errors import NotFound
from journals.models import Journal, Region
from journals.spec.edits import check_batch_size
from journals.spec.errors import SpecError, show
from journals.spec.selectors import Selector, parse_selector


def find_targets(
    region: Region,
    actor: Actor,
    journal: str | None,
    journals: Sequence[str] | QuerySet[Journal] | None,
    selector: str | None,
) -> tuple[QuerySet[Journal], Selector | None]:
    """The journals within the actor's reach, and the selector (perhaps empty) if one chose them."""
    if selector is not None and isinstance(journals, QuerySet) and not journal:
        # The query narrows the selector, whose wildcards still need consent.
        parsed = parse_selector(selector)
        return select(region, parsed, actor=actor).filter(pk__in=journals.values("pk")), parsed
    if [bool(journal), journals is not None, selector is not None].count(True) != 1:
        raise SpecError("expected either a journal or a selector, and not both", field="journal")
    if selector is not None:
        parsed = parse_selector(selector)
        return select(region, parsed, actor=actor), parsed
    reached = select(region, actor=actor)
    if isinstance(journals, QuerySet):
        return reached.filter(pk__in=journals.values("pk")), None
    names = [journal] if journal else list(journals or ())
    check_batch_size(len(names))
    named = reached.filter(name__any_of=[name for name in names if name.isprintable()])
    if missing := set(names).difference(named.values_list("name", flat=True)):
        raise NotFound(f"region {region} has no journal {show(min(missing), 512)}")
    return named, None
