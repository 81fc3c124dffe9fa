"""Whether a policy still stands by its action just before it is done, and what it makes of the result.

Everything here runs inside `exclusive`.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from journals import clock
from journals.actions.orders import Order
from journals.actions.outcomes import record, results_of
from journals.actions.pins import Pin, Pins
from journals.actions.pruning import NEW_RETENTION
from journals.actions.timers import Run
from journals.catalog.steps import Plan, Verdict, skipped
from journals.content.retention import retentions
from journals.errors import Unavailable
from journals.models import REMOVE, Action, Journal, MatchState, Policy, Region, Result
from journals.policies import caps
from journals.policies.calendars import plan_run
from journals.policies.deadlines import Match, Planner
from journals.policies.finding import stored_policy
from journals.policies.holding import holds_to_come
from journals.policies.matching import Planners
from journals.policies.observing import Observations
from journals.policies.pausing import check_author
from journals.policies.reconciling import mark, plan_rechecks, reconcile
from journals.policies.refusals import record_refusals
from lifecycle.scheduler import Postpone

# A resume does not wait for this, and a hold drops the removal.
WAIT_FOR_RESUME = WAIT_FOR_HOLD = timedelta(minutes=10)
WAIT_FOR_DISUSE = timedelta(minutes=1)


class Clearance(NamedTuple):
    """The journals to act on, and those whose timers stay. Any other timer of the run is dropped."""

    order: Order
    pins: Pins
    waiting: dict[str, Exception]


class _Look(NamedTuple):
    planner: Planner
    seen: Observations
    matches: dict[str, tuple[Match, Journal]]


def clear(region: Region, order: Order, run: Run) -> Clearance:
    """For timers that have come due."""
    created = {name: timer.arguments["create_revision"] for name, timer in run.items()}
    if order.operation_id and order.action != REMOVE:  # what a run has left until a store is back
        pins = {name: Pin(revision) for name, revision in created.items()}
        left = clear_batch(region, order, pins)
        record(order.operation_id, dict(left), Result.SCHEDULED)
        return Clearance(order, {name: pin for name, pin in pins.items() if name not in left}, {})
    if not (look := _look_again(region, order, created)):
        return Clearance(order, {}, {})
    if order.action == REMOVE:
        return _clear_removals(look, order)
    names = _still_armed(look, run)
    obstacles = _obstacles(look, names)
    return Clearance(look.planner.order, _pins(look, [name for name in names if name not in obstacles]), {})


def clear_batch(region: Region, order: Order, pins: Pins) -> dict[str, Verdict]:
    """For a batch of a recurring policy's run. Returns the journals to leave, and why."""
    if not (look := _look_again(region, order, {name: pin.create_revision for name, pin in pins.items()})):
        return dict.fromkeys(pins, skipped("its policy has been deleted"))
    names = _due_in_a_run(look, order)
    reasons = dict.fromkeys(pins.keys() - names, "is no longer due")
    for name, (match, _) in look.matches.items():
        if match.state == MatchState.WAITING:
            reasons[name] = f"waits: {match.reason}"
        elif match.state == MatchState.CANCELLED:
            reasons[name] = "is exempt"
    reasons |= {name: f"waits: {reason}" for name, reason in _obstacles(look, names).items()}
    return {name: skipped(reason) for name, reason in reasons.items()}


def settle(order: Order, names: list[str], result: Plan) -> dict[str, Exception]:
    """After a policy's own action on these journals. Returns the timers to keep, with the reason."""
    finished = set(names)
    results = {name: each for name, each in results_of(result).items() if name in finished}
    if order.action == Action.PRUNE:
        record(order.operation_id, results, Result.SCHEDULED)
    if not (policy := stored_policy(order.policy_id)):
        return {}
    refused = {name: detail for name, (outcome, detail) in results.items() if outcome == Result.REFUSED}
    record_refusals(policy, refused)
    if order.action != REMOVE:
        recurs = policy.cron and not policy.deletes
        state = MatchState.ARMED if recurs else MatchState.DONE
        mark(policy.pk, [name for name in names if name not in refused], state)
        if policy.deletes:
            caps.spend(policy, len(result.steps))
        elif policy.prunes and not recurs:
            _await_retentions(policy, {name: results[name][1] for name in results.keys() - refused})
    return {}


def _await_retentions(policy: Policy, details: dict[str, str]) -> None:
    """Its only run must not be spent under a retention that is about to give way to a shorter one."""
    waiting = defaultdict(list)
    for name, (_, until) in retentions(
        policy.region, Journal.objects.named(policy.region_id, details)
    ).items():
        if until or details[name].startswith(NEW_RETENTION):  # which may have taken effect this moment
            waiting[until or clock.now()].append(name)
    for until, names in waiting.items():
        mark(policy.pk, names, MatchState.WAITING, reason=f"it {NEW_RETENTION}", recheck_at=until)
    plan_rechecks(policy.region, policy.pk, waiting)


