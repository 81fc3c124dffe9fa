"""A deletion from its start to its end: the grace, the removal, and for an erase, the purge.

Whichever way a deletion comes in, storing its start sets its removal. So one whose answer was lost is
finished too, once the mirror has seen it.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.dispatch import receiver

from journals import clock
from journals.actions import securing, timers
from journals.actions.orders import Order
from journals.actions.pins import Pin, Pins, pinned
from journals.actions.rules import rule_for
from journals.catalog.planning import chunks, stored_journals
from journals.catalog.steps import Cause, Plan, Step, Verdict
from journals.catalog.storage import stored
from journals.catalog.writing import write
from journals.clock import scheduler
from journals.errors import CatalogError
from journals.models import PURGE, REMOVE, UNDELETE, Action, DeletedJournal, Journal, Region, Result, Timer
from journals.models.operation import BEING_DELETED


def delete(region: Region, pins: Pins, order: Order) -> Plan:
    """Call it inside `exclusive`. On a cluster it goes as far as it can without waiting."""
    result = write(region, list(pins), pinned(pins, rule_for(order)), order, partial=True)
    timers.arm(region, _removal(region, order), join(region, order, result))
    if order.action == Action.ERASE:
        _purge_later(region, pins, order, result)
    if region.is_linked and (begun := result.removals_to_follow):
        with suppress(CatalogError):  # the removal's timer does whatever is left
            if order.grace:
                securing.suspend(region, begun, order)
            else:
                _remove_now(region, {name: Pin(pins[name].create_revision) for name in begun}, order, result)
    return result


def remove(region: Region, pins: Pins, order: Order) -> Plan:
    """Call it inside `exclusive`, and in a linked region after `securing.secure`."""
    is_deleting = rule_for(order)

    def rule(journal: Journal) -> Verdict | None:
        verdict = is_deleting(journal)
        if isinstance(verdict, Verdict):
            return verdict
        if region.is_linked and not (journal.is_safe_to_remove or order.discard_unstored or journal.is_held):
            raise securing.Unstored(journal)
        return None

    return write(region, list(pins), pinned(pins, rule), order, partial=True)


def _remove_now(region: Region, pins: Pins, order: Order, result: Plan) -> None:
    removal = _removal(region, order)
    securing.secure(region, list(pins), removal)
    wanted = _still_wanted(region, list(pins), removal)  # a cancel may have come in meanwhile
    removed = remove(region, {name: pins[name] for name in wanted}, removal)
    gone = {step.name for step in removed.steps}
    result.steps = [
        Step(step.name, step.before, None) if step.name in gone else step for step in result.steps
    ]
    result.revision = max(result.revision, removed.revision)


def _removal(region: Region, cause: Cause) -> Order:
    erases = cause.erases or cause.action == Action.ERASE
    return replace(
        Order.from_arguments(cause.to_arguments(region)),
        action=REMOVE,
        grace=None,
        modifies=False,
        erases=erases,
    )


def _still_wanted(region: Region, names: Sequence[str], removal: Order) -> dict[str, Timer]:
    slot = timers.slot_of(removal)
    return {
        t.journal: t
        for t in timers.timers_of(region, names)
        if t.key == timers.key_of(region, t.journal, slot)
    }


def join(region: Region, order: Order, result: Plan) -> list[timers.Deadline]:
    """The order's removals of journals that are being deleted already, which the plan then counts as done.

    Each source of a deletion has its own removal, so that one calling it off leaves the others.
    """
    begun = [name for name, verdict in result.verdicts.items() if verdict.result == Result.UNCHANGED]
    if not begun:
        return []
    own, deadlines = _still_wanted(region, begun, _removal(region, order)), []
    for name, journal in stored_journals(region, begun).items():
        if name in own and not order.discard_unstored:
            continue
        due_at = clock.now() + (order.grace or timedelta(0))
        if order.discard_unstored and journal.waiting_since:
            due_at = clock.now()
        elif name in own:
            due_at = min(due_at, own[name].due_at)
        deadlines.append(timers.Deadline(name, journal.create_revision, due_at))
        result.verdicts[name] = Verdict(Result.DONE, BEING_DELETED)
    return deadlines


def deleted_earlier(region: Region, pins: Pins, names: Sequence[str]) -> list[str]:
    """Those of the names whose journal is the one that was meant, and has gone."""
    rows = DeletedJournal.objects.filter(name__any_of=names, region=region).values_list(
        "name", "create_revision"
    )
    return [name for name, created in rows if created == pins[name].create_revision]


def _purge_later(region: Region, pins: Pins, order: Order, result: Plan) -> None:
    skipped = [name for name, verdict in result.verdicts.items() if verdict.result == Result.SKIPPED]
    names, due_at = deleted_earlier(region, pins, skipped), clock.now() + (order.grace or timedelta(0))
    purge = replace(_removal(region, order), action=PURGE)
    timers.arm(region, purge, [timers.Deadline(name, pins[name].create_revision, due_at) for name in names])
    result.verdicts |= dict.fromkeys(names, Verdict(Result.SCHEDULED, ""))


@receiver(stored)
def _set_removals(region: Region, steps: Sequence[Step], cause: Cause, **_: Any) -> None:
    now, removals, called_off = clock.now(), [], []
    for step in steps:
        if step.before and step.after and step.after.sets_removal:
            removals.append(
                timers.Deadline(step.name, step.before.create_revision, now + (cause.grace or timedelta(0)))
            )
        elif step.before and step.after and step.after.is_called_off:
            called_off.append(timers.Deadline(step.name, step.before.create_revision, now))
    if removals:
        timers.arm(region, _removal(region, cause), removals)
    if called_off:
        timers.arm(region, _removal(region, cause).unlimited(UNDELETE, "it was called off"), called_off)


def end_timers(region: Region, steps: Sequence[Step], cause: Cause) -> list[Timer]:
    """Drop the timers of journals that have gone or been spared. Returns the removals called off."""
    called_off = []
    for chunk in chunks([step for step in steps if not step.after or step.spares]):
        gone = {step.name: step.before for step in chunk if step.before and not step.after}
        found = timers.timers_of(region, [step.name for step in chunk])
        moot = [timer for timer in found if timer.journal in gone]
        ended = [t for t in found if t.journal not in gone and t.action in (REMOVE, UNDELETE)]
        timers.drop([timer for timer in moot if not timer.erases], "has been deleted", Result.SKIPPED)
        timers.drop(ended, "")
        _hand_to_purge(
            region, gone, [timer for timer in moot if timer.erases and timer.action == REMOVE], cause
        )
        called_off += [timer for timer in ended if timer.action == REMOVE]
    return called_off


def _hand_to_purge(region: Region, gone: dict[str, Journal], erasures: list[Timer], cause: Cause) -> None:
    """An erase goes on at the end of its own grace, whoever removed the spec."""
    scheduler.cancel_many(timer.key for timer in erasures)
    by_order = defaultdict(list)
    for timer in erasures:
        by_order[timers.order_key(timer)].append(timer)
    for same in by_order.values():
        purge = replace(Order.from_arguments(same[0].arguments), action=PURGE)
        timers.arm(
            region,
            purge,
            [timers.Deadline(t.journal, gone[t.journal].create_revision, t.due_at) for t in same],
        )
    if cause.erases or cause.action == Action.ERASE:  # its own removal, whose timer may be gone already
        purge, now = replace(_removal(region, cause), action=PURGE), clock.now()
        timers.arm(
            region, purge, [timers.Deadline(name, each.create_revision, now) for name, each in gone.items()]
        )
