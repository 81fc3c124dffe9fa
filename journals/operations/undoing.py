"""Takes back what one operation, or one revision, did to a batch of journals."""

from dataclasses import replace

from journals import clock
from journals.actions import timers
from journals.actions.orders import Order
from journals.actions.outcomes import Effect, effects_of, record
from journals.actions.performing import states_of
from journals.actions.pins import Pins
from journals.actions.rules import rule_for, undelete
from journals.catalog.history import PastChange, trails, version_before
from journals.catalog.steps import Decide, Draft, Plan, Verdict, already, skipped
from journals.catalog.writing import preview, write
from journals.errors import Refused
from journals.models import REMOVE, UNDELETE, Action, Change, Journal, JournalState, Operation, Result, Timer

# No spec from history can take these back: holds and suspension outlast an ordinary write.
_OPPOSITES: dict[str, str] = {
    Action.SUSPEND: Action.RESUME,
    Action.RESUME: Action.SUSPEND,
    Action.HOLD: Action.RELEASE,
}
# After one of these, a hold or a deletion that looks the same is someone else's.
_REPLACED_AFTER: dict[str, str] = {Action.HOLD: Action.RELEASE, Action.DELETE: Action.DELETE}


def rehearse(undo: Operation, pins: Pins) -> list[Effect]:
    states = states_of(undo.region, pins)
    waiting = {timer.journal for timer in _unfired(undo, pins)}
    names = [name for name in pins if name not in waiting]
    effects = effects_of(preview(undo.region, names, *_reversal(undo, names)), states)
    effects += [Effect(name, states.get(name, ""), states.get(name, "")) for name in waiting]
    return sorted(effects, key=lambda effect: effect.journal)


def perform(undo: Operation, pins: Pins) -> Plan:
    unfired = _unfired(undo, pins)
    timers.drop(unfired, f"undone by {undo}")
    spared = {timer.journal for timer in unfired}
    # A timer that a worker has already taken reads this before it fires.
    record(undo.undoes_id, dict.fromkeys(spared, (Result.CANCELLED, f"undone by {undo}")), Result.SCHEDULED)
    record(undo.pk, dict.fromkeys(spared, (Result.DONE, "its timer is cancelled")), Result.WAITING)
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
    timers.revoke(region, removals, "")
    # This leaves a journal deleting while another removal stands.
    ends = [timers.Deadline(t.journal, t.arguments["create_revision"], clock.now()) for t in removals]
    timers.arm(region, replace(Order.of(undo), action=UNDELETE), ends)
    done = dict.fromkeys((timer.journal for timer in removals), (Result.DONE.value, "its timer is cancelled"))
    record(undo.pk, done, Result.WAITING)


def _unfired(undo: Operation, pins: Pins) -> list[Timer]:
    if not (undo.undoes and undo.undoes.due_at):
        return []
    return [
        timer
        for timer in timers.timers_of(undo.region, list(pins))
        if timer.operation_id == undo.undoes_id and timer.action != REMOVE
    ]


def _reversal(undo: Operation, names: list[str]) -> tuple[Decide, Order]:
    region, order = undo.region, Order.of(undo)
    history = trails(Change.objects.filter(region=region, journal__any_of=names))
    opposite = None
    if action := _OPPOSITES.get(_action_undone(undo)):
        order = replace(order, action=action)
        opposite = rule_for(order, region, names)

    def is_undone(entry: PastChange) -> bool:
        return (
            entry.operation_id == undo.undoes_id if undo.undoes_id else entry.revision == undo.undoes_revision
        )

    def decide(name: str, stored: Journal | None) -> Draft | Verdict | None:
        trail = history.get(name, [])
        if not (own := [index for index, entry in enumerate(trail) if is_undone(entry)]):
            return already("has no such change in its history")
        first, last = trail[own[0]], trail[own[-1]]
        replaced = any(entry.action == _REPLACED_AFTER.get(first.action) for entry in trail[own[-1] + 1 :])
        same_journal = bool(stored and stored.create_revision == last.create_revision and not replaced)
        if (
            stored
            and same_journal
            and stored.state == last.state_after == JournalState.DELETING != first.state_before
        ):
            return undelete(stored)
        if stored:
            untouched = same_journal and (stored.encoded_spec, stored.state) == (
                last.encoded_after,
                last.state_after,
            )
        else:
            untouched = last is trail[-1] and not last.state_after
        if not untouched:
            return skipped(f"has changed since, last at revision {trail[-1].revision}")
        if stored and opposite:
            return opposite(stored)
        draft = version_before(trail, own[0], stored)
        if draft and stored and first.state_before == JournalState.PENDING != stored.state:
            if region.is_linked:
                raise Refused(f"journal {name} is in the cluster now, and cannot be pending again")
            draft.pending = True
        return draft

    return decide, order


def _action_undone(undo: Operation) -> str:
    if undo.undoes:
        return undo.undoes.action
    changes = Change.objects.filter(region=undo.region, revision=undo.undoes_revision or 0)
    return changes.values_list("action", flat=True).first() or ""
