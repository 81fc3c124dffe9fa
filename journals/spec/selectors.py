"""Gazette's label selectors: their text, their wire form, and the clauses that both come down to."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from journals.spec.errors import SpecError, show
from journals.spec.journal_pb2 import LabelSelector, LabelSet
from journals.spec.labels import Labels
from journals.spec.names import LABEL_NAME, LABEL_VALUE

MAX_SELECTOR_LENGTH = 1_000_000
MAX_SELECTOR_VALUES = 10_000
# Each label and each prefix is a condition of its own in SQL, and SQLite nests at most 1,000 of those.
MAX_SELECTOR_CLAUSES = 100
MAX_SELECTOR_PREFIXES = 500


class SelectorError(SpecError):
    """`position` is the index in the text at which the fault starts, counted from 0."""

    def __init__(self, problem: str, position: int = 0) -> None:
        super().__init__(problem, field="selector")
        self.position = position


class Term(NamedTuple):
    """One value that a selector gives for a label. An empty value stands for any."""

    name: str
    value: str
    prefix: bool


@dataclass(frozen=True, slots=True)
class Clause:
    """Met by a journal that has an accepted value of the label `name`, or with `exclude`, that has none."""

    name: str
    exclude: bool
    any_value: bool
    values: frozenset[str]
    prefixes: tuple[str, ...]

    def accepts(self, value: str) -> bool:
        return self.any_value or value in self.values or value.startswith(self.prefixes)

    def matches(self, name: str, labels: Labels) -> bool:
        if self.name == "name":
            return self.accepts(name) != self.exclude
        for label, value in labels:
            if label == self.name and self.accepts(value):
                return not self.exclude
        return self.exclude


@dataclass(frozen=True)
class Selector:
    """Sorted, valid terms. Get one from parse_selector or from_proto."""

    include: tuple[Term, ...] = ()
    exclude: tuple[Term, ...] = ()

    @classmethod
    def from_proto(cls, message: LabelSelector) -> "Selector":
        _check_count(len(message.include.labels) + len(message.exclude.labels), MAX_SELECTOR_VALUES, "values")
        include = _terms_of(message.include, "selector.include")
        return _within_limits(cls(include, _terms_of(message.exclude, "selector.exclude")))

    def to_proto(self) -> LabelSelector:
        message = LabelSelector()
        for label_set, terms in ((message.include, self.include), (message.exclude, self.exclude)):
            label_set.SetInParent()
            for term in terms:
                label_set.labels.add(name=term.name, value=term.value, prefix=term.prefix)
        return message

    @cached_property
    def clauses(self) -> tuple[Clause, ...]:
        """A journal is selected if it meets every one."""
        return (*_clauses(self.include, exclude=False), *_clauses(self.exclude, exclude=True))

    def matches(self, name: str, labels: Labels) -> bool:
        return all(clause.matches(name, labels) for clause in self.clauses)

    @property
    def is_wildcard(self) -> bool:
        """Empty, or with an empty value: as `tenant=$TENANT` is when the variable is unset."""
        return not self.clauses or any(clause.any_value for clause in self.clauses)

    @property
    def text(self) -> str:
        """The form to store: str(), except for `env= =x`, whose canonical `env==x` means `env=x`."""
        return self._format(before_equals=" ")

    def __str__(self) -> str:
        """Gazette's canonical text."""
        return self._format(before_equals="")

    def _format(self, before_equals: str) -> str:
        expressions = []
        for terms, bang, membership in ((self.include, "", "in"), (self.exclude, "!", "notin")):
            pairs = sorted((term.name + ":prefix" * term.prefix, term.value) for term in terms)
            for name, group in groupby(pairs, key=lambda pair: pair[0]):
                first, *others = (value for _, value in group)
                if others:
                    expressions.append(f"{name} {membership} ({first},{','.join(others)})")
                elif first:
                    expressions.append(f"{name}{bang}={before_equals * first.startswith('=')}{first}")
                else:
                    expressions.append(bang + name)
        return ",".join(expressions)


EVERYTHING = Selector()

_SPACE = re.compile(r"\s*")
_NAME = re.compile(rf"({LABEL_NAME.character}{{2,}})(:prefix)?")
_OPERATOR = re.compile(r"\s*+(?P<compare>!=|==?)|\s++(?P<negated>[Nn][Oo][Tt]\s*+)?[Ii][Nn]\s*+\(")
_VALUE = re.compile(rf"\s*({LABEL_VALUE.character}*)\s*")


