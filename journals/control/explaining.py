"""What happens to one journal next, when, and because of what."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from journals.access.actors import Actor
from journals.actions.inputs import time_text
from journals.actions.timers import timers_of
from journals.catalog.reads import find_journal
from journals.control.pausing import is_paused
from journals.models import (
    DELETIONS,
    PURGE,
    REMOVE,
    UNDELETE,
    Action,
    Journal,
    JournalState,
    MatchState,
    Policy,
    Region,
    Timer,
)
from journals.policies.calendars import acts_at
from journals.policies.deadlines import LABEL, Match, describe
from journals.policies.holding import holds_to_come
from journals.policies.matching import Planners, review
from lifecycle.models import State as TimerState

_HELD = "the journal is held"


@dataclass(frozen=True)
class Upcoming:
    action: str
    due_at: datetime | None
    because: str
    # Why it will not happen as things stand.
    obstacle: str = ""
    policy_id: int | None = None
    timer: Timer | None = None


def explain(region: Region, name: str, *, actor: Actor) -> list[Upcoming]:
    """Soonest first. Policies are asked directly, so a write shows here before a worker has followed it."""
    journal = find_journal(region, name, actor=actor)
    timers = timers_of(region, [name])
    planned = {t.policy_id: t for t in timers if t.policy_id and t.action not in (REMOVE, UNDELETE, PURGE)}
    steps = [_from_timer(timer, journal) for timer in timers if timer not in planned.values()]
    steps += _from_policies(region, journal, planned)
    if journal.state == JournalState.DELETING and not any(
        step.action in (REMOVE, UNDELETE) for step in steps
    ):
        steps.append(Upcoming(REMOVE, None, "its deletion was interrupted", "delete it again, or cancel"))
    steps.sort(key=lambda step: step.due_at or datetime.max.replace(tzinfo=UTC))
    paused, first = is_paused(region), set()
    deletions = [step for step in steps if step.action in (*DELETIONS, REMOVE)]
    hold = holds_to_come(region, [name]).get(name) if deletions else None
    for index, step in enumerate(steps):
        if step.obstacle:
            continue
        if paused:
            steps[index] = replace(step, obstacle=f"lifecycle is paused in region {region}")
        elif hold and step in deletions:
            steps[index] = replace(step, obstacle=hold)
        elif step.policy_id and step.action != Action.UPDATE and step.action in first:
            steps[index] = replace(step, obstacle=f"an earlier {step.action} comes first")
        first.add(step.action)
    return steps


def _from_timer(timer: Timer, journal: Journal) -> Upcoming:
    because = timer.reason
    if not timer.policy_id:
        operation = f" in operation {timer.operation_id}" if timer.operation_id else ""
        verb = "scheduled" if timer.action != REMOVE else "erased" if timer.erases else "deleted"
        because = f"{verb} by {timer.actor}{operation}" + (f": {timer.reason}" if timer.reason else "")
    held = timer.action in (*DELETIONS, REMOVE) and journal.is_held
    unstored = f"waiting: {journal.wait_reason}" if timer.action == REMOVE and journal.wait_reason else ""
    obstacle = _trouble(timer) or unstored or (_HELD if held else "")
    return Upcoming(timer.action, timer.due_at, because, obstacle, timer.policy_id, timer)


def _trouble(timer: Timer | None) -> str:
    if not (timer and timer.error):
        return ""
    return ("failed: " if timer.state == TimerState.FAILED else "waiting: ") + timer.error.partition("\n")[0]


def _from_policies(region: Region, journal: Journal, planned: dict[int, Timer]) -> Iterator[Upcoming]:
    planners = Planners.enabled(region)
    for (policy_id, _), match in sorted(
        review(planners, [journal.name], journals={journal.name: journal}).wanted.items()
    ):
        if match.state == MatchState.DONE:
            continue
        planner, timer = planners.by_id[policy_id], planned.get(policy_id)
        policy, due_at = planner.policy, match.due_at
        if match.state == MatchState.CANCELLED and not planner.applies(
            journal.name, journal.labels, journal.state
        ):
            continue
        obstacle = _obstacle(policy, match) or _trouble(timer)
        yield Upcoming(
            policy.action, due_at and acts_at(policy, due_at), describe(policy), obstacle, policy_id, timer
        )


def _obstacle(policy: Policy, match: Match) -> str:
    match match.state:
        case MatchState.CANCELLED:
            cancelled = f"exempt: {match.by or 'an operator'} cancelled it"
            when = f" at {time_text(match.at)}" if match.at else ""
            return cancelled + when + (f": {match.reason}" if match.reason else "")
        case MatchState.REFUSED | MatchState.WAITING:
            return f"{match.state}: {match.reason}"
        case MatchState.BLOCKED if not match.due_at:
            return f"its label {policy.since.removeprefix(LABEL)} has no duration or date"
        case MatchState.BLOCKED:
            return _HELD
    return f"the policy is paused: {policy.paused_reason}" if policy.paused_reason else ""
