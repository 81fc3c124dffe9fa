"""A policy's conditions. Those on time become moments, so that nothing has to poll for them."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from journals.actions.inputs import MAX_DELAY, delay_text
from journals.content.usage import Usage, facts_of
from journals.models import Journal
from journals.spec.conditions import USAGE_FIELDS, Condition, Conditions, Facts, is_in_spec, parse_conditions
from journals.spec.errors import SpecError, show
from journals.spec.journal_pb2 import JournalSpec
from lifecycle.durations import MICROSECOND

_ON_TIME = frozenset({"age", "idle"})
_CHANGED_BY_DELETING = frozenset({"state", "flags"})


class Window(NamedTuple):
    """When a journal meets the conditions on time, unless it is written. None is no bound."""

    opens: datetime | None = None
    closes: datetime | None = None


class PolicyConditions:
    def __init__(self, conditions: Conditions) -> None:
        def those(wanted: Callable[[str], bool]) -> Conditions:
            return Conditions(tuple(each for each in conditions.each if wanted(each.field)))

        self.needs_usage = conditions.needs_usage
        self._on_time = those(lambda field: field in _ON_TIME)
        self._on_size = those(lambda field: field in USAGE_FIELDS - _ON_TIME)
        self._on_row = those(lambda field: field not in USAGE_FIELDS | _ON_TIME)
        self._in_grace = those(lambda field: field in self._on_row.fields - _CHANGED_BY_DELETING)
        self._in_history = those(lambda field: is_in_spec(field) or field == "state")

    def accept(self, journal: Journal, *, in_grace: bool) -> bool:
        """Those that its row answers. The policy's own deletion must not make a journal stop matching."""
        conditions = self._in_grace if in_grace else self._on_row
        return not conditions or conditions.matches(journal.spec, facts_of(journal))

    def accept_change(self, spec: JournalSpec, state: str) -> bool:
        """Those that one side of a change in the history answers."""
        return self._in_history.matches(spec, Facts(state))

    def accept_usage(self, journal: Journal, usage: Usage | None) -> bool:
        return not self._on_size or self._on_size.matches(journal.spec, facts_of(journal, usage))

    def window(self, journal: Journal, usage: Usage | None) -> Window:
        opens, closes = list[datetime](), list[datetime]()
        for each in self._on_time.each:
            start = usage.idle_since if usage and each.field == "idle" else journal.created_at
            (opens if each.operator.startswith(">") else closes).append(start + _duration(each))
        return Window(max(opens, default=None), min(closes, default=None))


@lru_cache(maxsize=1024)
def conditions_of(text: str) -> PolicyConditions:
    return PolicyConditions(parse_conditions(text))


def read_where(text: str) -> str:
    """The form to store."""
    conditions = parse_conditions(text)
    if not conditions:  # as "$A,$B" gives when both are unset
        raise SpecError(f"{show(text)} has no condition; expected one such as age>30d")
    for each in conditions.each:
        if each.field in _ON_TIME and each.operator in ("=", "!="):
            raise SpecError(f"{each.field} is another at every moment; expected < or >, and not {each}")
        if each.field in _ON_TIME and not timedelta(0) <= _duration(each) <= MAX_DELAY:
            raise SpecError(f"{each} is out of range; expected 0s to {delay_text(MAX_DELAY)}")
    return conditions.text


def _duration(condition: Condition) -> timedelta:
    return timedelta(microseconds=condition.value // MICROSECOND)
