"""What one policy has in store for one journal. Planning, firing and simulating all ask here."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from django.db.models import QuerySet

from journals import clock
from journals.access.authors import stand_in
from journals.actions.inputs import delay_text, parse_delay, parse_time
from journals.actions.orders import Order
from journals.actions.targets import sparing_recovery_logs
from journals.catalog.reads import select
from journals.content.usage import Unknown, Usage
from journals.content.use import DEFAULT_QUIET, Use, Why
from journals.models import Action, Journal, JournalState, MatchState, Policy, Region
from journals.policies.calendars import describe_calendar
from journals.policies.conditions import Window, conditions_of
from journals.policies.observing import Observations
from journals.spec.errors import SpecError
from journals.spec.labels import Labels
from journals.spec.selectors import Selector, parse_selector

LABEL = "label:"
WRITTEN = "written"
STARTS = ("matched", "created", "modified", WRITTEN)

# A journal that waits for a shard or for its usage is asked about less often the longer it has waited.
SOONEST_RECHECK = timedelta(seconds=10)
LATEST_RECHECK = timedelta(hours=1)


class Match(NamedTuple):
    """A PolicyMatch without the cost of a model instance."""

    create_revision: int
    generation: int
    state: str
    reason: str
    by: str
    matched_at: datetime
    counts_from: datetime | None = None
    due_at: datetime | None = None
    recheck_at: datetime | None = None
    at: datetime | None = None

    def is_due(self) -> bool:
        return self.due_at is not None and self.due_at <= clock.now()


@lru_cache(maxsize=1024)
def effective_selector(text: str) -> Selector:
    return sparing_recovery_logs(parse_selector(text))


def describe(policy: Policy) -> str:
    rule = f"policy {policy.name}: {policy.action} {delay_text(policy.after)} after {policy.since}"
    return f"{rule}, at {describe_calendar(policy)}" if policy.cron else rule


def quiet_period(policy: Policy) -> timedelta | None:
    """For how long a journal must not have been written. None if the policy does not mind its use."""
    if not policy.deletes or policy.even_if_used:
        return None
    if policy.quiet_for is not None:
        return policy.quiet_for
    return policy.after if policy.since == WRITTEN else DEFAULT_QUIET


class Planner:
    def __init__(self, policy: Policy, region: Region) -> None:
        self.policy, self.region = policy, region
        self.selector = effective_selector(policy.selector)
        self.conditions = conditions_of(policy.where)
        actor = stand_in(f"policy:{policy.name}", policy.scopes)
        self.order = Order.of(policy, actor=actor, reason=describe(policy))
        self.quiet_for = quiet_period(policy) if region.is_linked else None
        self.needs_usage = self.conditions.needs_usage or policy.since == WRITTEN
        self._activates = policy.action == Action.ACTIVATE
        self._deletes = policy.deletes

    def journals(self) -> QuerySet[Journal]:
        """Those that `applies` is true of."""
        matching = select(self.region, self.selector, actor=self.order.actor)
        return (
            matching.filter(state=JournalState.PENDING)
            if self._activates
            else matching.exclude(state=JournalState.PENDING)
        )

    def applies(self, name: str, labels: Labels, state: str) -> bool:
        """By its selector and its limits. `match` goes on to its conditions."""
        return (
            self.selector.matches(name, labels)
            and (state == JournalState.PENDING) == self._activates
            and (not self.policy.scopes or self.order.actor.reaches(self.region, name, labels))
        )

    def match(
        self, journal: Journal, known: Match | None, matched_at: datetime, seen: Observations
    ) -> Match | None:
        """What to remember of a journal that the policy applies to, given what was remembered."""
        policy = self.policy
        if known and known.state == MatchState.CANCELLED:
            return known
        known = known if known and known.generation == policy.generation else None
        done = known if known and known.state == MatchState.DONE else None
        if done and self._deletes and (journal.state != JournalState.DELETING or journal.is_held):
            done = None
        in_grace = bool(done and self._deletes)
        if not self.conditions.accept(journal, in_grace=in_grace):
            return None

        new = Match(journal.create_revision, policy.generation, MatchState.ARMED.value, "", "", matched_at)
        usage = seen.usage.get(journal.name) if self.needs_usage else None
        if isinstance(usage, Unknown):
            unknown = Use(Why.UNKNOWN, f"its usage is unknown: {usage.reason}")
            return done or _waiting(known or new, known, unknown, seen)
        if not self.conditions.accept_usage(journal, usage):
            return None
        if self.conditions.needs_usage and known and known.state == MatchState.WAITING and not known.due_at:
            new = new._replace(matched_at=clock.now())  # until now it was not known to match

        window = self.conditions.window(journal, usage)
        if start := self._start(journal, new.matched_at, window, usage):
            new = new._replace(counts_from=start, due_at=max(start + policy.after, window.opens or start))
        if window.closes and not in_grace and window.closes <= max(clock.now(), new.due_at or window.closes):
            return None
        if done and self._is_still_done(done, new, window):
            return done
        return self._outstanding(journal, new, known, seen)

    def matches_yet(self, journal: Journal, seen: Observations) -> bool:
        """Whether a journal that has a match is known to meet the conditions on time and usage by now."""
        usage = seen.usage.get(journal.name) if self.conditions.needs_usage else None
        if isinstance(usage, Unknown):
            return False
        opens = self.conditions.window(journal, usage).opens
        return not opens or opens <= clock.now()

    def _is_still_done(self, done: Match, new: Match, window: Window) -> bool:
        if self._deletes:  # a deletion in its grace is called off if its deadline moves to the future
            return new.due_at == done.due_at or new.is_due()
        if window.opens and done.due_at and window.opens > done.due_at:  # it has been written since
            return False
        return (done.matched_at, done.counts_from) == (new.matched_at, new.counts_from)

    def _outstanding(self, journal: Journal, new: Match, known: Match | None, seen: Observations) -> Match:
        if not new.due_at or (self._deletes and journal.is_held):
            return new._replace(state=MatchState.BLOCKED.value)
        use = None if self.quiet_for is None else seen.uses(self.quiet_for).get(journal.name)
        # A quiet period that ends before a deadline to come is no obstacle.
        if use and not (use.quiet_at and use.quiet_at <= new.due_at):
            return _waiting(new, known, use, seen)
        if known and known.due_at == new.due_at:
            is_paused = known.state == MatchState.PAUSED and self.policy.paused_reason
            if is_paused or known.state == MatchState.REFUSED:
                return known
        return new

    def _start(
        self, journal: Journal, matched_at: datetime, window: Window, usage: Usage | None
    ) -> datetime | None:
        match self.policy.since:
            case "matched":
                return max(matched_at, window.opens or matched_at)
            case "created":
                return journal.created_at
            case "modified":
                return journal.modified_at
            case "written":
                return usage.idle_since if usage else None
        label = self.policy.since.removeprefix(LABEL)
        times = [_label_time(value, journal) for name, value in journal.labels if name == label]
        return max(filter(None, times)) if times and all(times) else None


def _waiting(match: Match, known: Match | None, use: Use, seen: Observations) -> Match:
    now = clock.now()
    before = known if known and known.state == MatchState.WAITING and known.due_at == match.due_at else None
    began = before.at if before and before.at else now
    if use.quiet_at:
        recheck_at = use.quiet_at
    elif seen.are_fresh:
        recheck_at = now + min(max(now - began, SOONEST_RECHECK), LATEST_RECHECK)
    else:
        recheck_at = before.recheck_at if before and before.recheck_at else now
    recheck_at = max(recheck_at, match.due_at or recheck_at)
    return match._replace(state=MatchState.WAITING.value, reason=use.reason, recheck_at=recheck_at, at=began)


def _label_time(value: str, journal: Journal) -> datetime | None:
    """A duration counts from the journal's creation. A bare 0 is left alone, since it often means never."""
    with suppress(SpecError):
        if value[-1:].isalpha() and (lifetime := parse_delay(value, "")) is not None:
            return journal.created_at + lifetime
    with suppress(SpecError):
        return parse_time(value)
    return None