def admit_bytes(order: Order, size: int) -> Unavailable | None:
    """Just before a prune or the end of an erase removes files. Returns why it must wait, if it must."""
    if not (policy := stored_policy(order.policy_id)):
        return None
    if order.action == Action.PRUNE and not policy.paused_reason:
        caps.check_bytes(policy, size)
    return Unavailable(_paused(policy)) if policy.paused_reason else None


def _look_again(region: Region, order: Order, create_revisions: dict[str, int]) -> _Look | None:
    names = list(create_revisions)
    policy, seen = stored_policy(order.policy_id), Observations(region, names)
    if policy and policy.enabled and not policy.paused_reason and region.is_linked:
        planner = Planner(policy, region)
        if planner.needs_usage or planner.quiet_for is not None:
            seen.ask(planner.quiet_for)
            asked_for, policy = planner.quiet_for, stored_policy(order.policy_id)
            if policy and Planner(policy, region).quiet_for != asked_for:  # it was edited meanwhile
                return _look_again(region, order, create_revisions)
    if not policy:
        return None
    planners = Planners(region, [policy])
    matches = {
        name: (match, journal)
        for (_, name), (match, journal) in reconcile(planners, names, seen=seen).items()
        if match.create_revision == create_revisions[name]
    }
    return _Look(planners.by_id[policy.pk], seen, matches)


def _still_armed(look: _Look, run: Run) -> list[str]:
    return [
        name
        for name, (match, _) in look.matches.items()
        if match.state == MatchState.ARMED
        and not look.planner.policy.cron
        and (match.due_at and match.due_at.timestamp()) == run[name].arguments["due"]
    ]


def _due_in_a_run(look: _Look, order: Order) -> list[str]:
    """A run goes on with the order that it began with, so it ends if that has been edited."""
    policy = look.planner.policy
    is_same = (policy.action, policy.update) == (order.action, order.update)
    if not (policy.cron and is_same) or (policy.deletes and policy.grace != order.grace):
        return []
    states = MatchState.ARMED, MatchState.PAUSED
    return [name for name, (match, _) in look.matches.items() if match.state in states and match.is_due()]


def _pins(look: _Look, names: Sequence[str]) -> Pins:
    journals = (look.matches[name][1] for name in names)
    return {journal.name: Pin(journal.create_revision, journal.mod_revision) for journal in journals}


def _obstacles(look: _Look, names: list[str]) -> dict[str, str]:
    """Why it may not yet act on some of the journals that are due. It remembers to come back to them."""
    planner, policy, obstacles = look.planner, look.planner.policy, {}
    if policy.deletes or policy.prunes:
        # Their timers go, since a timer that waited would keep the hold's from its turn.
        obstacles, recheck_at = holds_to_come(planner.region, names), clock.now() + WAIT_FOR_HOLD
        for reason in set(obstacles.values()):
            waiting = [name for name in obstacles if obstacles[name] == reason]
            mark(policy.pk, waiting, MatchState.WAITING, reason=reason, recheck_at=recheck_at)
            plan_rechecks(planner.region, policy.pk, [recheck_at])
    if not (names := [name for name in names if name not in obstacles]):
        return obstacles
    check_author(policy, names)
    if policy.deletes and not policy.paused_reason:
        caps.check_deletions(policy, [name for name in names if not look.matches[name][0].is_due()])
    if policy.paused_reason:
        mark(policy.pk, names, MatchState.PAUSED)
        plan_run(policy, clock.now())  # for the rest of a run, once it is resumed
        obstacles |= dict.fromkeys(names, _paused(policy))
    return obstacles


def _clear_removals(look: _Look, order: Order) -> Clearance:
    planner, policy = look.planner, look.planner.policy
    begun = [name for name, (match, _) in look.matches.items() if match.state == MatchState.DONE]
    names = begun if policy.deletes else []
    check_author(policy, names)
    if policy.paused_reason:
        return Clearance(order, {}, dict.fromkeys(names, Postpone(WAIT_FOR_RESUME, _paused(policy))))
    waiting: dict[str, Exception] = {
        name: Postpone(WAIT_FOR_HOLD, reason) for name, reason in holds_to_come(planner.region, names).items()
    }
    uses = {} if planner.quiet_for is None else look.seen.uses(planner.quiet_for)
    waiting |= {name: Postpone(WAIT_FOR_DISUSE, uses[name].reason) for name in names if name in uses}
    return Clearance(order, _pins(look, [name for name in names if name not in waiting]), waiting)


def _paused(policy: Policy) -> str:
    return f"policy {policy} is paused"
