"""What happens to one journal next, when, and because of what."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from journals import clock
from journals.access.actors import Actor
from journals.actions.timers import timers_of
from journals.catalog.reads import find_journal
from journals.control.pausing import is_paused
from journals.models import REMOVE, UNDELETE, Action, Journal, JournalState, MatchState, Policy, Region, Timer
from journals.policies.deadlines import LABEL, Planner, describe
from journals.policies.matching import known_matches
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
    planned = {t.policy_id: t for t in timers if t.policy_id and t.action not in (REMOVE, UNDELETE)}
    steps = [_from_timer(timer, journal) for timer in timers if timer not in planned.values()]
    steps += _from_policies(region, journal, planned)
    if journal.state == JournalState.DELETING and not any(
        step.action in (REMOVE, UNDELETE) for step in steps
    ):
        steps.append(Upcoming(REMOVE, None, "its deletion was interrupted", "delete it again, or cancel"))
    steps.sort(key=lambda step: step.due_at or datetime.max.replace(tzinfo=UTC))
    paused, first = is_paused(region), set()
    for index, step in enumerate(steps):
        if step.obstacle:
            continue
        if paused:
            steps[index] = replace(step, obstacle=f"lifecycle is paused in region {region}")
        elif step.policy_id and step.action != Action.UPDATE and step.action in first:
            steps[index] = replace(step, obstacle=f"an earlier {step.action} comes first")
        first.add(step.action)
    return steps


def _from_timer(timer: Timer, journal: Journal) -> Upcoming:
    because = timer.reason
    if not timer.policy_id:
        operation = f" in operation {timer.operation_id}" if timer.operation_id else ""
        verb = "deleted" if timer.action == REMOVE else "scheduled"
        because = f"{verb} by {timer.actor}{operation}" + (f": {timer.reason}" if timer.reason else "")
    held = timer.action in (Action.DELETE, REMOVE) and journal.is_held
    obstacle = _trouble(timer) or (_HELD if held else "")
    return Upcoming(timer.action, timer.due_at, because, obstacle, timer.policy_id, timer)


def _trouble(timer: Timer | None) -> str:
    if not (timer and timer.error):
        return ""
    return ("failed: " if timer.state == TimerState.FAILED else "waiting: ") + timer.error.partition("\n")[0]


def _from_policies(region: Region, journal: Journal, planned: dict[int, Timer]) -> Iterator[Upcoming]:
    policies, labels = list(Policy.objects.filter(region=region, enabled=True)), journal.labels
    known = known_matches((policy.pk for policy in policies), [journal.name])
    for policy in policies:
        planner, old = Planner(policy, region), known.get((policy.pk, journal.name))
        if not planner.applies(journal.name, labels, journal.state):
            continue
        if old and old.create_revision != journal.create_revision:
            old = None
        match, timer = (
            planner.match(journal, old, old.matched_at if old else clock.now()),
            planned.get(policy.pk),
        )
        if match.state == MatchState.DONE:
            continue
        if match.state == MatchState.CANCELLED:
            obstacle = "an operator cancelled it"
        elif not match.due_at:
            obstacle = f"its label {policy.since.removeprefix(LABEL)} holds no duration or date"
        elif match.state == MatchState.BLOCKED:
            obstacle = _HELD
        else:
            obstacle = "the policy is paused" if policy.paused_reason else _trouble(timer)
        yield Upcoming(policy.action, match.due_at, describe(policy), obstacle, policy.pk, timer)
