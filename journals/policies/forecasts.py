"""What a policy would do, day by day, if it were enabled and no journal changed. It writes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from journals import clock
from journals.access.actors import Actor
from journals.access.authors import covers
from journals.actions.outcomes import Effect
from journals.actions.performing import rehearse
from journals.actions.pins import Pin
from journals.catalog.browsing import Search, field_hint
from journals.catalog.planning import CHUNK
from journals.errors import Forbidden
from journals.models import Journal, MatchState, Policy
from journals.policies.calendars import acts_at
from journals.policies.deadlines import Match, Planner
from journals.policies.matching import known_matches
from journals.policies.observing import Observations
from journals.spec.errors import SpecError, show

MAX_DAYS = 3660
SAMPLE = 10


@dataclass
class Day:
    date: date
    count: int = 0
    sample: list[str] = field(default_factory=list)


@dataclass
class Forecast:
    # Every day from today on, in UTC. What is overdue falls on today.
    days: list[Day]
    # Not counting those that will match only as they age or stay idle, which the days do include.
    matched: int = 0
    due_now: int = 0
    # Held, exempt, refused, or with no time in the label.
    blocked: int = 0
    # In use, or of unknown usage.
    waiting: int = 0
    # Due after the last day.
    later: int = 0
    pauses_on: date | None = None
    sample: list[Effect] = field(default_factory=list)
    # Set if its selector seems to mean a field.
    hint: str = ""


def simulate(policy: Policy, days: int = 30, *, actor: Actor) -> Forecast:
    if not covers(actor, policy.region, policy.scopes):
        raise Forbidden(f"this policy reaches journals that {actor.name} does not")
    if not 1 <= days <= MAX_DAYS:
        raise SpecError(f"{show(days)} is not allowed; expected 1 to {MAX_DAYS}", field="days")
    planner, now = Planner(policy, policy.region), clock.now()
    forecast = Forecast([Day(now.date() + timedelta(offset)) for offset in range(days + 1)])
    times, pins = [], dict[str, Pin]()
    for journal, match, matches_yet in _matches(planner, now):
        forecast.matched += matches_yet
        if match.state not in (MatchState.ARMED, MatchState.PAUSED) or not match.due_at:
            forecast.waiting += match.state == MatchState.WAITING
            forecast.blocked += match.state not in (MatchState.DONE, MatchState.WAITING)
            continue
        if matches_yet and len(pins) < SAMPLE:
            pins[journal.name] = Pin(journal.create_revision)
        due_at = acts_at(policy, now if match.state == MatchState.PAUSED else max(match.due_at, now))
        forecast.due_now += due_at <= now
        due_at = max(due_at, now)
        if (offset := (due_at.date() - now.date()).days) > days:
            forecast.later += 1
            continue
        times.append(due_at)
        day = forecast.days[offset]
        day.count += 1
        if len(day.sample) < SAMPLE:
            day.sample.append(journal.name)
    forecast.sample = rehearse(policy.region, pins, planner.order)
    forecast.hint = field_hint(Search(policy.region, actor, planner.selector))
    if policy.deletes:
        forecast.pauses_on = _first_day_over(policy.cap, sorted(times))
    return forecast


def _matches(planner: Planner, now: datetime) -> Iterator[tuple[Journal, Match, bool]]:
    """With whether each meets the conditions on time by now."""
    policy_id, position = planner.policy.pk, ""
    while journals := list(planner.journals().filter(name__gt=position)[:CHUNK]):
        names = [journal.name for journal in journals]
        known = known_matches([policy_id], names) if policy_id else {}
        seen = Observations(planner.region, names)
        for journal in journals:
            old = known.get((policy_id, journal.name))
            if old and old.create_revision != journal.create_revision:
                old = None
            if match := planner.match(journal, old, old.matched_at if old else now, seen):
                yield journal, match, planner.matches_yet(journal, seen)
        position = journals[-1].name


def _first_day_over(cap: int, times: list[datetime]) -> date | None:
    for earlier, moment in zip(times, times[cap:], strict=False):
        if moment - earlier <= timedelta(hours=1):
            return moment.date()
    return None
