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
from journals.catalog.planning import CHUNK
from journals.errors import Forbidden
from journals.models import Action, Journal, MatchState, Policy
from journals.policies.deadlines import Match, Planner
from journals.policies.matching import known_matches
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
    matched: int = 0
    due_now: int = 0
    # Held, cancelled by an operator, or with no time in the label.
    blocked: int = 0
    # Due after the last day.
    later: int = 0
    pauses_on: date | None = None
    sample: list[Effect] = field(default_factory=list)


def simulate(policy: Policy, days: int = 30, *, actor: Actor) -> Forecast:
    if not covers(actor, policy.region, policy.scopes):
        raise Forbidden(f"this policy reaches journals that {actor.name} does not")
    if not 1 <= days <= MAX_DAYS:
        raise SpecError(f"{show(days)} is not allowed; expected 1 to {MAX_DAYS}", field="days")
    planner, now = Planner(policy, policy.region), clock.now()
    forecast = Forecast([Day(now.date() + timedelta(offset)) for offset in range(days + 1)])
    times, pins = [], dict[str, Pin]()
    for journal, match in _matches(planner, now):
        forecast.matched += 1
        if match.state != MatchState.ARMED or not match.due_at:
            forecast.blocked += match.state != MatchState.DONE
            continue
        if len(pins) < SAMPLE:
            pins[journal.name] = Pin(journal.create_revision)
        forecast.due_now += match.due_at <= now
        due_at = max(match.due_at, now)
        if (offset := (due_at.date() - now.date()).days) > days:
            forecast.later += 1
            continue
        times.append(due_at)
        day = forecast.days[offset]
        day.count += 1
        if len(day.sample) < SAMPLE:
            day.sample.append(journal.name)
    forecast.sample = rehearse(policy.region, pins, planner.order)
    if policy.action == Action.DELETE:
        forecast.pauses_on = _first_day_over(policy.cap, sorted(times))
    return forecast


def _matches(planner: Planner, now: datetime) -> Iterator[tuple[Journal, Match]]:
    policy_id, position = planner.policy.pk, ""
    while journals := list(planner.journals().filter(name__gt=position)[:CHUNK]):
        known = known_matches([policy_id], [journal.name for journal in journals]) if policy_id else {}
        for journal in journals:
            old = known.get((policy_id, journal.name))
            if old and old.create_revision != journal.create_revision:
                old = None
            yield journal, planner.match(journal, old, old.matched_at if old else now)
        position = journals[-1].name


def _first_day_over(cap: int, times: list[datetime]) -> date | None:
    for earlier, moment in zip(times, times[cap:], strict=False):
        if moment - earlier <= timedelta(hours=1):
            return moment.date()
    return None
