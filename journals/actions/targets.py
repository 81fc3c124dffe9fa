"""The journals that a request is about."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from journals.access.actors import Actor
from journals.catalog.conditions import meeting
from journals.catalog.deleted import list_deleted, mentioning
from journals.catalog.reads import select
from journals.errors import NotFound
from journals.models import DeletedJournal, Journal, Region
from journals.spec.conditions import NO_CONDITIONS, Conditions
from journals.spec.edits import check_batch_size
from journals.spec.errors import SpecError, show
from journals.spec.labels import CONTENT_TYPE, RECOVERY_LOG
from journals.spec.selectors import EVERYTHING, Selector, Term, parse_selector

_RECOVERY_LOGS = Term(CONTENT_TYPE, RECOVERY_LOG, False)


def sparing_recovery_logs(selector: Selector) -> Selector:
    """A recovery log is its consumer's whole state, so a selector must name its type to reach one."""
    if _RECOVERY_LOGS in selector.include:
        return selector
    return Selector(selector.include, tuple(sorted({*selector.exclude, _RECOVERY_LOGS})))


class Targets(NamedTuple):
    """The journals within the actor's reach."""

    journals: QuerySet[Journal]
    # The selector, perhaps empty, if one chose them.
    selector: Selector | None = None
    spared_logs: int = 0
    deleted: QuerySet[DeletedJournal] | None = None

    def pins(self) -> QuerySet[Any, Any]:
        """Each one's name and create revision."""
        live = self.journals.values_list("name", "create_revision")
        if self.deleted is None:
            return live
        return live.order_by().union(self.deleted.order_by().values_list("name", "create_revision"))


def find_targets(
    region: Region,
    actor: Actor,
    journal: str | None,
    journals: Sequence[str] | QuerySet[Journal] | None,
    selector: str | None,
    where: Conditions = NO_CONDITIONS,
    *,
    spare_logs: bool = False,
    with_deleted: bool = False,
) -> Targets:
    """A query and conditions can each choose journals alone, or narrow a selector.

    `spare_logs` does not apply to journals that are named. `with_deleted` adds the deleted journals that
    are named, or that a selector alone would have matched.
    """
    query = journals if isinstance(journals, QuerySet) else None
    matches = selector is not None or query is not None or bool(where)
    if [bool(journal), journals is not None and query is None, matches].count(True) != 1:
        raise SpecError("expected either a journal or a selector, and not both", field="journal")
    if not matches:
        return _named(region, actor, [journal] if journal else list(map(str, journals or ())), with_deleted)
    parsed = None if selector is None else parse_selector(selector)

    def matching(selector: Selector) -> QuerySet[Journal]:
        found = select(region, selector, actor=actor)
        return meeting(region, found if query is None else found.filter(pk__in=query.values("pk")), where)

    asked = parsed or EVERYTHING
    meant = sparing_recovery_logs(asked) if spare_logs else asked
    found, spared = matching(meant), 0
    if meant != asked and select(region, Selector((_RECOVERY_LOGS,), ()), actor=actor).exists():
        spared = matching(asked).count() - found.count()
    is_narrowed = query is not None or bool(where)
    return Targets(
        found, parsed, spared, _deleted(region, actor, meant) if with_deleted and not is_narrowed else None
    )


def _named(region: Region, actor: Actor, names: list[str], with_deleted: bool) -> Targets:
    check_batch_size(len(names))
    printable = [name for name in names if name.isprintable()]
    named, deleted = select(region, actor=actor).filter(name__any_of=printable), None
    missing = set(names).difference(named.values_list("name", flat=True))
    if missing and with_deleted:
        deleted = list_deleted(region, actor=actor).filter(name__any_of=list(missing.intersection(printable)))
        missing.difference_update(deleted.values_list("name", flat=True))
    if missing:
        raise NotFound(f"region {region} has no journal {show(min(missing), 512)}")
    return Targets(named, deleted=deleted)


def _deleted(region: Region, actor: Actor, selector: Selector) -> QuerySet[DeletedJournal] | None:
    candidates = list_deleted(region, actor=actor).filter(mentioning([selector], "encoded_spec"))
    rows = candidates.only("name", "encoded_spec").iterator()
    ids = [each.pk for each in rows if selector.matches(each.name, each.labels)]
    return DeletedJournal.objects.filter(id__any_of=ids) if ids else None
