"""Carries out an order on a batch of journals, now or by arming their timers."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import cast

from journals import clock
from journals.actions import timers
from journals.actions.orders import Order
from journals.actions.outcomes import Effect, effects_of
from journals.actions.pins import Pins, pinned
from journals.actions.rules import check_later, rule_for
from journals.catalog.planning import stored_journals
from journals.catalog.steps import Decide, Plan, Verdict
from journals.catalog.writing import preview, write
from journals.errors import CatalogError, Conflict, Forbidden, Unavailable
from journals.models import REMOVE, Action, Journal, JournalState, Region, Result


def rehearse(region: Region, pins: Pins, order: Order) -> list[Effect]:
    """What `perform` would do now."""
    return effects_of(
        preview(region, list(pins), _decide(region, pins, order), order), states_of(region, pins)
    )


def states_of(region: Region, pins: Pins) -> dict[str, str]:
    return dict(Journal.objects.named(region.pk, list(pins)).values_list("name", "state"))


def perform(region: Region, pins: Pins, order: Order) -> Plan:
    """Call it inside `exclusive`. Each journal's problem is in the plan, and stops no other."""
    if not pins:
        return Plan()
    result = write(region, list(pins), _decide(region, pins, order), order, partial=True)
    if order.action == Action.DELETE and order.grace:
        _arm_removals(region, pins, order, order.grace, result)
    return result


def to_retry(result: Plan) -> dict[str, Exception]:
    """The problems that pass: a linked cluster was out of reach, or had a newer version of the journal."""
    return {name: p for name, p in result.problems.items() if isinstance(p, Unavailable | Conflict)}


def perform_later(region: Region, pins: Pins, order: Order, due_at: datetime) -> Plan:
    """Call it inside `exclusive`. Each journal that gets a timer has the verdict `scheduled`."""

    def rule(journal: Journal) -> Verdict:
        if order.scopes and not order.actor.reaches(region, journal.name, journal.labels):
            raise Forbidden(f"not authorized to change journal {journal}")
        return check_later(order.action, journal) or Verdict(Result.SCHEDULED, "")

    result, decide, stored = Plan(), pinned(pins, rule), stored_journals(region, list(pins))
    for name in pins:
        try:
            result.verdicts[name] = cast(Verdict, decide(name, stored.get(name)))
        except CatalogError as problem:
            result.problems[name] = problem.with_traceback(None)
    names = [name for name, verdict in result.verdicts.items() if verdict.result == Result.SCHEDULED]
    timers.drop_replaced(region, order, names)
    timers.arm(region, order, [timers.Deadline(name, pins[name].create_revision, due_at) for name in names])
    return result


def _decide(region: Region, pins: Pins, order: Order) -> Decide:
    return pinned(pins, rule_for(order, region, list(pins)))


def _arm_removals(region: Region, pins: Pins, order: Order, grace: timedelta, result: Plan) -> None:
    """Each source of a deletion has its own removal, so that one calling it off leaves the others."""
    removal = replace(order, action=REMOVE, grace=None)
    names = [step.name for step in result.steps if step.after and step.after.state == JournalState.DELETING]
    if begun := [name for name, verdict in result.verdicts.items() if verdict.result == Result.UNCHANGED]:
        armed, slot = {timer.key for timer in timers.timers_of(region, begun)}, timers.slot_of(removal)
        for name in begun:
            if timers.key_of(region, name, slot) not in armed:
                result.verdicts[name] = Verdict(Result.DONE, "was being deleted, and has this grace too")
                names.append(name)
    due_at = clock.now() + grace
    timers.arm(region, removal, [timers.Deadline(name, pins[name].create_revision, due_at) for name in names])
