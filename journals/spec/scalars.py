"""A YAML or JSON scalar, read as the type that a field calls for, with the meaning that gazctl gives it."""

import re
from collections.abc import Mapping
from functools import lru_cache

from journals.spec.errors import SpecError, show
from journals.spec.yaml_loader import Bare
from lifecycle.durations import format_duration, parse_compact_duration

_DECIMAL = re.compile(r"-?[1-9][0-9]{0,30}|0")
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_BASED = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?")
_BOOLEANS = {
    spelling: meaning
    for meaning, words in ((True, ("y", "yes", "true", "on")), (False, ("n", "no", "false", "off")))
    for word in words
    for spelling in (word, word.title(), word.upper())
}
# A long file repeats a few durations.
_parse_duration = lru_cache(maxsize=256)(parse_compact_duration)


def read_text(value: object) -> str:
    if isinstance(value, str):
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            raise SpecError(f"{show(value)} is not valid Unicode; expected text")
        return str(value)
    if value is None:
        return ""
    raise unexpected(value, "text in quotes")


def read_boolean(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value in _BOOLEANS:
        return _BOOLEANS[value]
    raise unexpected(value, "true or false")


def read_integer(value: object, bits: int = 64) -> int:
    number = _number(value)
    if number is None:
        raise unexpected(value, "a whole number, with no unit")
    if not -(2 ** (bits - 1)) <= number < 2 ** (bits - 1):
        raise unexpected(value, f"a number that fits {bits} bits")
    return int(number)


def read_duration(value: object) -> int:
    """An unquoted number in a tree counts nanoseconds, as for gazctl. Any other surely lacks its unit."""
    if (isinstance(value, Bare) and _number(value) is not None) or (type(value) is int and value == 0):
        return read_integer(value)
    if not isinstance(value, str):
        raise unexpected(value, "a duration with its unit, such as 90s, 1h30m or 7d")
    try:
        return _parse_duration(value)
    except ValueError as error:
        raise SpecError(str(error)) from None


def refuse_negative(nanos: int, field: str | None = None) -> int:
    if nanos < 0:
        raise SpecError(f"{format_duration(nanos)} is negative; expected 0s (not set) or more", field=field)
    return nanos


def read_choice(value: object, choices: Mapping[str, int], *, by_number: bool) -> int:
    if isinstance(value, str) and value in choices:
        return choices[value]
    number = _number(value) if by_number else None
    if number is not None and -1 < number < 2**31:
        return int(number)
    raise unexpected(value, f"one of {', '.join(name for name in choices if name != 'INVALID')}")


def unexpected(value: object, expected: str) -> SpecError:
    return SpecError(f"{show(value)} is not allowed; expected {expected}")


def _number(value: object) -> int | float | None:
    """Unquoted text may be any YAML 1.1 number: 1_000, 0x1F, 010 (octal), 1e6. Quoted text must be plain."""
    if not isinstance(value, str):
        return value if isinstance(value, int | float) and not isinstance(value, bool) else None
    if _DECIMAL.fullmatch(value):
        return int(value)
    if not isinstance(value, Bare):
        return None
    digits = value.replace("_", "")
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _BASED.fullmatch(digits):
        return int(digits, 0)
    return float(digits) if _FLOAT.fullmatch(digits) else None
