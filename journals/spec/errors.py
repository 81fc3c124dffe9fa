"""The one error that bad input raises."""

from typing import Self

_SHOWN_LENGTH = 80
_SHOWN_NAME_LENGTH = 512


class SpecError(ValueError):
    """`problem` gives the value and what is allowed; the other attributes say where it is."""

    def __init__(
        self, problem: str, *, field: str | None = None, journal: str | None = None, line: int | None = None
    ) -> None:
        super().__init__(problem)
        self.problem = problem
        self.field = field
        self.journal = journal
        self.line = line

    def locate(
        self, *, field: str | None = None, journal: str | None = None, line: int | None = None
    ) -> Self:
        """Add what an outer caller knows of the place, keeping anything that is known already."""
        self.field = self.field or field
        self.journal = self.journal or journal
        self.line = self.line or line
        return self

    def __str__(self) -> str:
        parts = (
            self.line and f"line {self.line}",
            self.journal and f"journal {show(self.journal, _SHOWN_NAME_LENGTH)}",
            self.field,
            self.problem,
        )
        return ": ".join(part for part in parts if part)


def show(value: object, limit: int = _SHOWN_LENGTH) -> str:
    """A user's value, safe to print: quoted, shortened, and with control characters escaped."""
    if isinstance(value, str):
        return repr(value) if len(value) <= limit else f"{value[:limit]!r}… ({len(value):,} characters)"
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    return "null" if value is None else str(value)
