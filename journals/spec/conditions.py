"""Conditions such as `replication<3, idle>30d`, and the order of a list: their text, and what meets them."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NamedTuple

from journals.spec.errors import SpecError, show
from journals.spec.journal_pb2 import CompressionCodec, JournalSpec
from journals.spec.names import LABEL_NAME
from journals.spec.scalars import read_integer, read_text, unexpected
from journals.spec.sizes import format_size, parse_size
from lifecycle.durations import MICROSECOND, SECOND, format_duration, parse_duration

MAX_CONDITIONS_LENGTH = 2_000
MAX_CONDITIONS = 50

LABEL = "labels."
UNSET = "unset"
STATES = ("pending", "deleting", "suspended", "frozen", "active")
USAGE_FIELDS = frozenset({"idle", "bytes", "fragments"})
COMPARISONS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Facts(NamedTuple):
    """What is known of a journal beyond its spec. None is unknown, and meets no condition."""

    state: str | None = None
    held: bool | None = None
    age: timedelta | None = None
    idle: timedelta | None = None
    bytes: int | None = None
    fragments: int | None = None


NO_FACTS = Facts()


class _Type(NamedTuple):
    read: Callable[[str], Any]
    write: Callable[[Any], str]
    is_ordered: bool = True


def _read_duration(text: str) -> int:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise SpecError(str(error)) from None


def _choice(choices: Mapping[str, Any]) -> _Type:
    by_name = {name.lower(): value for name, value in choices.items()}
    names = {value: name for name, value in choices.items()}

    def read(text: str) -> Any:
        if text.lower() not in by_name:
            raise unexpected(text, f"one of {', '.join(choices)}")
        return by_name[text.lower()]

    return _Type(read, lambda value: names.get(value, str(value)), is_ordered=False)


def _write_text(text: str) -> str:
    if re.fullmatch(r"[^\s,\"'<>=!][^\s,\"<>]*", text) and text.lower() != UNSET:
        return text
    return '"' + text.replace('"', '""') + '"'


_NUMBER = _Type(read_integer, str)
_SIZE = _Type(parse_size, lambda size: format_size(size).replace(" ", ""))
_DURATION = _Type(_read_duration, format_duration)
_TEXT = _Type(read_text, _write_text)
_TYPES = {
    "replication": _NUMBER,
    "fragment.length": _SIZE,
    "fragment.compression_codec": _choice(dict(CompressionCodec.items()[1:])),
    "fragment.stores": _TEXT,
    "fragment.refresh_interval": _DURATION,
    "fragment.retention": _DURATION,
    "fragment.flush_interval": _DURATION,
    "fragment.path_postfix_template": _TEXT,
    "flags": _choice(dict(JournalSpec.Flag.items())),
    "max_append_rate": _SIZE,
    "state": _choice({state: state for state in STATES}),
    "held": _choice({"true": True, "false": False}),
    "age": _DURATION,
    "idle": _DURATION,
    "bytes": _SIZE,
    "fragments": _NUMBER,
}
FIELDS = tuple(_TYPES)


def is_in_spec(field: str) -> bool:
    return field not in Facts._fields


def values_of(field: str, spec: JournalSpec, facts: Facts = NO_FACTS) -> tuple[Any, ...] | None:
    """None if unknown, and empty if unset. Labels and stores may be several. Durations are nanoseconds."""
    if not is_in_spec(field):
        fact = getattr(facts, field)
        if isinstance(fact, timedelta):
            return (fact // timedelta(microseconds=1) * MICROSECOND,)
        return None if fact is None else (fact,)
    if field.startswith(LABEL):
        name = field.removeprefix(LABEL)
        return tuple([label.value for label in spec.labels.labels[:] if label.name == name])
    value = getattr(spec.fragment if "." in field else spec, field.removeprefix("fragment."))
    if field == "fragment.stores":
        return tuple(value)
    if _TYPES[field] is _DURATION:
        value = value.seconds * SECOND + value.nanos
    return (value,) if value else ()


class Condition(NamedTuple):
    field: str
    operator: str
    # None stands for `unset`.
    value: Any

    def accepts(self, values: tuple[Any, ...] | None) -> bool:
        """One of several values is enough, and `!=` means that none is equal. Unset is in no order."""
        if values is None:
            return False
        if self.operator in ("=", "!="):
            return (not values if self.value is None else self.value in values) == (self.operator == "=")
        return any(COMPARISONS[self.operator](value, self.value) for value in values)

    def matches(self, spec: JournalSpec, facts: Facts = NO_FACTS) -> bool:
        return self.accepts(values_of(self.field, spec, facts))

    def found(self, spec: JournalSpec, facts: Facts = NO_FACTS) -> str:
        """What the journal has in this field, as a condition would write it."""
        if (values := values_of(self.field, spec, facts)) is None:
            return "unknown"
        return ", ".join(map(_type_of(self.field).write, values)) or UNSET

    def __str__(self) -> str:
        value = UNSET if self.value is None else _type_of(self.field).write(self.value)
        return f"{self.field}{self.operator}{value}"


@dataclass(frozen=True)
class Conditions:
    """A journal must meet every one. With none it is false, and everything matches."""

    each: tuple[Condition, ...] = ()

    def matches(self, spec: JournalSpec, facts: Facts = NO_FACTS) -> bool:
        return all(condition.matches(spec, facts) for condition in self.each)

    def unmet(self, spec: JournalSpec, facts: Facts = NO_FACTS) -> list[Condition]:
        return [condition for condition in self.each if not condition.matches(spec, facts)]

    @cached_property
    def fields(self) -> frozenset[str]:
        return frozenset(condition.field for condition in self.each)

    @property
    def needs_usage(self) -> bool:
        return bool(self.fields & USAGE_FIELDS)

    @property
    def text(self) -> str:
        """The form to store and show, which reads back the same."""
        return ", ".join(map(str, self.each))

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.each)


NO_CONDITIONS = Conditions()

_PIECE = re.compile(r'(?:"[^"]*+"?|[^,"]++)++')
_CONDITION = re.compile(r"([^\s<>=!]*+)\s*+(!=|<=|>=|==|=|<|>|)\s*+(.*)", re.DOTALL)
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
# A second operator means that a comma is missing. A store's URL may have `=` in it.
_PLAIN_TEXT = re.compile(r"[^\s\"'<>=!][^\s\"<>]*")


def parse_conditions(text: str, field: str = "where") -> Conditions:
    """`field` names the option in an error."""
    try:
        pieces = [piece.strip() for piece in _PIECE.findall(_within_limit(text)) if piece.strip()]
        if len(pieces) > MAX_CONDITIONS:
            raise SpecError(f"has too many conditions; expected at most {MAX_CONDITIONS}")
        conditions = Conditions(tuple(dict.fromkeys(map(_parse_condition, pieces))))
        _within_limit(conditions.text)
    except SpecError as error:
        raise error.locate(field=field) from None
    return conditions


def _within_limit(text: str) -> str:
    if len(text) > MAX_CONDITIONS_LENGTH:
        raise SpecError(f"is too long; expected at most {MAX_CONDITIONS_LENGTH:,} characters")
    return text


def _parse_condition(piece: str) -> Condition:
    field, sign, text = _CONDITION.findall(piece)[0]
    if not field:
        raise SpecError(f"{show(piece)} names no field; expected a condition such as replication<3")
    kind, sign = _type_of(field), sign.replace("==", "=")
    try:
        if not sign:
            raise SpecError(f"{show(piece)} has no operator; expected one of = != < <= > >= and a value")
        value = _read_value(field, text)
        if sign not in ("=", "!=") and (value is None or not kind.is_ordered):
            raise SpecError(f"{show(text)} is in no order; expected = or !=")
    except SpecError as error:
        raise SpecError(f"{field}: {error.problem}") from None
    # A spec cannot tell zero from unset.
    is_zero = not value and is_in_spec(field) and not field.startswith(LABEL)
    return Condition(field, sign, None if is_zero and sign in ("=", "!=") else value)


def _read_value(field: str, text: str) -> Any:
    kind = _type_of(field)
    if not text:
        raise SpecError(f"has no value; expected one, or {UNSET}")
    if "\0" in text:
        raise unexpected(text, "text with no NUL in it")
    if text.lower() == UNSET:
        if not is_in_spec(field):
            raise SpecError(
                f"is never {UNSET}" + ", and unknown usage meets no condition" * (field in USAGE_FIELDS)
            )
        return None
    if quoted := _QUOTED.fullmatch(text):
        return kind.read(quoted[1].replace('""', '"'))
    if kind is _TEXT and not _PLAIN_TEXT.fullmatch(text):
        raise unexpected(text, "one word, or text in double quotes, and a comma before the next condition")
    return kind.read(text)


def _type_of(field: str, others: tuple[str, ...] = ()) -> _Type:
    if field.startswith(LABEL):
        LABEL_NAME.check(field.removeprefix(LABEL))
        return _TEXT
    if field not in _TYPES:
        known = (*others, *FIELDS)
        near = [name for name in known if name == f"fragment.{field}"] or get_close_matches(
            field[:40].lower(), known, 1
        )
        hint = f" (did you mean {near[0]}?)" if near else ""
        raise SpecError(f"{show(field)} is not a field{hint}; expected {', '.join(known)} or {LABEL}NAME")
    return _TYPES[field]


class Sort(NamedTuple):
    """Journals whose value is unset or unknown come last, either way."""

    field: str = "name"
    descending: bool = False

    def __str__(self) -> str:
        return "-" * self.descending + self.field


BY_NAME = Sort()


def parse_sort(text: str) -> Sort:
    """A field, with `-` before it for the greatest first. Nothing means by name."""
    text = text.strip() or "name"
    try:
        if (field := _within_limit(text).removeprefix("-")) != "name":
            _type_of(field, others=("name",))
    except SpecError as error:
        raise error.locate(field="sort") from None
    return Sort(field, text.startswith("-"))
