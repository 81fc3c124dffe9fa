"""Bulk actions: previewed with their exact journals, then run a batch at a time."""

from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from journals import clock
from journals.actions import timers, undoing, webhooks
from journals.actions.inputs import LATE_TOLERANCE, missing_consent, require_writable
from journals.actions.orders import Order
from journals.actions.outcomes import Effect, among, record, results_of
from journals.actions.performing import (
    Pin,
    Pins,
    bookkeeping,
    exclusive,
    perform,
    perform_later,
    rehearse,
    to_retry,
)
from journals.actions.timers import WAIT_FOR_CLUSTER, WAIT_FOR_EARLIER
from journals.catalog.access import Actor
from journals.catalog.authors import require_control, visible
from journals.catalog.errors import CatalogError, NotFound, Refused
from journals.catalog.history import list_changes
from journals.catalog.steps import Plan
from journals.catalog.storage import locked
from journals.clock import scheduler
from journals.models import UNDO, Action, Change, Operation, OperationState, Outcome, Region, Result
from journals.spec.edits import MAX_REVISION
from journals.spec.errors import show
from lifecycle.models import State
from lifecycle.scheduler import Postpone

ADVANCE = "advance"
BATCH = 1000
SAMPLE = 10
PREVIEW_LIFETIME = timedelta(days=1)


def list_operations(*, actor: Actor, region: Region | None = None) -> QuerySet[Operation]:
    return visible(Operation.objects.all(), actor, region)


def find_operation(id: int, *, actor: Actor, region: Region | None = None) -> Operation:
    if operation := list_operations(actor=actor, region=region).filter(pk=id).first():
        return operation
    raise NotFound(f"there is no operation {show(id)}")


def create(region: Region, order: Order, journals: QuerySet[Any, Any], **fields: Any) -> Operation:
    """`journals` gives names and create revisions, which are copied without leaving the database."""
    with transaction.atomic(), connection.cursor() as cursor:
        operation = Operation.objects.create(
            region=region,
            author=order.author,
            scopes=order.scopes,
            action=order.action,
            reason=order.reason,
            grace=order.grace,
            update=order.update,
            created_at=clock.now(),
            **fields,
        )
        try:
            query, parameters = journals.query.sql_with_params()
        except EmptyResultSet:
            return operation
        cursor.execute(
            f"INSERT INTO {Outcome._meta.db_table} (operation_id, journal, create_revision) "
            f"SELECT %s, chosen.* FROM ({query}) AS chosen",
            [operation.pk, *parameters],
        )
        if cursor.rowcount:
            operation.total, operation.counts = cursor.rowcount, {Result.WAITING.value: cursor.rowcount}
            operation.save(update_fields=["total", "counts"])
    return operation


def sample(operation: Operation, *, actor: Actor) -> list[Effect]:
    """What the operation would now do to its first few journals."""
    operation = find_operation(operation.pk, actor=actor)
    pins = {
        name: Pin(created)
        for name, created in operation.outcomes.values_list("journal", "create_revision")[:SAMPLE]
    }
    if operation.action == UNDO:
        return undoing.rehearse(operation, pins)
    return rehearse(operation.region, pins, Order.of(operation))


def confirm(operation: Operation, *, actor: Actor, allow_wildcard: bool = False) -> Operation:
    """Start a previewed operation. Whoever confirms it is its author from then on."""
    require_control(actor, operation)
    with locked(operation.region) as region:
        operation.refresh_from_db()
        now = clock.now()
        require_writable(region)
        if operation.state != OperationState.PREVIEWED:
            raise Refused(f"{operation} is {operation.state}; only a preview can be confirmed")
        if now > operation.created_at + PREVIEW_LIFETIME:
            raise Refused(f"{operation} was previewed over a day ago; preview it again")
        if operation.due_at and operation.due_at < now - LATE_TOLERANCE:
            raise Refused(f"the time of {operation} has passed; preview it again")
        if operation.needs_consent and not allow_wildcard:
            raise missing_consent(operation.action, operation.selector or "")
        if operation.after:
            operation.due_at = now + operation.after
        operation.state, operation.started_at, operation.author = OperationState.RUNNING, now, actor.name
        operation.save()
        # A pause holds what was already under way. What an operator asks for during one goes ahead.
        _continue(operation, lane="" if scheduler.is_paused(region.name) else region.name)
    return operation


def stop(operation: Operation, *, actor: Actor) -> Operation:
    """Leave the journals that it has not reached. What it has done or scheduled stays, until an undo."""
    require_control(actor, operation)
    with locked(operation.region):
        operation.refresh_from_db()
        if operation.finished_at:
            raise Refused(f"{operation} is already {operation.state}")
        scheduler.cancel(key_of(operation))
        waiting = operation.outcomes.filter(result=Result.WAITING)
        if left := waiting.update(result=Result.CANCELLED, detail=f"stopped by {actor.name}"):
            operation.counts.pop(Result.WAITING)
            operation.counts[Result.CANCELLED.value] = operation.counts.get(Result.CANCELLED, 0) + left
        _finish(operation, OperationState.STOPPED)
    return operation


def preview_undo(operation: Operation, *, actor: Actor, reason: str | None = "") -> Operation:
    require_control(actor, operation)
    operation.refresh_from_db()
    if operation.action == UNDO:
        raise Refused(f"{operation} is itself an undo; run the first action again instead")
    if not operation.finished_at:
        raise Refused(f"{operation} is {operation.state}; stop it before undoing it")
    touched = Q(result__in=[Result.DONE, Result.SCHEDULED])
    if operation.region.is_linked:  # where a batch can take effect and its outcomes be lost
        touched |= Q(Exists(Change.objects.filter(operation_id=operation.pk, journal=OuterRef("journal"))))
    journals = operation.outcomes.filter(touched).values_list("journal", "create_revision")
    order = Order.by(actor, operation.region, UNDO, reason or f"undo {operation}")
    return create(operation.region, order, journals, undoes=operation, selector=operation.selector)


