"""Runs a confirmed operation, a batch at a time."""

from itertools import takewhile

from journals import clock
from journals.actions import timers, webhooks
from journals.actions.orders import Order
from journals.actions.outcomes import among, record, results_of
from journals.actions.performing import perform, perform_later, to_retry
from journals.actions.pins import Pin, Pins
from journals.actions.timers import WAIT_FOR_CLUSTER, WAIT_FOR_EARLIER
from journals.catalog.locking import exclusive
from journals.catalog.steps import Plan
from journals.clock import scheduler
from journals.errors import CatalogError
from journals.models import UNDO, Action, Operation, OperationState, Outcome, Region, Result
from journals.operations import undoing
from lifecycle.models import State
from lifecycle.scheduler import Postpone

ADVANCE = "advance"
BATCH = 1000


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
        result = _perform(operation, pins)
        unfinished = to_retry(result)
        results = {name: each for name, each in results_of(result).items() if name not in unfinished}
        record(operation.pk, results, Result.WAITING)
        operation.refresh_from_db(fields=["state", "counts"])
        if operation.state != OperationState.RUNNING:
            return None
        operation.note = next((str(problem) for problem in unfinished.values()), "")
        if not unfinished and len(batch) < BATCH:
            finish(operation, OperationState.FINISHED)
        elif not unfinished:
            operation.position = batch[-1][0]
            queue_batch(operation, lane)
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


def _perform(operation: Operation, pins: Pins) -> Plan:
    region, order = operation.region, Order.of(operation)
    if operation.due_at:
        return perform_later(region, pins, order, operation.due_at)
    try:
        if operation.action == UNDO:
            return undoing.perform(operation, pins)
        result = perform(region, pins, order)
    except CatalogError as problem:  # of the region as a whole, such as a link made read-only
        return Plan(problems=dict.fromkeys(pins, problem))
    timers.drop_replaced(region, order, [*result.unchanged, *(step.name for step in result.steps)])
    return result


def queue_batch(operation: Operation, lane: str) -> None:
    handler = timers.handler_for(ADVANCE, operation.region)
    scheduler.at(key_of(operation), clock.now(), handler, {"operation": operation.pk}, region=lane)


def finish(operation: Operation, state: OperationState) -> None:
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


def hold_under_way(region: Region, names: list[str]) -> Operation | None:
    """Its later batches join the queue behind any backlog, which would delete what it is about to hold."""
    for hold in Operation.objects.filter(region=region, state=OperationState.RUNNING, action=Action.HOLD):
        if hold.outcomes.filter(among("journal", names), result=Result.WAITING).exists():
            return hold
    return None


def not_cancelled(operation_id: int, pins: Pins) -> Pins:
    """A cancel or an undo can come after a worker has taken the timer."""
    outcomes = Outcome.objects.filter(among("journal", list(pins)), operation=operation_id)
    cancelled = set(outcomes.filter(result=Result.CANCELLED).values_list("journal", flat=True))
    return {name: pin for name, pin in pins.items() if name not in cancelled}
