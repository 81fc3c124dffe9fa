"""What happens when timers come due. Each is checked again, since anything may have changed."""

import logging
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

from journals import clock
from journals.actions import caps, timers
from journals.actions.deadlines import Planner
from journals.actions.matching import Planners, mark, reconcile
from journals.actions.orders import Order
from journals.actions.outcomes import among, record, results_of
from journals.actions.performing import Pin, bookkeeping, exclusive, perform, to_retry
from journals.actions.rules import Already, Skipped
from journals.actions.timers import WAIT_FOR_CLUSTER, WAIT_FOR_EARLIER
from journals.catalog.errors import Unavailable
from journals.catalog.steps import Plan
from journals.models import (
    REMOVE,
    UNDELETE,
    Action,
    MatchState,
    Operation,
    OperationState,
    Outcome,
    Policy,
    Region,
    Result,
    Timer,
)
from lifecycle.models import State
from lifecycle.scheduler import GiveUp, Postpone, Transition

logger = logging.getLogger(__name__)

# When a worker dies, the timers of its batch are tried again one at a time.
BATCH = 250
WAIT_FOR_RESUME = timedelta(minutes=10)

# A run's timers, by journal.
Run = dict[str, Transition]


def fire(region: Region, due: list[Transition]) -> dict[str, Exception]:
    """Returns, by key, why a timer is to be tried again or kept as failed."""
    problems: dict[str, Exception] = {}
    with exclusive(region):
        if hold := _hold_under_way(region, due):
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


def _hold_under_way(region: Region, due: list[Transition]) -> Operation | None:
    """Its later batches join the queue behind any backlog, which would delete what it is about to hold."""
    if names := [each.group for each in due if each.arguments["action"] in (Action.DELETE, REMOVE)]:
        for hold in Operation.objects.filter(region=region, state=OperationState.RUNNING, action=Action.HOLD):
            if hold.outcomes.filter(among("journal", names), result=Result.WAITING).exists():
                return hold
    return None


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
    order = Order.from_arguments(next(iter(run.values())).arguments)
    pins = {name: Pin(each.arguments["create_revision"]) for name, each in run.items()}
    with bookkeeping(region):
        if order.action == UNDELETE:
            wanted = {t.journal for t in timers.timers_of(region, list(pins)) if t.action == REMOVE}
            pins = {name: pin for name, pin in pins.items() if name not in wanted}
        elif order.policy_id:
            if not (policy := Policy.objects.filter(pk=order.policy_id).first()):
                return {}
            pins = _still_planned(region, policy, run, order.action)
            if order.action != REMOVE:
                order = Planner(policy, region).order
            if pins and order.action == Action.DELETE and not policy.paused_reason:
                caps.admit(policy, len(pins))
            if policy.paused_reason:  # resuming arms its timers again, but not its removals
                wait = Postpone(WAIT_FOR_RESUME, f"policy {policy} is paused")
                return dict.fromkeys(pins, wait) if order.action == REMOVE else {}
        elif order.operation_id and order.action != REMOVE:
            outcomes = Outcome.objects.filter(among("journal", list(pins)), operation=order.operation_id)
            for name in outcomes.filter(result=Result.CANCELLED).values_list("journal", flat=True):
                del pins[name]
    result = perform(region, pins, order)
    unfinished = to_retry(result)
    with bookkeeping(region):
        refused = _settle(
            region, order, {name: pin for name, pin in pins.items() if name not in unfinished}, result
        )
    problems: dict[str, Exception] = {
        name: Postpone(WAIT_FOR_CLUSTER, str(problem)) for name, problem in unfinished.items()
    }
    if _is_on_its_own(order):
        problems |= {name: GiveUp(problem) for name, problem in refused.items()}
    return problems


def _is_on_its_own(order: Order) -> bool:
    """No operation, policy or further timer would show its refusal, so the timer stays to do that."""
    return order.action == UNDELETE or not (order.operation_id or order.policy_id or order.action == REMOVE)


def _still_planned(region: Region, policy: Policy, run: Run, action: str) -> dict[str, Pin]:
    pins = {}
    for (_, name), (match, journal) in reconcile(Planners(region, [policy]), list(run)).items():
        arguments = run[name].arguments
        if action == REMOVE:
            stands = match.state == MatchState.DONE and policy.action == Action.DELETE
        else:
            due = match.due_at and match.due_at.timestamp()
            stands = match.state == MatchState.ARMED and due == arguments["due"]
        if stands and match.create_revision == arguments["create_revision"]:
            pins[name] = Pin(journal.create_revision, journal.mod_revision)
    return pins


def _settle(region: Region, order: Order, pins: dict[str, Pin], result: Plan) -> dict[str, Exception]:
    """Returns the refusals."""
    refused: dict[str, Exception] = {
        name: problem
        for name, problem in result.problems.items()
        if name in pins and not isinstance(problem, Already | Skipped)
    }
    for name, problem in refused.items():
        fields = {"region": region.name, "journal": name, "action": order.action, "reason": str(problem)}
        logger.warning("timer.refused", extra=fields)
    if order.action == REMOVE:  # a journal that cannot be removed must not stay frozen for ever
        now = clock.now()
        undelete = replace(order, action=UNDELETE, scopes="", reason="its removal was refused")
        timers.arm(
            region, undelete, [timers.Deadline(name, pins[name].create_revision, now) for name in refused]
        )
    elif order.policy_id and order.action != UNDELETE:
        mark(order.policy_id, list(pins), MatchState.DONE)
        if order.action == Action.DELETE:
            caps.spend(order.policy_id, len(result.steps))
    else:
        results = {name: outcome for name, outcome in results_of(result).items() if name in pins}
        record(order.operation_id, results, Result.SCHEDULED)
    return refused
