"""Whether a policy still stands by its timers when they come due, and what it makes of the result."""

from datetime import timedelta
from typing import NamedTuple

from journals.actions.orders import Order
from journals.actions.pins import Pin, Pins
from journals.actions.timers import Run
from journals.catalog.steps import Plan
from journals.models import (
    REMOVE,
    Action,
    MatchState,
    Policy,
    Region,
)
from journals.policies import caps
from journals.policies.deadlines import Planner
from journals.policies.matching import Planners, mark, reconcile
from lifecycle.scheduler import Postpone

WAIT_FOR_RESUME = timedelta(minutes=10)


class Clearance(NamedTuple):
    """The journals to act on, and those whose timers stay. Any other timer of the run is dropped."""

    order: Order
    pins: Pins
    waiting: dict[str, Exception]


def clear(region: Region, order: Order, run: Run) -> Clearance:
    if not (policy := Policy.objects.filter(pk=order.policy_id or 0).first()):
        return Clearance(order, {}, {})
    pins = _still_planned(region, policy, run, order.action)
    if order.action != REMOVE:
        order = Planner(policy, region).order
    if pins and order.action == Action.DELETE and not policy.paused_reason:
        caps.admit(policy, len(pins))
    if policy.paused_reason:  # resuming arms its timers again, but not its removals
        wait = Postpone(WAIT_FOR_RESUME, f"policy {policy} is paused")
        return Clearance(order, {}, dict.fromkeys(pins, wait) if order.action == REMOVE else {})
    return Clearance(order, pins, {})


def settle(order: Order, names: list[str], result: Plan) -> dict[str, Exception]:
    """After a policy's own action on these journals. Returns the timers to keep, with the reason."""
    assert order.policy_id
    mark(order.policy_id, names, MatchState.DONE)
    if order.action == Action.DELETE:
        caps.spend(order.policy_id, len(result.steps))
    return {}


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
