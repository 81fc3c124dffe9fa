"""Calling off what is scheduled, whoever scheduled it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from django.db.models import QuerySet

from journals import clock, operations
from journals.access import audit
from journals.access.actors import Actor
from journals.actions import timers
from journals.actions.inputs import missing_consent, parse_action, parse_where
from journals.actions.orders import Order
from journals.actions.outcomes import among, record
from journals.actions.performing import perform
from journals.actions.pins import Pin
from journals.actions.targets import find_targets
from journals.catalog.linked import intents
from journals.catalog.locking import exclusive
from journals.catalog.planning import chunks
from journals.catalog.steps import Progress, no_progress
from journals.control.upcoming import reachable
from journals.errors import CatalogError, Refused, Unavailable
from journals.models import (
    DELETIONS,
    PURGE,
    REMOVE,
    UNDELETE,
    UNDO,
    Action,
    Journal,
    JournalState,
    Operation,
    OperationState,
    Region,
    Result,
    Timer,
)
from journals.policies.exemptions import exempt, exempt_waiting, journals_in_audit

_UNDER_WAY = (OperationState.AWAITING, OperationState.RUNNING)
# What a timer's action is cancelled as.
_PART_OF: dict[str | None, str] = {REMOVE: Action.DELETE, PURGE: Action.ERASE}


def cancel(
    region: Region,
    action: str | None = None,
    *,
    actor: Actor,
    journal: str | None = None,
    journals: Sequence[str] | QuerySet[Journal] | None = None,
    selector: str | None = None,
    where: str | None = None,
    reason: str | None = "",
    allow_wildcard: bool = False,
    progress: Progress = no_progress,
) -> int:
    """Cancel one action, or every one, and say for how many journals there was something to cancel.

    A deletion in its grace is called off too. A policy that had yet to act exempts the journal.
    """
    action = parse_action(_PART_OF.get(action, action)) if action else None
    order, conditions = Order.by(actor, region, UNDELETE, reason), parse_where(where)
    targets = find_targets(
        region, actor, journal, journals, selector, conditions, with_deleted=action in (None, Action.ERASE)
    )
    if targets.selector and targets.selector.is_wildcard and not allow_wildcard:
        raise missing_consent("cancel what is scheduled for", targets.selector.text)
    asked, count = (
        {"action": action, "selector": selector, "where": where, "reason": order.reason},
        0,
    )
    for names in chunks(sorted(name for name, _ in targets.pins()), "Cancelling", progress):
        with exclusive(region):
            affected = _cancel_waiting(region, names, action, order)
            if action is None or action in DELETIONS:
                deleting = _being_erased(region, names) if action == Action.ERASE else names
                affected |= _call_off_deletions(region, deleting, order)
            _audit(region, actor, affected, asked)
        count += len(affected)
    return count


def cancel_timers(chosen: Iterable[Timer], *, actor: Actor) -> int:
    """Cancel just these, and say how many had not started."""
    count = 0
    for region, own in reachable(chosen, actor):
        unfired = {timer.key for timer in own if timer.action not in (REMOVE, UNDELETE)}
        removals = list({timer.journal for timer in own if timer.action == REMOVE})
        with exclusive(region):
            # Read again under the lock, since some may have fired meanwhile.
            stored = timers.timers_of(region, [timer.journal for timer in own])
            wanted = [timer for timer in stored if timer.key in unfired]
            dropped = timers.revoke(region, wanted, f"cancelled by {actor.name}")
            exempt(((timer.policy_id, timer.journal) for timer in dropped), by=actor.name)
            spared = _call_off_deletions(region, removals, Order.by(actor, region, UNDELETE))
            actions = sorted({timer.action for timer in own})
            _audit(
                region, actor, spared | {timer.journal for timer in dropped}, {"action": ", ".join(actions)}
            )
        count += len(dropped) + len(spared)
    return count


def _audit(region: Region, actor: Actor, names: set[str], asked: dict[str, str | None]) -> None:
    if names:
        facts = {name: value for name, value in asked.items() if value is not None}
        subject = min(names) if len(names) == 1 else f"{len(names):,} journals"
        audit.record(
            actor, "timer.cancel", subject, region=region, after=facts | journals_in_audit(sorted(names))
        )


def _cancel_waiting(region: Region, names: Sequence[str], action: str | None, order: Order) -> set[str]:
    detail = f"cancelled by {order.actor.name}"
    # A policy or an operation that has yet to reach these journals must not arm them afterwards.
    affected = exempt_waiting(region, names, action, by=order.actor.name, reason=order.reason)
    running = Operation.objects.filter(region=region, state__in=_UNDER_WAY).exclude(action=UNDO)
    for operation in running.filter(action=action) if action else running:
        outcomes = operation.outcomes.filter(among("journal", names), result=Result.WAITING)
        waiting = list(outcomes.values_list("journal", flat=True))
        take_from_operation(operation.pk, waiting, detail, order.actor)
        affected.update(waiting)
    wanted = [
        timer
        for timer in timers.timers_of(region, names)
        if timer.action not in (REMOVE, UNDELETE)
        and action in (None, _PART_OF.get(timer.action, timer.action))
    ]
    return affected | {timer.journal for timer in timers.revoke(region, wanted, detail)}


def take_from_operation(operation_id: int, names: Sequence[str], detail: str, actor: Actor) -> None:
    """Journals that it has yet to reach. Needs the region's lock."""
    record(operation_id, dict.fromkeys(names, (Result.CANCELLED, detail)), Result.WAITING)
    operation = Operation.objects.get(pk=operation_id)
    if operation.state == OperationState.AWAITING and operation.handled == operation.total:
        with suppress(CatalogError):  # so that nobody is asked to approve nothing
            operations.stop(operation, actor=actor)


def _being_erased(region: Region, names: Sequence[str]) -> list[str]:
    return [timer.journal for timer in timers.timers_of(region, names) if timer.erases]


def _call_off_deletions(region: Region, names: Sequence[str], order: Order) -> set[str]:
    found = Journal.objects.named(region.pk, names).values_list("name", "create_revision", "state")
    pins = {name: Pin(created) for name, created, state in found if state == JournalState.DELETING}
    if not region.is_linked:
        return {step.name for step in perform(region, pins, order).steps}
    on_their_way = intents.call_off_deletions(intents.concerning(region, names))
    # The cancel must stand even if the cluster cannot be reached. A timer then puts the flags back later.
    removals = [timer for timer in timers.timers_of(region, list(pins)) if timer.action == REMOVE]
    exempt(((timer.policy_id, timer.journal) for timer in removals), by=order.actor.name, reason=order.reason)
    timers.revoke(region, removals, f"was spared by {order.actor.name}")
    now = clock.now()
    timers.arm(region, order, [timers.Deadline(name, pin.create_revision, now) for name, pin in pins.items()])
    with suppress(Unavailable, Refused):
        perform(region, pins, order)
    return {*pins, *on_their_way}
