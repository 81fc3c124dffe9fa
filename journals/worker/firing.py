"""What happens when timers come due. Each is checked again, since anything may have changed."""

import logging
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from journals import clock
from journals.access.authors import reasons_to_pause
from journals.actions import securing, timers
from journals.actions.orders import Order
from journals.actions.outcomes import record, results_of
from journals.actions.performing import perform, to_retry
from journals.actions.pins import Pin, Pins
from journals.actions.timers import WAIT_FOR_CLUSTER, WAIT_FOR_EARLIER, Run
from journals.catalog import events
from journals.catalog.events import Event
from journals.catalog.locking import exclusive
from journals.catalog.planning import stored_journals
from journals.catalog.steps import Plan
from journals.clock import chores, scheduler
from journals.errors import Refused, Unavailable
from journals.models import (
    DELETIONS,
    PURGE,
    REMOVE,
    UNDELETE,
    Action,
    Journal,
    JournalState,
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
WAIT_FOR_WRITES = timedelta(seconds=30)


@scheduler.handler(timers.FIRE, batch=BATCH, protected=True)
@scheduler.handler(timers.FIRE + timers.LINKED, batch=128, lease=LEASE, protected=True)
@scheduler.handler(timers.FIRE + timers.ON_STORES, batch=BATCH, lease=LEASE, protected=True)
def handle(due: list[Transition]) -> dict[str, Exception]:
    region = region_of(due[0])
    return fire(region, due) if region and not hand_over(region, due) else {}


@chores.handler(securing.REMIND)
def remind(due: Transition) -> None:
    if region := region_of(due):
        securing.remind(region, due.arguments["journals"])


def fire(region: Region, due: list[Transition]) -> dict[str, Exception]:
    """Returns, by key, why a timer is to be tried again or kept as failed."""
    if region.is_linked and not region.writable:
        wait = Postpone(WAIT_FOR_WRITES, f"the link of region {region} is read-only", whole_region=True)
        return {each.key: wait for each in due}
    problems: dict[str, Exception] = {}
    with exclusive(region):
        deleted = [
            each.group for each in due if each.arguments["action"] in (*DELETIONS, REMOVE, Action.PRUNE)
        ]
        if deleted and (hold := advancing.hold_under_way(region, deleted)):
            wait = Postpone(WAIT_FOR_EARLIER, f"{hold} has yet to place its holds", whole_region=True)
            return {each.key: wait for each in due}
        others: dict[str, list[Timer]] = defaultdict(list)
        keys = {each.key for each in due}
        for timer in timers.timers_of(region, [each.group for each in due]):
            if timer.key not in keys:
                others[timer.journal].append(timer)
        for each in due:
            if earlier := _ahead_of(each, others[each.group]):
                delay = (
                    max(earlier.run_at - clock.now(), WAIT_FOR_EARLIER)
                    if earlier.state == State.PENDING
                    else WAIT_FOR_EARLIER
                )
                problems[each.key] = Postpone(delay, "an earlier action on this journal goes first")
        runs = _runs([each for each in due if each.key not in problems])
        for index, run in enumerate(runs):
            try:
                failed = _fire_run(region, run)
            except Unavailable as error:
                wait = Postpone(WAIT_FOR_CLUSTER, str(error), whole_region=True)
                return problems | {each.key: wait for later in runs[index:] for each in later.values()}
            problems |= {run[name].key: problem for name, problem in failed.items()}
    return problems


def _ahead_of(due: Transition, others: list[Timer]) -> Timer | None:
    """After an outage, several workers share the backlog, and an unfreeze must not overtake its freeze.

    What waits for a store keeps nothing else waiting, least of all a hold.
    """
    in_line = (t for t in others if t.action not in (REMOVE, Action.PRUNE, PURGE) and t.state != State.FAILED)
    return next((timer for timer in in_line if timer.due_at < due.due_at), None)


def _runs(due: list[Transition]) -> list[Run]:
    """Timers with the same order make one write, as long as each journal's stay in sequence."""
    runs: list[Run] = []
    latest_of_order: dict[str, int] = {}
    latest_of_journal: dict[str, int] = {}
    for each in sorted(due, key=lambda each: (each.due_at, each.id)):
        order = timers.order_key(each)
        index = latest_of_order.get(order, -1)
        if index <= latest_of_journal.get(each.group, -1):
            index = latest_of_order[order] = len(runs)
            runs.append({})
        runs[index][each.group] = each
        latest_of_journal[each.group] = index
    return runs


def _fire_run(region: Region, run: Run) -> dict[str, Exception]:
    order = Order.from_arguments(next(iter(run.values())).arguments)
    if order.action == REMOVE and region.is_linked:
        run = _secure(region, order, run)
    order, pins, problems = _clear(region, order, run)
    if order.action == REMOVE:
        _spare(region, order, run, run.keys() - pins.keys() - problems.keys(), "its removal was called off")
    result = perform(region, pins, order)
    unfinished = to_retry(result)
    problems |= {name: Postpone(_delay(order, problem), str(problem)) for name, problem in unfinished.items()}
    finished = {name: pin for name, pin in pins.items() if name not in unfinished}
    if order.action == REMOVE:  # a journal that cannot be removed must not stay frozen for ever
        _spare(region, order, run, finished.keys() & result.problems.keys(), "its removal was refused")
    return problems | _settle(region, order, finished, result) if finished else problems


def _secure(region: Region, order: Order, run: Run) -> Run:
    """Returns the timers that still stand, since the lock is let go meanwhile."""
    deleting = [
        name
        for name, journal in stored_journals(region, list(run)).items()
        if (journal.state, journal.create_revision)
        == (JournalState.DELETING, run[name].arguments["create_revision"])
    ]
    with suppress(Refused):  # which the removal then meets too, and reports
        securing.secure(region, deleting, order)
    standing = {timer.pk for timer in timers.timers_of(region, list(run))}
    return {name: each for name, each in run.items() if each.pk in standing}


def _clear(region: Region, order: Order, run: Run) -> Clearance:
    pins: Pins = {name: Pin(each.arguments["create_revision"]) for name, each in run.items()}
    if order.action == UNDELETE:
        return _clear_sparing(region, order, pins)
    if order.policy_id and order.action != PURGE:
        return clearing.clear(region, order, run)
    if order.operation_id and order.action != REMOVE:
        pins = advancing.not_cancelled(order.operation_id, pins)
    reasons = reasons_to_pause(order.actor.name, region, order.action, list(pins))
    paused = {name: f"paused: {reason}; adopt it or cancel it" for name, reason in reasons.items()}
    _announce_refusals(region, order, paused)
    standing = {name: pin for name, pin in pins.items() if name not in paused}
    return Clearance(order, standing, {name: GiveUp(reason) for name, reason in paused.items()})


def _clear_sparing(region: Region, order: Order, pins: Pins) -> Clearance:
    """A journal stays deleting while a removal stands. One that is running may be about to end."""
    removals = [timer for timer in timers.timers_of(region, list(pins)) if timer.action == REMOVE]
    wait = Postpone(WAIT_FOR_EARLIER, "its removal is being looked at")
    undecided: dict[str, Exception] = {t.journal: wait for t in removals if t.state == State.RUNNING}
    wanted = {timer.journal for timer in removals}
    return Clearance(order, {name: pin for name, pin in pins.items() if name not in wanted}, undecided)


def _announce_refusals(region: Region, order: Order, names: Collection[str]) -> None:
    if names:
        summary = f"A scheduled {order.action} was refused."
        events.announce(Event.ACTION_REFUSED, region, summary, journals=list(names), page="upcoming")


def _spare(region: Region, order: Order, run: Run, names: Collection[str], reason: str) -> None:
    """The journals stay deleting if another removal stands."""
    if names:
        now, states = clock.now(), Journal.objects.named(region.pk, names).values_list("name", "state")
        deleting = [name for name, state in states if state == JournalState.DELETING]
        ends = [timers.Deadline(name, run[name].arguments["create_revision"], now) for name in deleting]
        timers.arm(region, order.unlimited(UNDELETE, reason), ends)


def _delay(order: Order, problem: Exception) -> timedelta:
    if isinstance(problem, securing.Unstored):
        return problem.delay
    return timers.WAIT_FOR_STORE if order.action in (Action.PRUNE, PURGE) else WAIT_FOR_CLUSTER


def _settle(region: Region, order: Order, pins: Pins, result: Plan) -> dict[str, Exception]:
    """Returns the timers to keep, with the reason."""
    refused = {name: problem for name, problem in result.problems.items() if name in pins}
    for name, problem in refused.items():
        fields = {"region": region.name, "journal": name, "action": order.action, "reason": str(problem)}
        logger.warning("timer.refused", extra=fields)
    if order.policy_id and order.action not in (UNDELETE, PURGE):
        return clearing.settle(order, list(pins), result) if order.action != REMOVE or refused else {}
    _announce_refusals(region, order, refused)
    if order.action == REMOVE:
        return {}
    results = {name: outcome for name, outcome in results_of(result).items() if name in pins}
    record(order.operation_id, results, Result.SCHEDULED)
    return {name: GiveUp(problem) for name, problem in refused.items()} if _is_on_its_own(order) else {}


def _is_on_its_own(order: Order) -> bool:
    """No operation, policy or further timer would show its refusal, so the timer stays to do that."""
    return order.action == UNDELETE or not order.operation_id
