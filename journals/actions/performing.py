"""Carries out an order on a batch of journals, now or by arming their timers."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import cast

from journals.actions import deletion, erasing, pruning, timers
from journals.actions.inputs import time_text
from journals.actions.orders import Order
from journals.actions.outcomes import Effect, effects_of
from journals.actions.pins import Pins, pinned
from journals.actions.rules import check_later, rule_for
from journals.catalog.planning import stored_journals
from journals.catalog.steps import Plan, Verdict
from journals.catalog.writing import preview, write
from journals.errors import CatalogError, Conflict, Forbidden, Unavailable
from journals.models import DELETIONS, PURGE, REMOVE, UNDELETE, Action, Journal, Region, Result


def rehearse(region: Region, pins: Pins, order: Order) -> list[Effect]:
    """What `perform` would do now."""
    refused = _cannot_erase(region, pins, order)
    rest = [name for name in pins if name not in refused]
    plan = preview(
        region, rest, pinned(pins, _would_prune if order.action == Action.PRUNE else rule_for(order)), order
    )
    plan.problems |= refused
    if order.action in DELETIONS:
        deletion.join(region, order, plan)
    if order.action == Action.ERASE:
        gone = deletion.deleted_earlier(region, pins, rest)
        plan.verdicts |= dict.fromkeys(
            gone, Verdict(Result.DONE, "has been deleted, and would lose its fragments")
        )
    return effects_of(plan, states_of(region, pins))


def perform(region: Region, pins: Pins, order: Order) -> Plan:
    """Call it inside `exclusive`. Each journal's problem is in the plan, and stops no other."""
    refused = _cannot_erase(region, pins, order)
    rest = {name: pin for name, pin in pins.items() if name not in refused}
    result = _PERFORMERS.get(order.action, _change)(region, rest, order) if rest else Plan()
    result.problems |= refused
    return result


def _change(region: Region, pins: Pins, order: Order) -> Plan:
    return write(region, list(pins), pinned(pins, rule_for(order)), order, partial=True)


def _undelete(region: Region, pins: Pins, order: Order) -> Plan:
    """A writer that knocks during the grace resumes the journal, which is a conflict that need not wait."""
    result = _change(region, pins, order)
    if moved := [name for name, problem in result.problems.items() if isinstance(problem, Conflict)]:
        again = _change(region, {name: pins[name] for name in moved}, order)
        result.steps += again.steps
        result.verdicts |= again.verdicts
        result.problems = {n: p for n, p in result.problems.items() if n not in moved} | again.problems
    return result


def _would_prune(journal: Journal) -> Verdict:
    return pruning.exemption(journal) or Verdict(
        Result.DONE, "would lose its fragments that are past the retention"
    )


def _cannot_erase(region: Region, pins: Pins, order: Order) -> dict[str, CatalogError]:
    return erasing.refusals(region, list(pins)) if order.action == Action.ERASE else {}


_PERFORMERS: dict[str, Callable[[Region, Pins, Order], Plan]] = {
    Action.DELETE: deletion.delete,
    Action.ERASE: deletion.delete,
    REMOVE: deletion.remove,
    UNDELETE: _undelete,
    Action.PRUNE: pruning.prune,
    PURGE: lambda region, pins, order: erasing.erase(region, pins, replace(order, action=Action.ERASE.value)),
}


def states_of(region: Region, pins: Pins) -> dict[str, str]:
    return dict(Journal.objects.named(region.pk, list(pins)).values_list("name", "state"))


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
    result.problems |= _cannot_erase(region, pins, order)
    for name in pins.keys() - result.problems.keys():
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
