"""Runs a confirmed operation, a batch at a time."""

from datetime import timedelta
from itertools import takewhile
from typing import Any, cast

from django.dispatch import Signal

from journals import clock
from journals.access.authors import reasons_to_pause
from journals.actions import timers, webhooks
from journals.actions.orders import Order
from journals.actions.outcomes import Results, among, record, results_of
from journals.actions.performing import perform, perform_later, to_retry
from journals.actions.pins import Pin, Pins
from journals.actions.timers import WAIT_FOR_CLUSTER
from journals.catalog.events import Event, announce
from journals.catalog.locking import exclusive
from journals.catalog.steps import Plan, Verdict
from journals.clock import scheduler
from journals.errors import CatalogError
from journals.models import UNDO, Action, Operation, OperationState, Outcome, Region, Result
from journals.models.approval import Approval
from journals.models.operation import PAUSED
from journals.operations import undoing
from lifecycle.models import State
from lifecycle.scheduler import Postpone

ADVANCE = "advance"
BATCH = 1000
WAIT_FOR_ADOPTION = timedelta(minutes=1)

# Sent under the lock with `region`, `order` and `pins`, before each batch of a policy's run. A receiver
# returns a Verdict for each journal to leave, or raises Postpone to make the whole operation wait.
clearing = Signal()
# Sent likewise after the batch, with `order`, the `names` that are finished with, and the `result`.
performed = Signal()


def key_of(operation: Operation) -> str:
    return f"operation/{operation.pk}"


def lend_a_hand(operation: Operation) -> bool:
    """Run its next batch in this thread. False if a worker has that batch, or it is not due."""
    return scheduler.run_next(key_of(operation))


def obstacle(operation: Operation) -> str:
    """Why an operation with work left is not moving, if there is a reason."""
    if operation.state == OperationState.AWAITING:
        request = Approval.objects.get(operation=operation)
        return f"{request} is waiting for a second person's approval, since {request.because}"
    if operation.state != OperationState.RUNNING:
        has_timers = operation.is_deleting or Result.SCHEDULED in operation.counts
        return (pause_of(operation.region.name) or _failure_of_a_timer(operation)) if has_timers else ""
    if not (step := scheduler.transitions.filter(key=key_of(operation)).first()):
        return ""
    return pause_of(step.region) or (step.error.partition("\n")[0] if step.state == State.PENDING else "")


def still_erasing(operation: Operation) -> str:
    """A stop leaves the deletions that have begun, and for an erase that must be said."""
    count = operation.counts.get(Result.SCHEDULED)
    if not (count and operation.action == Action.ERASE and operation.state == OperationState.STOPPED):
        return ""
    return (
        f"{count:,} journal(s) will still be erased when the grace ends; "
        f"to call that off, cancel their erase (`journals cancel`) or undo {operation}"
    )


def _failure_of_a_timer(operation: Operation) -> str:
    """Such as one that is paused because its author has left."""
    failed = scheduler.transitions.failed().filter(arguments__operation=operation.pk)
    error = failed.values_list("error", flat=True).first()
    return f"a timer has stopped: {error.splitlines()[0].removeprefix(PAUSED)}" if error else ""


def pause_of(lane: str) -> str:
    if not scheduler.is_paused(lane):
        return ""
    return (
        "the whole Scheduler is paused" if scheduler.is_paused() else f"lifecycle is paused in region {lane}"
    )


def advance(operation: Operation, lane: str) -> Postpone | None:
    """Handle the next batch and schedule the one after, or else say when to try this one again."""
    with exclusive(operation.region):
        operation.refresh_from_db()
        if operation.state != OperationState.RUNNING:
            return None
        try:
            _run_batch(operation, lane)
            wait = None
        except Postpone as postponement:
            wait = postponement
        running = Operation.objects.filter(pk=operation.pk, state=OperationState.RUNNING)
        running.update(note=str(wait or ""))
    return wait


