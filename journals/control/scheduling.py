"""An operator's request: one action, for one journal or many, now or later."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import QuerySet

from journals import clock, operations
from journals.access.actors import Actor
from journals.actions import timers
from journals.actions.inputs import missing_consent, parse_when, require_writable
from journals.actions.orders import Order
from journals.actions.outcomes import Effect, effects_of
from journals.actions.performing import perform, perform_later, rehearse
from journals.actions.pins import Pin
from journals.actions.targets import find_targets
from journals.catalog.applying import apply
from journals.catalog.locking import exclusive
from journals.catalog.reads import find_journal
from journals.models import DESTRUCTIVE, Action, Journal, Operation, Region
from journals.spec.edits import Edit
from journals.spec.journal_pb2 import JournalSpec


@dataclass(frozen=True)
class Acknowledgement:
    count: int
    due_at: datetime | None  # None is now
    # For a later action, what it would do if it ran now.
    sample: list[Effect]
    operation: Operation | None = None
    needs_consent: bool = False


def schedule(
    region: Region,
    action: str,
    *,
    actor: Actor,
    journal: str | None = None,
    journals: Sequence[str] | QuerySet[Journal] | None = None,
    selector: str | None = None,
    after: str | timedelta | None = None,
    at: str | datetime | None = None,
    grace: str | timedelta | None = None,
    update: object = None,
    reason: str | None = "",
    preview: bool = False,
    allow_wildcard: bool = False,
    expected_revision: int | None = None,
) -> Acknowledgement:
    """One `journal` is dealt with before this returns. Several make an operation, which a worker runs.

    `expected_revision` is for one journal, and must be its present one.
    """
    order = Order.parse(actor, region, action, reason, grace, update)
    delay, moment = parse_when(after, at)
    due_at = clock.now() + delay if delay else moment
    require_writable(region)
    targets, parsed = find_targets(region, actor, journal, journals, selector)
    if journal:
        return _schedule_one(
            region, find_journal(region, journal, actor=actor), order, due_at, preview, expected_revision
        )
    needs_consent = bool(parsed and parsed.is_wildcard and order.action in DESTRUCTIVE)
    text = parsed.text if parsed else None
    if needs_consent and not (allow_wildcard or preview):
        raise missing_consent(order.action, text or "")
    operation = operations.create(
        region,
        order,
        targets.values_list("name", "create_revision"),
        selector=text,
        after=delay,
        due_at=moment,
        needs_consent=needs_consent and not allow_wildcard,
    )
    sample = operations.sample(operation, actor=actor)
    if not preview:
        operation = operations.confirm(operation, actor=actor)
    return Acknowledgement(
        operation.total, operation.due_at or due_at, sample, operation, operation.needs_consent
    )


def _schedule_one(
    region: Region,
    journal: Journal,
    order: Order,
    due_at: datetime | None,
    preview: bool,
    revision: int | None,
) -> Acknowledgement:
    name = journal.name
    pins = {name: Pin(journal.create_revision, revision)}
    if preview or due_at:
        sample = rehearse(region, pins, order)
        if due_at and not preview:
            with exclusive(region):
                perform_later(region, pins, order, due_at).require_done(name)
        return Acknowledgement(1, due_at, sample)
    with exclusive(region):
        result = perform(region, pins, order)
        result.require_done(name)
        timers.drop_replaced(region, order, [name])
    return Acknowledgement(1, None, effects_of(result, {name: journal.state}))


def create_pending(
    region: Region,
    spec: JournalSpec,
    *,
    actor: Actor,
    after: str | timedelta | None = None,
    at: str | datetime | None = None,
    reason: str | None = "",
) -> datetime | None:
    """Create a journal that gRPC clients see from the time returned, or with none, from `activate`."""
    order = Order.by(actor, region, Action.ACTIVATE.value, reason)
    delay, due_at = parse_when(after, at)
    if not due_at and (after or at):
        due_at = clock.now() + (delay or timedelta(0))
    require_writable(region)
    with exclusive(region):
        apply(region, [Edit(spec.name, spec, 0)], actor=actor, reason=order.reason, pending=True)
        if due_at:
            journal = find_journal(region, spec.name, actor=actor)
            perform_later(region, {journal.name: Pin(journal.create_revision)}, order, due_at)
    return due_at
