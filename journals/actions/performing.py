"""Carries out an order on a batch of journals, now or by arming their timers."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from journals import clock
from journals.actions import timers
from journals.actions.orders import Order
from journals.actions.outcomes import Effect, effects_of
from journals.actions.rules import Already, Joined, Skipped, check_later, rule_for
from journals.catalog.errors import CatalogError, Conflict, Forbidden, Unavailable
from journals.catalog.planning import stored_journals
from journals.catalog.steps import Decide, Draft, Plan
from journals.catalog.storage import locked
from journals.catalog.writing import preview, write
from journals.models import REMOVE, Action, Journal, Region, State


class Pin(NamedTuple):
    """Which journal of a name is meant, and with `mod_revision`, which version of it."""

    create_revision: int
    mod_revision: int | None = None

    def check(self, name: str, stored: Journal | None) -> Journal:
        if stored is None:
            raise Skipped(f"journal {name} has been deleted")
        if stored.create_revision != self.create_revision:
            raise Skipped(f"journal {name} has been deleted and created again")
        if self.mod_revision not in (None, stored.mod_revision):
            raise Conflict(name, self.mod_revision or 0, stored.mod_revision)
        return stored


Pins = Mapping[str, Pin]


def exclusive(region: Region) -> AbstractContextManager[object]:
    """Makes a write and its bookkeeping one transaction. No lock may be held across a call to a cluster."""
    return nullcontext() if region.is_linked else locked(region)


def bookkeeping(region: Region) -> AbstractContextManager[object]:
    """Inside `exclusive`: the region's lock, where that did not take it."""
    return locked(region) if region.is_linked else nullcontext()


def rehearse(region: Region, pins: Pins, order: Order) -> list[Effect]:
    """What `perform` would do now."""
    return effects_of(
        preview(region, list(pins), _decide(region, pins, order), order.cause), states_of(region, pins)
    )


def states_of(region: Region, pins: Pins) -> dict[str, str]:
    return dict(Journal.objects.named(region.pk, list(pins)).values_list("name", "state"))


def perform(region: Region, pins: Pins, order: Order) -> Plan:
    """Call it inside `exclusive`. Each journal's problem is in the plan, and stops no other."""
    if not pins:
        return Plan()
    result = write(region, list(pins), _decide(region, pins, order), order.cause, partial=True)
    if order.action == Action.DELETE and order.grace:
        with bookkeeping(region):
            _arm_removals(region, pins, order, order.grace, result)
    return result


def to_retry(result: Plan) -> dict[str, Exception]:
    """The problems that pass: a linked cluster was out of reach, or had a newer version of the journal."""
    return {name: p for name, p in result.problems.items() if isinstance(p, Unavailable | Conflict)}


def perform_later(region: Region, pins: Pins, order: Order, due_at: datetime) -> dict[str, CatalogError]:
    """Arm a timer for each journal but those whose problems are returned."""
    problems: dict[str, CatalogError] = {}
    actor = order.actor
    with locked(region):
        stored = stored_journals(region, list(pins))
        for name, pin in pins.items():
            try:
                journal = pin.check(name, stored.get(name))
                if order.scopes and not actor.reaches(region, name, journal.labels):
                    raise Forbidden(f"not authorized to change journal {name}")
                check_later(order.action, journal)
            except CatalogError as problem:
                problems[name] = problem.with_traceback(None)
        names = [name for name in pins if name not in problems]
        timers.drop_replaced(region, order, names)
        timers.arm(
            region, order, [timers.Deadline(name, pins[name].create_revision, due_at) for name in names]
        )
    return problems


def _decide(region: Region, pins: Pins, order: Order) -> Decide:
    rule = rule_for(order, region, list(pins))

    def decide(name: str, stored: Journal | None) -> Draft | None:
        return rule(pins[name].check(name, stored))

    return decide


def _arm_removals(region: Region, pins: Pins, order: Order, grace: timedelta, result: Plan) -> None:
    """Each source of a deletion has its own removal, so that one calling it off leaves the others."""
    removal = replace(order, action=REMOVE, grace=None)
    names = [step.name for step in result.steps if step.after and step.after.state == State.DELETING]
    if begun := [name for name, problem in result.problems.items() if isinstance(problem, Already)]:
        armed, slot = {timer.key for timer in timers.timers_of(region, begun)}, timers.slot_of(removal)
        for name in begun:
            if timers.key_of(region, name, slot) not in armed:
                result.problems[name] = Joined(f"journal {name} was being deleted, and has this grace too")
                names.append(name)
    due_at = clock.now() + grace
    timers.arm(region, removal, [timers.Deadline(name, pins[name].create_revision, due_at) for name in names])
