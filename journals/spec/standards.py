"""Holds a spec to many standards at once, at a cost that does not grow with their number.

Each condition of each standard is a bit. Each field of a spec clears the bits of the conditions that it
meets, and of the standards whose selector it fails. The bits that remain are broken. Journals share most of
their values, so what a value clears is remembered.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, reduce
from operator import and_
from typing import NamedTuple

from journals.spec.conditions import LABEL, Condition, Conditions, is_in_spec, parse_conditions
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.selectors import Clause, Selector, parse_selector

_REMEMBERED = 4096


class Requirement(NamedTuple):
    standard: str
    selector: Selector
    conditions: Conditions


@lru_cache(maxsize=1024)
def parse_requirement(standard: str, selector: str, conditions: str) -> Requirement:
    return Requirement(standard, parse_selector(selector), parse_conditions(conditions, "require"))


class Breach(NamedTuple):
    standard: str
    journal: str
    condition: Condition
    # What the journal has in the condition's field.
    found: str

    @property
    def key(self) -> tuple[str, str, str]:
        return self.standard, self.journal, str(self.condition)

    def __str__(self) -> str:
        return (
            f"standard {self.standard} requires {self.condition}, and {self.condition.field} is {self.found}"
        )

    def to_dict(self) -> dict[str, str]:
        return self._asdict() | {"condition": str(self.condition), "field": self.condition.field}


class Inspector:
    """Conditions on what is not in a spec, such as `idle`, are passed over."""

    def __init__(self, requirements: Sequence[Requirement]) -> None:
        self._bits: list[tuple[str, Condition]] = []
        # By label name, with `name` for the journal's own, as in a selector.
        self._clauses: dict[str, dict[Clause, int]] = defaultdict(lambda: defaultdict(int))
        # By label name, with nothing for the other fields.
        self._conditions: dict[str, dict[Condition, int]] = defaultdict(lambda: defaultdict(int))
        for standard, selector, conditions in requirements:
            for condition in conditions.each:
                if is_in_spec(condition.field):
                    self._add(standard, selector, condition)
        by_name = self._clauses["name"]
        self._names = frozenset(value for clause in by_name for value in clause.values)
        self._longest_prefix = max((len(each) for clause in by_name for each in clause.prefixes), default=0)
        self._labels = {*self._clauses, *self._conditions} - {"", "name"}
        self._by_settings: Callable[..., int] = lru_cache(_REMEMBERED)(self._left_by_settings)
        self._by_label: Callable[..., int] = lru_cache(_REMEMBERED)(self._left_by_label)
        self._by_absence: Callable[..., int] = lru_cache(_REMEMBERED)(self._left_by_absence)

    def __bool__(self) -> bool:
        return bool(self._bits)

    def breaches(self, spec: JournalSpec) -> Iterator[Breach]:
        return self._described(self._broken(spec), spec)

    def new_breaches(self, encoded_before: bytes | None, after: JournalSpec) -> list[Breach]:
        """The conditions that the journal fails now, and either met before or was not held to."""
        if not (broken := self._broken(after)):
            return []
        if encoded_before is not None:
            broken &= ~self._broken(JournalSpec.FromString(encoded_before))
        return list(self._described(broken, after))

    def _add(self, standard: str, selector: Selector, condition: Condition) -> None:
        bit = 1 << len(self._bits)
        self._bits.append((standard, condition))
        label = condition.field.removeprefix(LABEL) if condition.field.startswith(LABEL) else ""
        self._conditions[label][condition] |= bit
        for clause in selector.clauses:
            self._clauses[clause.name][clause] |= bit

    def _broken(self, spec: JournalSpec) -> int:
        fragment = spec.fragment.SerializeToString()
        bits = self._by_settings(spec.replication, spec.flags, spec.max_append_rate, fragment)
        if bits and self._labels:
            values: dict[str, tuple[str, ...]] = {}
            for label in spec.labels.labels[:]:
                if (name := label.name) in self._labels:
                    values[name] = (*values.get(name, ()), label.value)
            bits &= self._by_absence(*values)
            for pair in values.items():
                bits &= self._by_label(*pair)
        if bits and self._clauses["name"]:
            # All names that start alike, and that no selector gives in full, are selected alike.
            name = spec.name if spec.name in self._names else spec.name[: self._longest_prefix] + "\0"
            bits &= self._by_label("name", (name,))
        return bits

    def _left_by_settings(self, replication: int, flags: int, rate: int, fragment: bytes) -> int:
        spec = JournalSpec(replication=replication, flags=flags, max_append_rate=rate)
        spec.fragment.ParseFromString(fragment)
        met = sum(bits for condition, bits in self._conditions[""].items() if condition.matches(spec))
        return (1 << len(self._bits)) - 1 - met

    def _left_by_label(self, name: str, values: tuple[str, ...]) -> int:
        cleared = 0
        for condition, bits in self._conditions[name].items():
            if condition.accepts(values):
                cleared |= bits
        for clause, bits in self._clauses[name].items():
            if any(map(clause.accepts, values)) == clause.exclude:
                cleared |= bits
        return ~cleared

    def _left_by_absence(self, *present: str) -> int:
        return reduce(and_, (self._by_label(name, ()) for name in self._labels.difference(present)), -1)

    def _described(self, bits: int, spec: JournalSpec) -> Iterator[Breach]:
        while bits:
            standard, condition = self._bits[(bits & -bits).bit_length() - 1]
            yield Breach(standard, spec.name, condition, condition.found(spec))
            bits &= bits - 1
