"""Calling off what is scheduled, whoever scheduled it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from django.db.models import QuerySet

from journals import clock
from journals.access.actors import Actor
from journals.actions import timers
from journals.actions.inputs import parse_action
from journals.actions.orders import Order
from journals.actions.outcomes import among, record
from journals.actions.performing import perform
from journals.actions.pins import Pin
from journals.actions.targets import find_targets
from journals.catalog.locking import exclusive
from journals.catalog.planning import chunks
from journals.catalog.steps import Progress, no_progress
from journals.control.upcoming import reachable
from journals.errors import Refused, Unavailable
from journals.models import (
    REMOVE,
    UNDELETE,
    UNDO,
    Action,
    Journal,
    JournalState,
    MatchState,
    Operation,
    OperationState,
    Policy,
    Region,
    Result,
    Timer,
)
from journals.policies.matching import Planners, exempt, reconcile


def cancel(
    region: Region,
    action: str | None = None,
    *,
    actor: Actor,
    journal: str | None = None,
    journals: Sequence[str] | QuerySet[Journal] | None = None,
    selector: str | None = None,
    reason: str | None = "",
    progress: Progress = no_progress,
) -> int:
    """Cancel one action, or every one, and say for how many journals there was something to cancel.

    A deletion in its grace is called off too. No policy arms these journals for the action again.
    """
    action = parse_action(Action.DELETE if action == REMOVE else action) if action else None
    order = Order.by(actor, region, UNDELETE, reason)
    targets, _ = find_targets(region, actor, journal, journals, selector)
    count = 0
    for names in chunks(list(targets.values_list("name", flat=True)), "Cancelling", progress):
        with exclusive(region):
            affected = _cancel_waiting(region, names, action, f"cancelled by {actor.name}")
            if action in (None, Action.DELETE):
                affected |= _call_off_deletions(region, names, order)
        count += len(affected)
    return count


def cancel_timers(chosen: Iterable[Timer], *, actor: Actor) -> int:
    """Cancel just these, and say how many had not started."""
    count = 0
    for region, own in reachable(chosen, actor):
        unfired = {timer.key for timer in own if timer.action in Action.values}
        removals = list({timer.journal for timer in own if timer.action == REMOVE})
        with exclusive(region):
            # Read again under the lock, since some may have fired meanwhile.
            stored = timers.timers_of(region, [timer.journal for timer in own])
            wanted = [timer for timer in stored if timer.key in unfired]
            dropped = timers.revoke(region, wanted, f"cancelled by {actor.name}")
            exempt((timer.policy_id, timer.journal) for timer in dropped)
            count += len(dropped) + len(
                _call_off_deletions(region, removals, Order.by(actor, region, UNDELETE))
            )
    return count


def _cancel_waiting(region: Region, names: Sequence[str], action: str | None, detail: str) -> set[str]:
    policies = Policy.objects.filter(region=region, enabled=True)
    running = Operation.objects.filter(region=region, state=OperationState.RUNNING).exclude(action=UNDO)
    if action:
        policies, running = policies.filter(action=action), running.filter(action=action)
    # A policy or an operation that has yet to reach these journals must not arm them afterwards.
    standing = reconcile(Planners(region, policies), names)
    unfired = [
        pair for pair, (match, _) in standing.items() if match.state in (MatchState.ARMED, MatchState.BLOCKED)
    ]
    exempt(unfired)
    affected = {name for _, name in unfired}
    for operation in running:
        outcomes = operation.outcomes.filter(among("journal", names), result=Result.WAITING)
        waiting = list(outcomes.values_list("journal", flat=True))
        record(operation.pk, dict.fromkeys(waiting, (Result.CANCELLED, detail)), Result.WAITING)
        affected.update(waiting)
    wanted = [
        timer
        for timer in timers.timers_of(region, names)
        if timer.action in ([action] if action else Action.values)
    ]
    return affected | {timer.journal for timer in timers.revoke(region, wanted, detail)}


def _call_off_deletions(region: Region, names: Sequence[str], order: Order) -> set[str]:
    found = Journal.objects.named(region.pk, names).values_list("name", "create_revision", "state")
    pins = {name: Pin(created) for name, created, state in found if state == JournalState.DELETING}
    if not region.is_linked:
        return {step.name for step in perform(region, pins, order).steps}
    # The cancel must stand even if the cluster cannot be reached. A timer then puts the flags back later.
    removals = [timer for timer in timers.timers_of(region, list(pins)) if timer.action == REMOVE]
    exempt((timer.policy_id, timer.journal) for timer in removals)
    timers.drop(removals, "")
    now = clock.now()
    timers.arm(region, order, [timers.Deadline(name, pin.create_revision, now) for name, pin in pins.items()])
    with suppress(Unavailable, Refused):
        perform(region, pins, order)
    return set(pins)
