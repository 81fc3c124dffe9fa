"""What one policy has in store for one journal. Planning, firing and simulating all ask here."""

from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db.models import QuerySet

from journals import clock
from journals.access.authors import stand_in
from journals.actions.inputs import delay_text, parse_delay, parse_time
from journals.actions.orders import Order
from journals.catalog.reads import select
from journals.models import Action, Journal, JournalState, MatchState, Policy, Region
from journals.spec.errors import SpecError
from journals.spec.labels import CONTENT_TYPE, RECOVERY_LOG, Labels
from journals.spec.selectors import Selector, Term, parse_selector

LABEL = "label:"
STARTS = ("matched", "created", "modified")


class Match(NamedTuple):
    """A PolicyMatch without the cost of a model instance."""

    create_revision: int
    generation: int
    state: str
    matched_at: datetime
    counts_from: datetime | None
    due_at: datetime | None


@lru_cache(maxsize=1024)
def effective_selector(text: str) -> Selector:
    """A recovery log is its consumer's whole state, so a policy must name that content type to reach one."""
    selector, recovery_logs = parse_selector(text), Term(CONTENT_TYPE, RECOVERY_LOG, False)
    if recovery_logs in selector.include:
        return selector
    return Selector(selector.include, tuple(sorted({*selector.exclude, recovery_logs})))


def describe(policy: Policy) -> str:
    return f"policy {policy.name}: {policy.action} {delay_text(policy.after)} after {policy.since}"


class Planner:
    def __init__(self, policy: Policy, region: Region) -> None:
        self.policy, self.region = policy, region
        self.selector = effective_selector(policy.selector)
        actor = stand_in(f"policy:{policy.name}", policy.scopes)
        self.order = Order.of(policy, actor=actor, reason=describe(policy))
        self._activates = policy.action == Action.ACTIVATE
        self._deletes = policy.action == Action.DELETE

    def journals(self) -> QuerySet[Journal]:
        """Those that `applies` is true of."""
        matching = select(self.region, self.selector, actor=self.order.actor)
        return (
            matching.filter(state=JournalState.PENDING)
            if self._activates
            else matching.exclude(state=JournalState.PENDING)
        )

    def applies(self, name: str, labels: Labels, state: str) -> bool:
        return (
            self.selector.matches(name, labels)
            and (state == JournalState.PENDING) == self._activates
            and (not self.policy.scopes or self.order.actor.reaches(self.region, name, labels))
        )

    def match(self, journal: Journal, known: Match | None, matched_at: datetime) -> Match:
        """What to remember of a journal that the policy applies to, given what was remembered."""
        policy = self.policy
        if known and known.state == MatchState.CANCELLED:
            return known
        start = self._start(journal, matched_at)
        due_at = start + policy.after if start else None
        if known and self._is_done(journal, known, matched_at, start, due_at):
            return known
        state = MatchState.ARMED if due_at and not (self._deletes and journal.is_held) else MatchState.BLOCKED
        return Match(journal.create_revision, policy.generation, state.value, matched_at, start, due_at)

    def _is_done(
        self,
        journal: Journal,
        known: Match,
        matched_at: datetime,
        start: datetime | None,
        due_at: datetime | None,
    ) -> bool:
        if known.state != MatchState.DONE or known.generation != self.policy.generation:
            return False
        if self._deletes:  # a deletion in its grace is called off if its deadline moves to the future
            in_force = due_at is not None and (due_at == known.due_at or due_at <= clock.now())
            return in_force and journal.state == JournalState.DELETING and not journal.is_held
        return (known.matched_at, known.counts_from) == (matched_at, start)

    def _start(self, journal: Journal, matched_at: datetime) -> datetime | None:
        match self.policy.since:
            case "matched":
                return matched_at
            case "created":
                return journal.created_at
            case "modified":
                return journal.modified_at
        label = self.policy.since.removeprefix(LABEL)
        times = [_label_time(value, journal) for name, value in journal.labels if name == label]
        return max(filter(None, times)) if times and all(times) else None


def _label_time(value: str, journal: Journal) -> datetime | None:
    """A duration counts from the journal's creation. A bare 0 is left alone, since it often means never."""
    with suppress(SpecError):
        if value[-1:].isalpha() and (lifetime := parse_delay(value, "")) is not None:
            return journal.created_at + lifetime
    with suppress(SpecError):
        return parse_time(value)
    return None
