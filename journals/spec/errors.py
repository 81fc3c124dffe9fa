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
        self.file: str | None = None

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
            place(self.file, self.line),
            self.journal and f"journal {show(self.journal, _SHOWN_NAME_LENGTH)}",
            self.field,
            self.problem,
        )
        return ": ".join(part for part in parts if part)


class MissingConsent(SpecError):
    """`field` names the option that gives the consent, so that each interface can ask in its own way."""

    def for_shell(self) -> str:
        return f"{self.problem}; to go on, pass --{str(self.field).replace('_', '-')}"


def place(file: str | None, line: int | None) -> str:
    """Such as `shop.yaml, line 7`, with whichever of them is known."""
    name = file if not file or file.isprintable() else repr(file)
    return ", ".join(part for part in (name, line and f"line {line}") if part)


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
