"""Durations as text: Go's form, and the wider one that people type. Values are integer nanoseconds."""

import re
from collections.abc import Mapping
from datetime import timedelta

MICROSECOND = 1_000
MILLISECOND = 1_000 * MICROSECOND
SECOND = 1_000 * MILLISECOND
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

# Go holds a duration in a signed 64-bit integer: about 292 years either way.
MIN_DURATION = -(2**63)
MAX_DURATION = 2**63 - 1
MAX_TEXT_LENGTH = 1_000

_GO_UNITS = {
    "ns": 1,
    "us": MICROSECOND,
    "\N{MICRO SIGN}s": MICROSECOND,
    "\N{GREEK SMALL LETTER MU}s": MICROSECOND,
    "ms": MILLISECOND,
    "s": SECOND,
    "m": MINUTE,
    "h": HOUR,
}
_COMPACT_UNITS = _GO_UNITS | {"d": DAY, "w": WEEK}
_WORDS = {"sec": SECOND, "second": SECOND, "min": MINUTE, "minute": MINUTE}
_WORDS |= {"hr": HOUR, "hour": HOUR, "day": DAY, "week": WEEK}
_TYPED_UNITS = _COMPACT_UNITS | _WORDS | {f"{word}s": size for word, size in _WORDS.items()}

_PART = re.compile(r"([0-9]*)(?:\.([0-9]*))?([^0-9.]*)")
_SPACE_BESIDE_UNIT = re.compile(r"(?<=[0-9])\s+(?=[^\W\d])|(?<=[^\W\d])\s+(?=[0-9])")
_CAPITALS = re.compile(r"[A-Za-z]{2,}|[SHDW]")  # A lone M could mean months.
_WITH_DAYS = "numbers with the units ms, s, m, h, d or w, such as 90s, 1h30m or 7d"


def parse_go_duration(text: str) -> int:
    """Accept exactly what Go's time.ParseDuration does."""
    return _parse(text, text, _GO_UNITS, "numbers with the units ns, us, ms, s, m or h, such as 10s or 1h30m")


def parse_compact_duration(text: str) -> int:
    """Go's form, with `d` for 24 hours and `w` for 7 days."""
    return _parse(text, text, _COMPACT_UNITS, _WITH_DAYS)


def parse_duration(text: str) -> int:
    """The compact form, and also spaces, capitals and words: `1h 30m`, `7D`, `2 weeks`."""
    compact = _SPACE_BESIDE_UNIT.sub("", text[:MAX_TEXT_LENGTH].strip())
    return _parse(text, _CAPITALS.sub(lambda unit: unit[0].lower(), compact), _TYPED_UNITS, _WITH_DAYS)


def parse_delay(text: str) -> timedelta:
    """A duration of zero or more, rounded up to a microsecond so that nothing happens early."""
    nanos = parse_duration(text)
    if nanos < 0:
        raise ValueError(f"{_quote(text)} is negative; expected a delay of 0s or more")
    return timedelta(microseconds=-(-nanos // MICROSECOND))


def format_go_duration(nanos: int) -> str:
    """As Go prints it: `720h0m0s`, `1.5s`, `250ms`."""
    if nanos < 0:
        return "-" + format_go_duration(-nanos)
    hours, rest = divmod(nanos, HOUR)
    minutes, rest = divmod(rest, MINUTE)
    if hours:
        return f"{hours}h{minutes}m{_decimal(rest, SECOND)}s"
    if minutes:
        return f"{minutes}m{_decimal(rest, SECOND)}s"
    for unit in ("s", "ms", "\N{MICRO SIGN}s", "ns"):
        if nanos >= _GO_UNITS[unit]:
            return _decimal(nanos, _GO_UNITS[unit]) + unit
    return "0s"


def format_duration(nanos: int) -> str:
    """The short form for people, `30d` or `1h30m`, which parse_duration reads back exactly."""
    if nanos < 0:
        return "-" + format_duration(-nanos)
    text = ""
    for unit in "dhm":
        count, nanos = divmod(nanos, _COMPACT_UNITS[unit])
        if count:
            text += f"{count}{unit}"
    return text + format_go_duration(nanos) if nanos or not text else text


def _parse(typed: str, text: str, units: Mapping[str, int], expected: str) -> int:
    if len(typed) > MAX_TEXT_LENGTH:
        raise ValueError(f"{_quote(typed)} is too long; expected at most {MAX_TEXT_LENGTH:,} characters")
    unsigned = text[1:] if text.startswith(("+", "-")) else text
    if unsigned == "0":
        return 0
    # findall ends with an empty match, which stays only when the text is empty, and is refused.
    parts = _PART.findall(unsigned)[: -1 if unsigned else None]
    total = 0
    for whole, fraction, unit in parts:
        if not (whole or fraction) or unit not in units:
            raise ValueError(f"{_quote(typed)} is not a duration; expected {expected}")
        total += int(whole or 0) * units[unit] + _fraction_of(units[unit], fraction)
    if text.startswith("-"):
        total = -total
    if not MIN_DURATION <= total <= MAX_DURATION:
        raise ValueError(f"{_quote(typed)} is out of range; expected at most 2562047h (292 years)")
    return total


def _fraction_of(unit: int, digits: str) -> int:
    """Go keeps the digits that fit 63 bits and scales them in floating point, so we must too."""
    numerator, scale = 0, 1.0
    for digit in digits:
        longer = numerator * 10 + int(digit)
        if longer > 2**63:
            break
        numerator, scale = longer, scale * 10
    return int(numerator * (unit / scale))


def _decimal(nanos: int, unit: int) -> str:
    whole, rest = divmod(nanos, unit)
    return f"{whole}.{str(unit + rest)[1:].rstrip('0')}" if rest else str(whole)


def _quote(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "…")
