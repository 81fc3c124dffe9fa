"""Remembering deleted journals, and keeping their content from a stranger of the same name."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL

from journals.access.actors import Actor
from journals.catalog.rows import insert_rows, stored_time
from journals.catalog.steps import Cause, Draft, Step
from journals.errors import ContentLeft, Forbidden
from journals.models import DeletedJournal, JournalState, Region
from journals.models.store import Claim
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import labels_of
from journals.spec.selectors import Selector

_COLUMNS = (
    "region_id, revision, deleted_at, deleted_by, reason, name, create_revision, encoded_spec, left_content, "
    "flags_before_freeze, held_by, hold_reason, held_at"
)


def predecessors(region: Region, names: Sequence[str]) -> dict[str, list[DeletedJournal]]:
    """The deleted journals that had these names, newest first."""
    found = defaultdict(list)
    if names:
        for gone in DeletedJournal.with_replaced.filter(name__any_of=names, region=region).order_by(
            "-revision"
        ):
            gone.places = _places(gone.spec)
            found[gone.name].append(gone)
    # It may have left content in stores that it had before its last.
    claims = (
        Claim.objects.filter(region=region, journal__any_of=list(found)) if found else Claim.objects.none()
    )
    for name, created, url in claims.values_list("journal", "create_revision", "url"):
        for gone in found[name]:
            if gone.create_revision == created:
                gone.places.add(_place(url))
    return found


def list_deleted(region: Region, *, actor: Actor) -> QuerySet[DeletedJournal]:
    """Those that the actor reached as they last were, in name order."""
    gone = DeletedJournal.objects.filter(region=region).order_by("name")
    if actor.reaches_all_of(region):
        return gone
    candidates = gone.filter(mentioning(actor.selectors_in(region), "encoded_spec")).only(
        "name", "encoded_spec"
    )
    return gone.filter(
        id__any_of=[
            each.pk for each in candidates.iterator() if actor.reaches(region, each.name, each.labels)
        ]
    )


def mentioning(selectors: Sequence[Selector], column: str) -> Q:
    """A deleted journal's labels are only in its bytes. This spares decoding most that cannot match."""
    found = f"position(%s in {column})" if connection.vendor == "postgresql" else f"instr({column}, %s)"

    def hint(selector: Selector) -> Q:
        for clause in selector.clauses:
            if not clause.exclude and 0 < len(words := [*clause.values, *clause.prefixes]) <= 10:
                sql = " OR ".join([f"{found} > 0"] * len(words))
                return Q(RawSQL(sql, [word.encode() for word in words], BooleanField()))
        return Q(pk__isnull=False)

    return Q(Q(pk__in=[]), *map(hint, selectors), _connector=Q.OR)


def check_reuse(
    step: Step,
    after: Draft,
    earlier: Sequence[DeletedJournal],
    consents: bool,
    *,
    region: Region,
    actor: Actor,
) -> None:
    """A broker serves whatever it finds under a journal's name in its stores."""
    added = _places(after.spec) - (_places(step.before.spec) if step.before else set())
    for gone in earlier:
        if gone.left_content and (shared := added & gone.places):
            if not actor.reaches(region, gone.name, gone.labels):
                raise Forbidden(f"not authorized to take the content that an earlier journal {gone} left")
            if not consents:
                raise ContentLeft(step.name, gone.deleted_by, min(shared))
            # Short of this offset, the brokers would refuse every append.
            if not step.before and gone.spec.suspend.offset > after.spec.suspend.offset:
                after.spec.suspend.offset = gone.spec.suspend.offset


def remember(region: Region, steps: Sequence[Step], cause: Cause, now: Any) -> None:
    why = (region.pk, region.revision, now, cause.actor.name, cause.reason)
    rows = []
    for step in steps:
        if (gone := step.before) and not step.after and gone.state != JournalState.PENDING:
            spec = Draft.spared(gone).spec
            is_empty = spec.suspend.level == JournalSpec.Suspend.FULL and not spec.suspend.offset
            what = (
                gone.name,
                gone.create_revision,
                spec.SerializeToString(),
                region.is_linked and not is_empty,
            )
            hold = (gone.held_by, gone.hold_reason, stored_time(gone.held_at))
            rows.append((*why, *what, gone.flags_before_freeze, *hold))
    if rows:
        insert_rows(DeletedJournal, _COLUMNS, rows)


def supersede(region: Region, arrivals: dict[str, Draft]) -> dict[str, DeletedJournal]:
    """For journals that take a name. Returns the journal that last had it, where there was one."""
    earlier = predecessors(region, list(arrivals))
    forgotten, replaced, taken_over = list[int](), list[int](), list[int]()
    for name, each in earlier.items():
        for gone in each:
            if gone.left_content and gone.places - _places(arrivals[name].spec):
                replaced.append(gone.pk)
            elif gone.places and gone.labels != labels_of(arrivals[name].spec):
                taken_over.append(gone.pk)  # its labels still say whose grants reach its files
            else:
                forgotten.append(gone.pk)
    if forgotten:
        DeletedJournal.with_replaced.filter(id__any_of=forgotten)._raw_delete(connection.alias)
    if replaced:
        DeletedJournal.with_replaced.filter(id__any_of=replaced).update(is_replaced=True)
    if taken_over:
        DeletedJournal.with_replaced.filter(id__any_of=taken_over).update(
            is_replaced=True, left_content=False
        )
    return {name: each[0] for name, each in earlier.items() if not each[0].is_replaced}


def _places(spec: JournalSpec) -> set[str]:
    return set(map(_place, spec.fragment.stores))


def _place(store: str) -> str:
    """Without the query, which may differ while the files are the same."""
    return store.partition("?")[0]
