"""An operator's request: one action, for one journal or many, now or later."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from django.db.models import QuerySet

from journals import clock, operations
from journals.access.actors import Actor
from journals.actions import timers
from journals.actions.inputs import missing_consent, parse_when, parse_where, require_writable
from journals.actions.losses import as_listed
from journals.actions.orders import Order
from journals.actions.outcomes import Effect, effects_of
from journals.actions.performing import perform, perform_later, rehearse
from journals.actions.pins import Pin
from journals.actions.targets import Targets, find_targets, sparing_recovery_logs
from journals.catalog import approvals
from journals.catalog.applying import apply
from journals.catalog.browsing import Search, field_hint
from journals.catalog.locking import exclusive
from journals.catalog.reads import find_journal
from journals.catalog.sorting import places, rows_at
from journals.errors import Conflict, Refused
from journals.models import DELETIONS, DESTRUCTIVE, Action, Journal, Operation, OperationState, Region
from journals.models.operation import IRREVERSIBLE
from journals.operations import managing, previewing
from journals.spec.conditions import Conditions, Sort, parse_sort
from journals.spec.edits import Edit
from journals.spec.errors import SpecError, show
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.selectors import EVERYTHING, parse_selector


@dataclass(frozen=True)
class Acknowledgement:
    count: int
    due_at: datetime | None  # None is now
    # For a later action, what it would do if it ran now.
    sample: list[Effect]
    operation: Operation | None = None
    needs_consent: bool = False
    warnings: list[str] = field(default_factory=list)


def schedule(
    region: Region,
    action: str,
    *,
    actor: Actor,
    journal: str | None = None,
    journals: Sequence[str] | QuerySet[Journal] | None = None,
    selector: str | None = None,
    where: str | None = None,
    sort: str | None = None,
    limit: int | None = None,
    after: str | timedelta | None = None,
    at: str | datetime | None = None,
    grace: str | timedelta | None = None,
    update: object = None,
    reason: str | None = "",
    preview: bool = False,
    yes: bool = False,
    allow_wildcard: bool = False,
    expected_revision: int | None = None,
    **consents: bool,
) -> Acknowledgement:
    """Several journals make an operation. So does one, for a prune, an erase, or what needs approval.

    A prune or an erase only previews without `yes`. `sort` orders the sample, and with `limit` it chooses.
    `expected_revision` is for one journal, and must be its present one.
    `consents` are `discard_unstored` and `even_if_used`.
    """
    order = Order.parse(actor, region, action, reason, grace, update, **consents)
    if order.even_if_used and order.action not in DELETIONS:
        raise SpecError(f"applies to delete and erase, and not to {order.action}", field="even_if_used")
    delay, moment = parse_when(after, at)
    due_at, conditions = clock.now() + delay if delay else moment, parse_where(where)
    require_writable(region)
    options = {"spare_logs": order.action in DELETIONS, "with_deleted": order.action == Action.ERASE}
    targets, first = find_targets(region, actor, journal, journals, selector, conditions, **options), None
    if sort or limit is not None:
        if journal or journals is not None:
            raise SpecError("applies to a selector or conditions, and not to named journals", field="sort")
        targets, first = _in_order(region, actor, targets, order, conditions, parse_sort(sort or ""), limit)
    if order.action in IRREVERSIBLE:
        preview = preview or not yes
    elif journal:
        one = find_journal(region, journal, actor=actor)
        if answer := _schedule_one(region, one, order, actor, due_at, preview, expected_revision):
            return answer
    parsed = targets.selector
    needs_consent = bool(parsed and parsed.is_wildcard and order.action in DESTRUCTIVE and not allow_wildcard)
    if parsed and needs_consent and not preview:
        raise missing_consent(order.action, parsed.text)
    operation = operations.create(
        region,
        order,
        targets.pins(),
        selector=parsed.text if parsed else None,
        where=conditions.text,
        after=delay,
        due_at=moment,
        needs_consent=needs_consent,
        spared_logs=targets.spared_logs,
    )
    answer = acknowledge(operation, actor=actor, preview=preview)
    if first:
        by_name = {effect.journal: effect for effect in previewing.effects(operation, first)}
        sample = [by_name[name] for name, _ in first]
        answer = replace(answer, sample=as_listed(operation, sample) if preview else sample)
    if not preview:
        operations.submit(operation, actor=actor)
    return replace(answer, due_at=operation.due_at or due_at)


def _in_order(
    region: Region,
    actor: Actor,
    targets: Targets,
    order: Order,
    where: Conditions,
    sort: Sort,
    limit: int | None,
) -> tuple[Targets, list[tuple[str, int]]]:
    """The targets within the limit, and the name and create revision of the first few."""
    if limit is not None and not 0 < limit < 2**31:
        raise SpecError(f"{show(limit)} is not allowed; expected a count above 0", field="limit")
    selector = targets.selector or EVERYTHING
    search = Search(
        region, actor, sparing_recovery_logs(selector) if order.action in DELETIONS else selector, where=where
    )
    found = places(search, sort, limit=limit or previewing.SAMPLE)
    if limit:
        # A journal whose usage is unknown is neither the largest nor the longest idle.
        found = [place for place in found if sort.field == "name" or len(place.key) > 1]
        chosen = targets.journals.filter(id__any_of=[place.id for place in found])
        targets = Targets(chosen, targets.selector)
    rows = rows_at(found[: previewing.SAMPLE], Journal.objects.only("name", "create_revision"))
    return targets, [(journal.name, journal.create_revision) for journal in rows]


def acknowledge(operation: Operation, *, actor: Actor, preview: bool = True) -> Acknowledgement:
    """Once it has started, a sample could show the journals as the operation has already left them."""
    if operation.started_at:
        return Acknowledgement(operation.total, operation.due_at, [], operation)
    sample, warnings = operations.sample(operation, actor=actor), operations.warnings_of(operation)
    if operation.selector and (
        hint := field_hint(Search(operation.region, actor, parse_selector(operation.selector)))
    ):
        warnings.append(hint)
    if preview and operation.state == OperationState.PREVIEWED:
        sample = as_listed(operation, sample)
        warnings += _approval_ahead(operation.region, actor, managing.gated_work(operation))
    return Acknowledgement(
        operation.total, operation.due_at, sample, operation, operation.needs_consent, warnings
    )


def _approval_ahead(region: Region, actor: Actor, work: approvals.Work) -> list[str]:
    because = approvals.objection(region, actor, work)
    return [f"It needs a second person's approval, since {because}."] if because else []


def _schedule_one(
    region: Region,
    journal: Journal,
    order: Order,
    actor: Actor,
    due_at: datetime | None,
    preview: bool,
    revision: int | None,
) -> Acknowledgement | None:
    """None if it must wait for a second person, which takes an operation."""
    name, work = journal.name, {order.action: [journal.name]}
    pins = {name: Pin(journal.create_revision, revision)}
    warnings = previewing.warnings(region, order, Journal.objects.filter(pk=journal.pk))
    sample = rehearse(region, pins, order) if preview or due_at else []
    if preview:
        return Acknowledgement(1, due_at, sample, warnings=warnings + _approval_ahead(region, actor, work))
    with exclusive(region):
        if approvals.claim(region, actor, work):
            if revision not in (None, journal.mod_revision):
                raise Conflict(name, revision or 0, journal.mod_revision)
            if not due_at and (problem := rehearse(region, pins, order)[0].problem):
                raise Refused(f"journal {name} {problem}")
            return None
        if due_at:
            perform_later(region, pins, order, due_at).require_done(name)
        else:
            result = perform(region, pins, order)
            result.require_done(name)
            timers.drop_replaced(region, order, [name])
            sample = effects_of(result, {name: journal.state})
    return Acknowledgement(1, due_at, sample, warnings=warnings)


def create_pending(
    region: Region,
    spec: JournalSpec,
    *,
    actor: Actor,
    after: str | timedelta | None = None,
    at: str | datetime | None = None,
    reason: str | None = "",
    reuses_content: bool = False,
) -> datetime | None:
    """Create a journal that gRPC clients see from the time returned, or with none, from `activate`."""
    order = Order.by(actor, region, Action.ACTIVATE.value, reason)
    delay, due_at = parse_when(after, at)
    if not due_at and (after or at):
        due_at = clock.now() + (delay or timedelta(0))
    require_writable(region)
    with exclusive(region):
        apply(
            region,
            [Edit(spec.name, spec, 0)],
            actor=actor,
            reason=order.reason,
            pending=True,
            reuses_content=reuses_content,
        )
        if due_at:
            journal = find_journal(region, spec.name, actor=actor)
            perform_later(region, {journal.name: Pin(journal.create_revision)}, order, due_at)
    return due_at
