"""Takes back what one operation, or one revision, did to a batch of journals."""

from dataclasses import replace

from django.db.models import QuerySet

from journals import clock
from journals.actions import timers
from journals.actions.orders import Order
from journals.actions.outcomes import Effect, among, effects_of, record
from journals.actions.performing import states_of
from journals.actions.pins import Pins
from journals.actions.rules import rule_for, undelete
from journals.catalog.history import trails, version_before
from journals.catalog.steps import Decide, Draft, Plan, Verdict, already, skipped
from journals.catalog.writing import preview, write
from journals.errors import Refused
from journals.models import (
    REMOVE,
    UNDELETE,
    Action,
    Change,
    Journal,
    JournalState,
    MatchState,
    Operation,
    Outcome,
    Policy,
    Result,
    Timer,
)
from journals.operations.trails import Target, began_deletion, is_untouched, standing, undos_in

# No spec from history can take these back: only its opposite lifts a protection, and a broker suspends.
_PAIRS = [(Action.FREEZE, Action.UNFREEZE), (Action.SUSPEND, Action.RESUME), (Action.HOLD, Action.RELEASE)]
OPPOSITES: dict[str, str] = {one: other for pair in _PAIRS for one, other in (pair, pair[::-1])}
TIMER_CANCELLED = "its timer is cancelled"


def rehearse(undo: Operation, pins: Pins) -> list[Effect]:
    states = states_of(undo.region, pins)
    waiting = {timer.journal for timer in _unfired(undo, pins)}
    names = [name for name in pins if name not in waiting]
    effects = effects_of(preview(undo.region, names, *_reversal(undo, names)), states)
    effects += [
        Effect(name, states.get(name, ""), states.get(name, ""), note=TIMER_CANCELLED) for name in waiting
    ]
    return sorted(effects, key=lambda effect: effect.journal)


def perform(undo: Operation, pins: Pins) -> Plan:
    unfired = _unfired(undo, pins)
    timers.revoke(undo.region, unfired, f"undone by {undo}")
    spared = {timer.journal for timer in unfired}
    # A timer that a worker has already taken reads this before it fires.
    record(undo.undoes_id, dict.fromkeys(spared, (Result.CANCELLED, f"undone by {undo}")), Result.SCHEDULED)
    record(undo.pk, dict.fromkeys(spared, (Result.DONE, TIMER_CANCELLED)), Result.WAITING)
    names = [name for name in pins if name not in spared]
    result = write(undo.region, names, *_reversal(undo, names), partial=True) if names else Plan()
    if left := list(result.verdicts):
        _drop_removals(undo, left)
    return result


def _drop_removals(undo: Operation, names: list[str]) -> None:
    """A delete that joined someone else's has a removal to take back, though no change in history."""
    region = undo.region
    removals = [
        timer
        for timer in timers.timers_of(region, names)
        if timer.action == REMOVE and undo.undoes_id and timer.operation_id == undo.undoes_id
    ]
    timers.revoke(region, removals, f"undone by {undo}")
    # This leaves a journal deleting while another removal stands.
    ends = [timers.Deadline(t.journal, t.arguments["create_revision"], clock.now()) for t in removals]
    timers.arm(region, replace(Order.of(undo), action=UNDELETE), ends)
    done = dict.fromkeys((timer.journal for timer in removals), (Result.DONE.value, TIMER_CANCELLED))
    record(undo.pk, done, Result.WAITING)


def _unfired(undo: Operation, pins: Pins) -> list[Timer]:
    if not (undo.undoes and (undo.undoes.due_at or undo.undoes.action == Action.ERASE)):
        return []
    return [
        timer
        for timer in timers.timers_of(undo.region, list(pins))
        if timer.operation_id == undo.undoes_id and timer.action != REMOVE
    ]


def _reversal(undo: Operation, names: list[str]) -> tuple[Decide, Order]:
    region, order, undone = undo.region, Order.of(undo), action_undone(undo)
    history = trails(Change.objects.filter(region=region, journal__any_of=names))
    target, undos = Target(undo.undoes_id, undo.undoes_revision), undos_in(history)
    opposite = None
    if action := OPPOSITES.get(undone):
        order = replace(order, action=action)
        opposite = rule_for(order)
    wanted_by = _asked_again(undo, undone, names) if undone in (Action.FREEZE, Action.HOLD) else {}

    def decide(name: str, stored: Journal | None) -> Draft | Verdict | None:
        trail = history.get(name, [])
        if not (own := [entry for entry in trail if target.includes(entry)]):
            return already("has no such change in its history")
        if any(entry.operation_id == undo.pk for entry in trail):  # its cluster's answer was lost
            return Verdict(Result.DONE, "")
        later = [entry for entry in trail if entry.revision > own[-1].revision]
        remaining = standing(
            [*own, *later], {pk: each for pk, each in undos.items() if pk != own[0].operation_id}
        )
        if remaining[: len(own)] != own:
            return already("has already been undone")
        if not is_untouched(own, remaining[len(own) :], stored):
            return skipped(f"has changed since, last at revision {trail[-1].revision}")
        if name in wanted_by:
            return skipped(f"also has its {undone} from {wanted_by[name]}")
        if stored and began_deletion(own[0], own[-1]):
            return undelete(stored)
        if stored and opposite:
            return opposite(stored)
        if undone == Action.ERASE:
            return skipped("is past its grace, and an erase cannot be undone")
        draft = version_before(trail, trail.index(own[0]), stored)
        if draft and stored and own[0].state_before == JournalState.PENDING != stored.state:
            if region.is_linked:
                raise Refused(f"journal {name} is in the cluster now, and cannot be pending again")
            draft.pending = True
        if draft and stored:  # it is untouched, so any freeze that going back lifts was this change's own
            draft.lifts_freeze = True
        return draft

    return decide, order


def _asked_again(undo: Operation, action: str, names: list[str]) -> dict[str, str]:
    """A later freeze or hold that found a journal so already is in no history, but relies on this one."""
    policies = Policy.objects.filter(region=undo.region, action=action, enabled=True)
    wanted = {
        name: f"policy {policy}"
        for policy in policies
        for name in policy.matches.filter(among("journal", names), state=MatchState.DONE).values_list(
            "journal", flat=True
        )
    }
    since = undo.undoes.started_at if undo.undoes else _revision_undone(undo).values("at")[:1]
    later = Operation.objects.filter(region=undo.region, action=action, started_at__gte=since)
    later = later.exclude(pk=undo.undoes_id or 0).exclude(undos__started_at__isnull=False)
    if not (ids := list(later.filter(counts__has_key=Result.UNCHANGED.value).values_list("pk", flat=True))):
        return wanted
    outcomes = Outcome.objects.filter(among("journal", names), operation__in=ids, result=Result.UNCHANGED)
    return wanted | {
        name: f"operation {pk}; undo that first" for name, pk in outcomes.values_list("journal", "operation")
    }


def action_undone(undo: Operation) -> str:
    if undo.undoes:
        return undo.undoes.action
    return _revision_undone(undo).values_list("action", flat=True).first() or ""


def _revision_undone(undo: Operation) -> QuerySet[Change]:
    return Change.objects.filter(region=undo.region, revision=undo.undoes_revision or 0)