def _run_batch(operation: Operation, lane: str) -> None:
    ahead = operation.outcomes.filter(journal__gt=operation.position)
    batch = list(ahead.values_list("journal", "create_revision", "result")[:BATCH])
    pins: Pins = {name: Pin(created) for name, created, result in batch if result == Result.WAITING}
    if earlier := _ahead_in_line(operation, list(pins)):
        raise Postpone(
            timers.wait_since(operation.started_at or clock.now()),
            f"{earlier} has yet to reach the same journals",
        )
    pins = _cleared(operation, pins)
    result = _perform(operation, pins)
    unfinished = to_retry(result)
    _report(operation, [name for name in pins if name not in unfinished], result)
    if unfinished and operation.action == Action.PRUNE:
        _leave_to_timers(operation, pins, result)
        unfinished = {}
    results = {name: each for name, each in results_of(result).items() if name not in unfinished}
    record(operation.pk, results, Result.WAITING)
    operation.refresh_from_db(fields=["state", "counts", "is_deleting"])
    if operation.state != OperationState.RUNNING:
        # It was stopped during a call outside, and what that call did is done all the same.
        done = {name: each for name, each in results.items() if each[0] == Result.DONE}
        record(operation.pk, done, Result.CANCELLED)
    elif unfinished:
        raise Postpone(WAIT_FOR_CLUSTER, str(next(iter(unfinished.values()))))
    elif len(batch) < BATCH:
        finish(operation, OperationState.FINISHED)
    else:
        operation.position = batch[-1][0]
        operation.save(update_fields=["position"])
        queue_batch(operation, lane)


def _cleared(operation: Operation, pins: Pins) -> Pins:
    """The journals that whoever is behind the operation still stands by."""
    if not (operation.policy_id and pins):
        for reason in reasons_to_pause(
            operation.author, operation.region, operation.action, list(pins)
        ).values():
            raise Postpone(WAIT_FOR_ADOPTION, f"{PAUSED}{reason}; adopt it or stop it")
        return pins
    answers = clearing.send(Operation, region=operation.region, order=Order.of(operation), pins=pins)
    left: Results = {}
    for _, verdicts in answers:
        left |= cast(Results, verdicts or {})
    record(operation.pk, left, Result.WAITING)
    return {name: pin for name, pin in pins.items() if name not in left}


def _report(operation: Operation, names: list[str], result: Plan) -> None:
    if operation.policy_id:
        performed.send(Operation, order=Order.of(operation), names=names, result=result)
    elif refused := [name for name in names if name in result.problems]:
        summary = f"A {operation.action} was refused in {operation}."
        announce(Event.ACTION_REFUSED, operation.region, summary, journals=refused, **_page_of(operation))


def _page_of(operation: Operation) -> dict[str, Any]:
    return {"page": "journals_operation_change", "page_id": operation.pk}


def _leave_to_timers(operation: Operation, pins: Pins, result: Plan) -> None:
    """A store that fails delays only its own journals, and no other operation."""
    operation.refresh_from_db(fields=["state"])
    late, due_at = to_retry(result), clock.now() + timers.WAIT_FOR_STORE
    for name, problem in late.items():
        del result.problems[name]
        result.verdicts[name] = Verdict(Result.SCHEDULED, str(problem).removeprefix(f"journal {name} "))
    if operation.state == OperationState.RUNNING:
        deadlines = [timers.Deadline(name, pins[name].create_revision, due_at) for name in late]
        timers.arm(operation.region, Order.of(operation), deadlines)


def _ahead_in_line(operation: Operation, names: list[str]) -> Operation | None:
    """Each journal meets operations in the order of their start, except that a hold waits for none."""
    if operation.action == Action.HOLD:
        return None
    running = Operation.objects.filter(region=operation.region, state=OperationState.RUNNING)
    for earlier in takewhile(lambda other: other != operation, running.order_by("started_at", "pk")):
        is_paused = earlier.note.startswith(PAUSED)  # for as long as nobody adopts it
        if not is_paused and earlier.outcomes.filter(among("journal", names), result=Result.WAITING).exists():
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
    if not operation.policy_id:
        left = result.problems.keys() | {
            n for n, each in result.verdicts.items() if each.result == Result.SKIPPED
        }
        timers.drop_replaced(region, order, [name for name in pins if name not in left])
    return result


def queue_batch(operation: Operation, lane: str) -> None:
    handler = timers.handler_for(ADVANCE, operation.region, "" if operation.due_at else operation.action)
    scheduler.at(key_of(operation), clock.now(), handler, {"operation": operation.pk}, region=lane)


def finish(operation: Operation, state: OperationState) -> None:
    operation.state, operation.finished_at, operation.note = state, clock.now(), ""
    operation.save(update_fields=["state", "finished_at", "note", "counts"])
    if operation.started_at:
        whose = f"The {operation.action} of {operation.author}"
        summary = f"{whose}, {operation}, is {operation.status}: {operation.tally}."
        announce(
            Event.OPERATION_FINISHED,
            operation.region,
            summary,
            operation_id=operation.pk,
            **_page_of(operation),
        )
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