def parse_selector(text: str) -> Selector:
    """Read text such as `env in (prod, qa), !legacy, name:prefix=shop/`."""
    _check_count(len(text), MAX_SELECTOR_LENGTH, "characters")
    return _within_limits(_Parser(text).parse())


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        # Each term, with where it was written.
        self.include: dict[Term, int] = {}
        self.exclude: dict[Term, int] = {}
        self.count = 0

    def parse(self) -> Selector:
        while not self._at_end():
            hint = self._expression()
            if not self._at_end() and not self._take(","):
                raise self._unexpected(hint)
        return Selector(self._checked(self.include), self._checked(self.exclude))

    def _expression(self) -> str:
        """Read one expression, and return what could have followed it."""
        start = self.position
        absent = self._take("!")
        self._match(_SPACE)
        label = self._match(_NAME)
        if not label:
            raise self._unexpected("a label name of 2 or more letters, digits or - _ + / .")
        operator = None if absent else self._match(_OPERATOR)
        if not operator:
            self._add(absent, label, "", start)
            return "a comma" if absent else "=, !=, in (…), notin (…) or a comma"
        if operator["compare"]:
            self._add(operator["compare"] == "!=", label, self._value(), start)
            return "a comma (a value holds only letters, digits and - _ + / . = %)"
        if self.text.startswith(")", self.position):
            raise self._unexpected("at least one value")
        while not self._take(")"):
            start = self.position
            self._add(bool(operator["negated"]), label, self._value(), start)
            if not self._take(",") and not self.text.startswith(")", self.position):
                raise self._unexpected("a comma or ) (a value holds only letters, digits and - _ + / . = %)")
        return "a comma"

    def _add(self, exclude: bool, label: re.Match[str], value: str, position: int) -> None:
        self.count += 1
        _check_count(self.count, MAX_SELECTOR_VALUES, "values")
        (self.exclude if exclude else self.include)[Term(label[1], value, bool(label[2]))] = position

    def _checked(self, positions: dict[Term, int]) -> tuple[Term, ...]:
        terms = tuple(sorted(positions))
        for previous, term in zip((None, *terms), terms, strict=False):
            try:
                _check_term(term, previous)
            except SpecError as error:
                raise self._error(error.problem, positions[term]) from None
        return terms

    def _value(self) -> str:
        value = self._match(_VALUE)
        return value[1] if value else ""

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def _take(self, symbol: str) -> bool:
        found = self.text.startswith(symbol, self.position)
        self.position += found
        return found

    def _at_end(self) -> bool:
        self._match(_SPACE)
        return self.position == len(self.text)

    def _unexpected(self, expected: str) -> SelectorError:
        rest = self.text[self.position :]
        return self._error(
            f"found {show(rest, 20) if rest else 'the end'}; expected {expected}", self.position
        )

    def _error(self, problem: str, position: int) -> SelectorError:
        return SelectorError(f"at character {position + 1} of {show(self.text)}: {problem}", position)


def _terms_of(label_set: LabelSet, field: str) -> tuple[Term, ...]:
    terms = tuple([Term(label.name, label.value, label.prefix) for label in label_set.labels])
    for index, term in enumerate(terms):
        try:
            _check_term(term, terms[index - 1] if index else None)
        except SpecError as error:
            raise error.locate(field=f"{field}.labels[{index}]") from None
    return terms


def _check_term(term: Term, previous: Term | None) -> None:
    name, value, _ = term
    LABEL_NAME.check(name)
    LABEL_VALUE.check(value)
    if name == "prefix" and not value.endswith("/"):
        raise SpecError(f"the prefix {show(value)} must end in /; name:prefix= matches any start of a name")
    if previous is None:
        return
    if previous[:2] == (name, value):
        raise SpecError(f"{name} has the value {show(value)} twice; expected it once, exact or as a prefix")
    if previous[:2] > (name, value):
        raise SpecError(f"{name}={show(value)} is out of order; expected labels sorted by name, then value")
    if previous[:2] == (name, ""):
        raise SpecError(
            f"{name} has both {show(value)} and an empty value, which means any; expected just one"
        )


def _clauses(terms: Iterable[Term], exclude: bool) -> Iterator[Clause]:
    folded = sorted({Term("name", term.value, True) if term.name == "prefix" else term for term in terms})
    for name, run in groupby(folded, key=lambda term: term.name):
        group = list(run)
        if not group[0].value:
            yield Clause(name, exclude, True, frozenset(), ())
        else:
            values = frozenset(term.value for term in group if not term.prefix)
            yield Clause(name, exclude, False, values, tuple(term.value for term in group if term.prefix))


def _within_limits(selector: Selector) -> Selector:
    _check_count(len(selector.clauses), MAX_SELECTOR_CLAUSES, "labels")
    _check_count(sum(len(clause.prefixes) for clause in selector.clauses), MAX_SELECTOR_PREFIXES, "prefixes")
    return selector


def _check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise SelectorError(f"has too many {things}; expected at most {limit:,}")
