"""What happens when timers come due. Each is checked again, since anything may have changed."""

import logging
from collections import defaultdict

from journals import clock
from journals.actions import timers
from journals.actions.orders import Order
from journals.actions.outcomes import record, results_of
from journals.actions.performing import perform, to_retry
from journals.actions.pins import Pin, Pins
from journals.actions.timers import WAIT_FOR_CLUSTER, WAIT_FOR_EARLIER, Run
from journals.catalog.locking import exclusive
from journals.catalog.steps import Plan
from journals.clock import scheduler
from journals.errors import Unavailable
from journals.models import (
    REMOVE,
    UNDELETE,
    Action,
    Region,
    Result,
    Timer,
)
from journals.operations import advancing
from journals.policies import clearing
from journals.policies.clearing import Clearance
from journals.worker.routing import LEASE, hand_over, region_of
from lifecycle.models import State
from lifecycle.scheduler import GiveUp, Postpone, Transition

logger = logging.getLogger(__name__)

# When a worker dies, the timers of its batch are tried again one at a time.
BATCH = 250


@scheduler.handler(timers.FIRE, batch=BATCH, protected=True)
@scheduler.handler(timers.FIRE + timers.LINKED, batch=128, lease=LEASE, protected=True)
def handle(due: list[Transition]) -> dict[str, Exception]:
    region = region_of(due[0])
    return fire(region, due) if region and not hand_over(region, due) else {}


def fire(region: Region, due: list[Transition]) -> dict[str, Exception]:
    """Returns, by key, why a timer is to be tried again or kept as failed."""
    problems: dict[str, Exception] = {}
    with exclusive(region):
        deleted = [each.group for each in due if each.arguments["action"] in (Action.DELETE, REMOVE)]
        if deleted and (hold := advancing.hold_under_way(region, deleted)):
            wait = Postpone(WAIT_FOR_EARLIER, f"{hold} has yet to place its holds", whole_region=True)
            return {each.key: wait for each in due}
        others: dict[str, list[Timer]] = defaultdict(list)
        keys = {each.key for each in due}
        for timer in timers.timers_of(region, [each.group for each in due]):
            if timer.key not in keys:
                others[timer.journal].append(timer)
        wait = Postpone(WAIT_FOR_EARLIER, "an earlier action on this journal goes first")
        problems |= {each.key: wait for each in due if _is_out_of_turn(each, others[each.group])}
        runs = _runs([each for each in due if each.key not in problems])
        for index, run in enumerate(runs):
            try:
                failed = _fire_run(region, run)
            except Unavailable as error:
                wait = Postpone(WAIT_FOR_CLUSTER, str(error), whole_region=True)
                return problems | {each.key: wait for later in runs[index:] for each in later.values()}
            problems |= {run[name].key: problem for name, problem in failed.items()}
    return problems


def _is_out_of_turn(due: Transition, others: list[Timer]) -> bool:
    """After an outage, several workers share the backlog, and an unfreeze must not overtake its freeze."""
    return any(t.due_at < due.due_at and t.action != REMOVE and t.state != State.FAILED for t in others)


def _runs(due: list[Transition]) -> list[Run]:
    """Timers with the same order make one write, as long as each journal's stay in sequence."""
    runs: list[Run] = []
    latest_of_order: dict[str, int] = {}
    latest_of_journal: dict[str, int] = {}
    for each in sorted(due, key=lambda each: (each.due_at, each.id)):
        order = repr({**each.arguments, "create_revision": 0, "due": 0})
        index = latest_of_order.get(order, -1)
        if index <= latest_of_journal.get(each.group, -1):
            index = latest_of_order[order] = len(runs)
            runs.append({})
        runs[index][each.group] = each
        latest_of_journal[each.group] = index
    return runs


def _fire_run(region: Region, run: Run) -> dict[str, Exception]:
    order, pins, problems = _clear(region, run)
    result = perform(region, pins, order)
    unfinished = to_retry(result)
    problems |= {name: Postpone(WAIT_FOR_CLUSTER, str(problem)) for name, problem in unfinished.items()}
    finished = {name: pin for name, pin in pins.items() if name not in unfinished}
    return problems | _settle(region, order, finished, result) if finished else problems


def _clear(region: Region, run: Run) -> Clearance:
    order = Order.from_arguments(next(iter(run.values())).arguments)
    pins: Pins = {name: Pin(each.arguments["create_revision"]) for name, each in run.items()}
    if order.action == UNDELETE:
        wanted = {t.journal for t in timers.timers_of(region, list(pins)) if t.action == REMOVE}
        pins = {name: pin for name, pin in pins.items() if name not in wanted}
    elif order.policy_id:
        return clearing.clear(region, order, run)
    elif order.operation_id and order.action != REMOVE:
        pins = advancing.not_cancelled(order.operation_id, pins)
    return Clearance(order, pins, {})


def _settle(region: Region, order: Order, pins: Pins, result: Plan) -> dict[str, Exception]:
    """Returns the timers to keep, with the reason."""
    refused = {name: problem for name, problem in result.problems.items() if name in pins}
    for name, problem in refused.items():
        fields = {"region": region.name, "journal": name, "action": order.action, "reason": str(problem)}
        logger.warning("timer.refused", extra=fields)
    if order.action == REMOVE:  # a journal that cannot be removed must not stay frozen for ever
        now, undelete = clock.now(), order.unlimited(UNDELETE, "its removal was refused")
        timers.arm(
            region, undelete, [timers.Deadline(name, pins[name].create_revision, now) for name in refused]
        )
    elif order.policy_id and order.action != UNDELETE:
        return clearing.settle(order, list(pins), result)
    else:
        results = {name: outcome for name, outcome in results_of(result).items() if name in pins}
        record(order.operation_id, results, Result.SCHEDULED)
    return {name: GiveUp(problem) for name, problem in refused.items()} if _is_on_its_own(order) else {}


def _is_on_its_own(order: Order) -> bool:
    """No operation, policy or further timer would show its refusal, so the timer stays to do that."""
    return order.action == UNDELETE or not (order.operation_id or order.policy_id or order.action == REMOVE)
