"""Reading a journal's changes, and putting back an earlier version."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from journals.access.actors import Actor, Role
from journals.access.reach import visible_regions
from journals.catalog import writing
from journals.catalog.deleted import mentioning
from journals.catalog.reads import select
from journals.catalog.steps import Cause, Draft, Plan
from journals.errors import Conflict, NotFound, Refused
from journals.models import RESTORE, Change, DeletedJournal, Journal, JournalState, Region
from journals.spec.errors import SpecError, show
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import labels_of
from journals.spec.validation import validate_name


class PastChange(NamedTuple):
    """A Change without the cost of a model instance."""

    journal: str
    revision: int
    action: str
    operation_id: int | None
    create_revision: int
    encoded_before: bytes | None
    state_before: str
    encoded_after: bytes | None
    state_after: str


def list_changes(
    *, actor: Actor, region: Region | None = None, journal: str | None = None
) -> QuerySet[Change]:
    """Newest first. A limited actor sees the journals that they reach, or reached when they were deleted."""
    changes = Change.objects.all()
    if journal:
        try:
            validate_name(journal)
        except SpecError as error:
            raise SpecError(error.problem, field="journal") from None
        changes = changes.filter(journal=journal)
    if region:
        return changes.filter(_reached(changes, region, actor)).order_by("-revision", "-id")
    if actor.is_limited:
        reached = [_reached(changes, each, actor) for each in visible_regions(actor)]
        changes = changes.filter(Q(Q(pk__in=[]), *reached, _connector=Q.OR))
    return changes.order_by("-id")


def _reached(changes: QuerySet[Change], region: Region, actor: Actor) -> Q:
    if actor.reaches_all_of(region):
        return Q(region=region)
    deletions = changes.filter(
        mentioning(actor.selectors_in(region), "encoded_before"), region=region, state_after=""
    )
    reached = [
        pk
        for pk, name, encoded in deletions.values_list("pk", "journal", "encoded_before").iterator()
        if actor.reaches(region, name, labels_of(JournalSpec.FromString(bytes(encoded or b""))))
    ]
    name, creation = OuterRef("journal"), OuterRef("create_revision")
    live = select(region, actor=actor).filter(name=name, create_revision=creation)
    gone = Change.objects.filter(id__any_of=reached, journal=name, create_revision=creation)
    return Q(region=region) & (Q(Exists(live)) | Q(Exists(gone)))


def trails(changes: QuerySet[Change]) -> dict[str, list[PastChange]]:
    """Each journal's changes, oldest first."""
    by_name = defaultdict(list)
    for row in changes.order_by("journal", "revision").values_list(*PastChange._fields):
        by_name[row[0]].append(PastChange(*row))
    return by_name


def version_before(trail: Sequence[PastChange], index: int, stored: Journal | None) -> Draft | None:
    """The journal just before one of its changes (or after the last), ready to be written over `stored`.

    A deletion that was under way then is left out, since nothing would finish it.
    """
    versions = [(entry.encoded_before, entry.state_before) for entry in trail[: index + 1]]
    if index == len(trail):
        versions.append((trail[-1].encoded_after, trail[-1].state_after))
    while len(versions) > 1 and versions[-1][1] == JournalState.DELETING:
        versions.pop()
    encoded, state = versions[-1]
    if encoded is None:
        return None
    spec = JournalSpec.FromString(encoded)
    # An old suspend offset would let the journal write over its own content.
    latest = stored.spec if stored else JournalSpec.FromString(trail[-1].encoded_before or b"")
    spec.ClearField("suspend")
    if latest.HasField("suspend"):
        spec.suspend.CopyFrom(latest.suspend)
    return Draft(spec, pending=(stored.state if stored else state) == JournalState.PENDING)


def restore(
    region: Region,
    name: str,
    revision: int | None = None,
    *,
    actor: Actor,
    reason: str = "",
    preview: bool = False,
    expected_revision: int | None = None,
) -> Plan:
    """Make a journal what it was at a revision. If it was deleted by then, or with None: before that.

    `expected_revision` is the journal's as a preview showed it, or 0 if it did not exist.
    """
    actor.require(Role.OPERATOR)
    trail = trails(list_changes(actor=actor, region=region, journal=name)).get(name, []) if name else []
    gone = DeletedJournal.objects.filter(region=region, name=name).first()
    if gone and not actor.reaches(region, name, gone.labels):
        gone = None
    if not (trail or gone or select(region, actor=actor).filter(name=name).exists()):
        raise NotFound(f"region {region} has no history of a journal {show(name)}")
    region.refresh_from_db(fields=["revision", "history_floor"])
    if revision is not None and not region.history_floor <= revision <= region.revision:
        kept = f"{region.history_floor} to {region.revision}"
        raise SpecError(f"{show(revision)} is not kept; expected {kept}", field="revision")
    index = sum(revision is None or entry.revision <= revision for entry in trail)
    if index and not trail[index - 1].state_after:
        index -= 1

    def decide(_: str, stored: Journal | None) -> Draft:
        if expected_revision not in (None, present := stored.mod_revision if stored else 0):
            raise Conflict(name, expected_revision or 0, present)
        if revision is None and stored and stored.state != JournalState.DELETING:
            raise Refused(f"journal {name} is not deleted; give the revision to restore it to")
        if revision is None or not trail:  # neither needs history, which may have been trimmed
            if stored:
                return Draft.spared(stored)
            if gone:
                return Draft(gone.spec)
        if not (draft := version_before(trail, index, stored) if trail else None):
            raise NotFound(f"journal {name} did not exist at revision {revision}")
        return draft

    cause = Cause(actor, RESTORE, reason, modifies=True)
    result = (writing.preview if preview else writing.write)(region, [name], decide, cause)
    result.raise_first_problem()
    return result