def preview_undo_revision(
    region: Region, revision: int, *, actor: Actor, reason: str | None = ""
) -> Operation:
    """For a write that was no operation, such as a YAML tree or an Apply call."""
    order = Order.by(actor, region, UNDO, reason or f"undo revision {show(revision)}")
    changes = list_changes(actor=actor, region=region).filter(revision=min(revision, MAX_REVISION))
    if not changes.exists():
        raise NotFound(f"region {region} has no revision {show(revision)} in its history")
    return create(
        region, order, changes.order_by().values_list("journal", "create_revision"), undoes_revision=revision
    )


def undo(operation: Operation, *, actor: Actor, reason: str | None = "") -> Operation:
    operation.refresh_from_db()
    if operation.state == OperationState.RUNNING and operation.action != UNDO:
        stop(operation, actor=actor)
    return confirm(preview_undo(operation, actor=actor, reason=reason), actor=actor)


def undo_revision(
    region: Region, revision: int, *, actor: Actor, reason: str | None = "", preview: bool = False
) -> Operation:
    """Undoing a creation deletes with no grace, which a mistyped number must not do: that stays a preview."""
    operation = preview_undo_revision(region, revision, actor=actor, reason=reason)
    if preview or Change.objects.filter(region=region, revision=revision, state_before="").exists():
        return operation
    return confirm(operation, actor=actor)


def key_of(operation: Operation) -> str:
    return f"operation/{operation.pk}"


def lend_a_hand(operation: Operation) -> bool:
    """Run its next batch in this thread. False if a worker has that batch, or it is not due."""
    return scheduler.run_next(key_of(operation))


def obstacle(operation: Operation) -> str:
    """Why a running operation is not moving, if there is a reason."""
    step = scheduler.transitions.filter(key=key_of(operation)).first()
    if step and scheduler.is_paused(step.region):
        return f"lifecycle is paused in region {operation.region}"
    return step.error.partition("\n")[0] if step and step.state == State.PENDING else ""


def advance(operation: Operation, lane: str) -> Postpone | None:
    """Handle the next batch and schedule the one after, or else say when to try this one again."""
    region = operation.region
    with exclusive(region):
        operation.refresh_from_db(fields=["state", "position"])
        if operation.state != OperationState.RUNNING:
            return None
        ahead = operation.outcomes.filter(journal__gt=operation.position)
        batch = list(ahead.values_list("journal", "create_revision", "result")[:BATCH])
        pins = {name: Pin(created) for name, created, result in batch if result == Result.WAITING}
        if earlier := _ahead_in_line(operation, list(pins)):
            return Postpone(WAIT_FOR_EARLIER, f"{earlier} has yet to reach the same journals")
        result = _arm(operation, pins, operation.due_at) if operation.due_at else _perform(operation, pins)
        unfinished = to_retry(result)
        with bookkeeping(region):
            results = {name: each for name, each in results_of(result).items() if name not in unfinished}
            record(operation.pk, results, Result.WAITING)
            operation.refresh_from_db(fields=["state", "counts"])
            if operation.state != OperationState.RUNNING:
                return None
            operation.note = next((str(problem) for problem in unfinished.values()), "")
            if not unfinished and len(batch) < BATCH:
                _finish(operation, OperationState.FINISHED)
            elif not unfinished:
                operation.position = batch[-1][0]
                _continue(operation, lane)
            operation.save(update_fields=["position", "note"])
    return Postpone(WAIT_FOR_CLUSTER, operation.note) if unfinished else None


def _ahead_in_line(operation: Operation, names: list[str]) -> Operation | None:
    """Each journal meets operations in the order of their start, except that a hold waits for none."""
    if operation.action == Action.HOLD:
        return None
    running = Operation.objects.filter(region=operation.region, state=OperationState.RUNNING)
    for earlier in takewhile(lambda other: other != operation, running.order_by("started_at", "pk")):
        if earlier.outcomes.filter(among("journal", names), result=Result.WAITING).exists():
            return earlier
    return None


def _arm(operation: Operation, pins: Pins, due_at: datetime) -> Plan:
    with bookkeeping(operation.region):  # a timer that fires at once must find its outcome scheduled
        problems = perform_later(operation.region, pins, Order.of(operation), due_at)
        record(operation.pk, dict.fromkeys(pins.keys() - problems, (Result.SCHEDULED, "")), Result.WAITING)
    return Plan(problems={**problems})


def _perform(operation: Operation, pins: Pins) -> Plan:
    region, order = operation.region, Order.of(operation)
    try:
        if operation.action == UNDO:
            return undoing.perform(operation, pins)
        result = perform(region, pins, order)
    except CatalogError as problem:  # of the region as a whole, such as a link made read-only
        return Plan(problems=dict.fromkeys(pins, problem))
    with bookkeeping(region):
        timers.drop_replaced(region, order, [name for name in pins if name not in result.problems])
    return result


def _continue(operation: Operation, lane: str) -> None:
    handler = timers.handler_for(ADVANCE, operation.region)
    scheduler.at(key_of(operation), clock.now(), handler, {"operation": operation.pk}, region=lane)


def _finish(operation: Operation, state: OperationState) -> None:
    operation.state, operation.finished_at, operation.note = state, clock.now(), ""
    operation.save(update_fields=["state", "finished_at", "note", "counts"])
    if operation.started_at:
        webhooks.notify(
            "operation.finished",
            operation.region,
            operation=operation.pk,
            action=operation.action,
            author=operation.author,
            state=state.value,
            counts=operation.counts,
        )
