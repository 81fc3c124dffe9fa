"""Finding changes without knowing a journal's whole name, and summing them up by revision."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, Min, Q, QuerySet
from django.db.models.functions import Lower
from django.db.models.lookups import Contains

from journals.access.actors import Actor, Scope
from journals.catalog.history import list_changes
from journals.models import UNDELETE, UNDO, Action, Change, JournalState, Region
from journals.spec.errors import SpecError, show
from journals.spec.selectors import EVERYTHING, Selector

_CREATED, _REMOVED = Q(state_before=""), Q(state_after="")
_BEGINS_DELETION = Q(state_after=JournalState.DELETING) & ~Q(state_before=JournalState.DELETING)

# The first three go by what happened to the journal, whichever way it was asked for. The rest are actions.
KINDS: dict[str, Q] = {
    "create": _CREATED,
    "edit": Q(action__in=["apply", "mirror", Action.UPDATE]) & ~_CREATED & ~_REMOVED & ~_BEGINS_DELETION,
    "delete": _REMOVED | _BEGINS_DELETION,
} | {
    action: Q(action=action)
    for action in [*Action.values, UNDELETE, UNDO, "restore"]
    if action != Action.DELETE
}


def name_contains(field: str, part: str) -> Q:
    """Both databases lower only ASCII letters in a name, and so does bytes.lower."""
    return Q(Contains(Lower(field), part.encode().lower().decode())) if part else Q()


@dataclass(frozen=True)
class HistorySearch:
    """The changes that an actor may see in a region, narrowed by each field that is set."""

    region: Region
    actor: Actor
    journal: str = ""
    name_part: str = ""
    # Matches a journal as it is now, or as it was when it was deleted.
    selector: Selector = EVERYTHING
    # Part of the name of whoever made the change.
    by: str = ""
    kind: str = ""

    @cached_property
    def changes(self) -> QuerySet[Change]:
        """Newest first."""
        changes = list_changes(actor=self.actor, region=self.region, journal=self.journal)
        if self.selector.clauses:
            # What a selector finds is what someone limited to it would see.
            matcher = replace(self.actor, scopes=(Scope(None, self.selector),))
            changes &= list_changes(actor=matcher, region=self.region, journal=self.journal)
        if self.by:
            changes = changes.filter(actor__icontains=self.by)
        if self.kind and self.kind not in KINDS:
            raise SpecError(f"{show(self.kind)} is not allowed; expected {', '.join(KINDS)}", field="kind")
        return changes.filter(name_contains("journal", self.name_part), KINDS.get(self.kind, Q()))

    @property
    def is_narrowed(self) -> bool:
        return bool(self.journal or self.name_part or self.selector.clauses or self.by or self.kind)


class RevisionSummary(NamedTuple):
    first: Change
    created: int
    changed: int
    deleted: int

    @property
    def total(self) -> int:
        return self.created + self.changed + self.deleted


def summarize(changes: QuerySet[Change], revisions: Sequence[int]) -> list[RevisionSummary]:
    """What those of the changes that belong to each revision add up to, newest first."""
    rows = list(
        changes.filter(revision__in=revisions)
        .order_by("-revision")
        .values("revision")
        .annotate(
            first=Min("id"),
            total=Count("id"),
            created=Count("id", filter=_CREATED),
            deleted=Count("id", filter=_REMOVED),
        )
        .values_list("first", "total", "created", "deleted")
    )
    firsts = Change.objects.in_bulk([row[0] for row in rows])
    return [
        RevisionSummary(firsts[first], created, total - created - deleted, deleted)
        for first, total, created, deleted in rows
        if first in firsts  # or history was trimmed between the two queries
    ]
