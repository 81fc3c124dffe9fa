from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Options:
    """The shell, REST and the admin all give them these names."""

    # A journal with no revision replaces a stored one, but for the fields that an action set.
    overwrite: bool = False
    # It replaces those fields too.
    force: bool = False
    # For a plan: only contents count, and no revision is in conflict.
    check: bool = False
    # A selector, whose matches are deleted if the files lack them.
    prune: str | None = None
    grace: str | None = None
    allow_wildcard: bool = False
    allow_empty: bool = False
    allow_most: bool = False
    reuse_content: bool = False
    reason: str = ""

    @classmethod
    def among(cls, values: dict[str, Any]) -> Self:
        return cls(**{name: values[name] for name in cls.__annotations__ if values.get(name) is not None})
