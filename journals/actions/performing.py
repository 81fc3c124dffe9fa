"""Carries out an order on a batch of journals, now or by arming their timers."""

from datetime import datetime
from typing import cast

from journals.actions import deletion, timers
from journals.actions.inputs import time_text
from journals.actions.orders import Order
from journals.actions.outcomes import Effect, effects_of
from journals.actions.pins import Pins, pinned
from journals.actions.rules import check_later, rule_for
from journals.catalog.planning import stored_journals
from journals.catalog.steps import Plan, Verdict
from journals.catalog.writing import preview, write
from journals.errors import CatalogError, Conflict, Forbidden, Unavailable
from journals.models import DELETIONS, REMOVE, Action, Journal, Region, Result


def rehearse(region: Region, pins: Pins, order: Order) -> list[Effect]:
    """What `perform` would do now."""
    return effects_of(
        preview(region, list(pins), pinned(pins, rule_for(order)), order), states_of(region, pins)
    )


def states_of(region: Region, pins: Pins) -> dict[str, str]:
    return dict(Journal.objects.named(region.pk, list(pins)).values_list("name", "state"))


def perform(region: Region, pins: Pins, order: Order) -> Plan:
    """Call it inside `exclusive`. Each journal's problem is in the plan, and stops no other."""
    if not pins:
        return Plan()
    if order.action in DELETIONS:
        return deletion.delete(region, pins, order)
    if order.action == REMOVE:
        return deletion.remove(region, pins, order)
    return write(region, list(pins), pinned(pins, rule_for(order)), order, partial=True)


def to_retry(result: Plan) -> dict[str, Exception]:
    """The problems that pass: a cluster or a store was out of reach, or the journal had a newer version."""
    return {name: p for name, p in result.problems.items() if isinstance(p, Unavailable | Conflict)}


def perform_later(region: Region, pins: Pins, order: Order, due_at: datetime) -> Plan:
    """Call it inside `exclusive`. Each journal that gets a timer has the verdict `scheduled`."""
    scheduled = Verdict(Result.SCHEDULED, "")

    def rule(journal: Journal) -> Verdict:
        if order.scopes and not order.actor.reaches(region, journal.name, journal.labels):
            raise Forbidden(f"not authorized to change journal {journal}")
        return check_later(order.action, journal) or scheduled

    result, decide, stored = Plan(), pinned(pins, rule), stored_journals(region, list(pins))
    for name in pins:
        try:
            result.verdicts[name] = cast(Verdict, decide(name, stored.get(name)))
        except CatalogError as problem:
            result.problems[name] = problem.with_traceback(None)
    if order.action == Action.ERASE:
        result.verdicts |= dict.fromkeys(deletion.deleted_earlier(region, pins, list(pins)), scheduled)
    names = [name for name, verdict in result.verdicts.items() if verdict == scheduled]
    for timer in timers.drop_replaced(region, order, names):
        earlier = f"in place of {timer.actor}'s timer for {time_text(timer.due_at)}"
        result.verdicts[timer.journal] = Verdict(Result.SCHEDULED, earlier)
    timers.arm(region, order, [timers.Deadline(name, pins[name].create_revision, due_at) for name in names])
    return result
