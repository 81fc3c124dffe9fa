"""Byte sizes as people type them in forms. Trees take plain numbers only, as gazctl does."""

import re
from fractions import Fraction

from journals.spec.errors import SpecError, show

_BINARY = {"TiB": 2**40, "GiB": 2**30, "MiB": 2**20, "KiB": 2**10}
_DECIMAL = {"TB": 10**12, "GB": 10**9, "MB": 10**6, "kB": 10**3}
_UNITS = {unit.lower(): size for unit, size in (_BINARY | _DECIMAL).items()}
_UNITS |= {unit.lower().removesuffix("b"): size for unit, size in _BINARY.items()}
_UNITS |= dict.fromkeys(("", "b", "byte", "bytes"), 1)
_SIZE = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?)\s*+([a-z]*)")


def parse_size(text: str) -> int:
    """`256 MiB`, `1.5GiB`, `10 MB` or a count of bytes. `M` alone could be either unit, and is refused."""
    match = _SIZE.fullmatch(text.strip().lower())
    if not match or match[2] not in _UNITS:
        raise SpecError(f"{show(text)} is not a size; expected bytes, or a number and a unit such as 256 MiB")
    size = Fraction(match[1]) * _UNITS[match[2]]
    if size.denominator != 1 or size >= 2**63:
        raise SpecError(f"{show(text)} is not allowed; expected a whole number of bytes that fits 64 bits")
    return int(size)


def format_size(size: int) -> str:
    """In the largest unit that is exact, so that a form saved unchanged changes nothing."""
    exact = [
        (size // factor, unit) for unit, factor in (_BINARY | _DECIMAL).items() if size and size % factor == 0
    ]
    count, unit = min(exact, default=(size, "B"))
    return f"{count} {unit}"


def rough_size(size: int) -> str:
    """For reading only, such as `1.5 GiB`."""
    units = (f"{size / factor:,.1f} {unit}" for unit, factor in _BINARY.items() if size >= factor)
    return next(units, f"{size} B")
