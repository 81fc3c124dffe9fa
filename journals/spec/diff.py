"""What differs between two versions of a spec, as text for people."""

import dataclasses
from functools import lru_cache
from typing import Any

from journals.spec.fields import (
    DURATIONS,
    KINDS,
    LABEL,
    LEVEL,
    RETENTION,
    SIZES,
    STORES,
    SUSPEND,
    fields_of,
)
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.sizes import format_size
from lifecycle.durations import format_duration, parse_go_duration

_ORDER = {path: rank for rank, path in enumerate([*KINDS, SUSPEND])}
_NO_READS, _NO_APPENDS = JournalSpec.O_WRONLY, JournalSpec.O_RDONLY


@dataclasses.dataclass(frozen=True, slots=True)
class FieldChange:
    """An empty side means that the field is not set there. A label with an empty value shows as `""`."""

    field: str
    before: str
    after: str
    # How the change could cost content or stop clients, as in "shortens the retention".
    risk: str = dataclasses.field(default="", compare=False)

    def __str__(self) -> str:
        before, after = (value_text(self.field, text) for text in (self.before, self.after))
        return f"{self.field}: {before} -> {after}" + (self.risk and f" ({_printable(self.risk)})")

    def to_dict(self) -> dict[str, str]:
        sides = {"field": self.field, "before": self.before, "after": self.after}
        return sides | {"risk": self.risk} if self.risk else sides


def diff_specs(before: JournalSpec | None, after: JournalSpec | None) -> list[FieldChange]:
    """The changed fields in a spec's order, then the labels. None is a journal that does not exist."""
    old, new = ({} if spec is None else fields_of(spec) for spec in (before, after))
    is_edit = before is not None and after is not None
    paths = tuple({path for path, _ in old.items() ^ new.items()} if is_edit else old | new)
    return [
        change
        for path in _in_order(paths)
        for change in changes_of(path, old.get(path), new.get(path), is_edit)
    ]


@lru_cache(maxsize=128)
def _in_order(paths: tuple[str, ...]) -> list[str]:
    return sorted(paths, key=lambda path: (_ORDER.get(path, len(_ORDER)), path))


@lru_cache(maxsize=4096)  # the journals of a plan share most of their values
def changes_of(path: str, old: Any, new: Any, is_edit: bool = False) -> tuple[FieldChange, ...]:
    """For two values of `fields_of`, of which None is unset."""
    before, after, risk = _texts(path, old), _texts(path, new), _risk(path, old, new) if is_edit else ""
    return tuple(
        FieldChange(name, before.get(name, ""), after.get(name, ""), risk)
        for name in before | after
        if before.get(name) != after.get(name)
    )


def in_units(path: str, text: str) -> str:
    """One side of a change as people would type it: `30d`, and not `720h0m0s`."""
    if text and path in SIZES:
        return format_size(int(text))
    return format_duration(parse_go_duration(text)) if text and path in DURATIONS else text


@lru_cache(maxsize=4096)
def value_text(path: str, text: str) -> str:
    """One side of a change, for a terminal."""
    return _printable(in_units(path, text)) or "(unset)"


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def _risk(path: str, old: Any, new: Any) -> str:
    if path == STORES:
        dropped = [store for store in old or () if store not in (new or ())]
        return f"drops the store{'s' * (len(dropped) > 1)} {', '.join(dropped)}" if dropped else ""
    if path == RETENTION:
        if not old or not new:
            return "unsets the retention" if old else "sets a first retention"
        return "shortens the retention" * (new < old)
    if path == "replication":
        return "lowers the replication" * ((new or 0) < (old or 0))
    if path == "flags":
        stopped = {_NO_APPENDS: "stops appends", _NO_READS: "stops reads"}
        return stopped.get(new, "lets a write-only journal be read" * (old == _NO_READS))
    return ""


def _texts(path: str, value: Any) -> dict[str, str]:
    if value is None:
        return {}
    if path == SUSPEND:
        return {"suspend.level": str(LEVEL.write(value[0])), "suspend.offset": str(value[1])}
    if path == STORES or path.startswith(LABEL):
        return {path: ", ".join(value) or '""'}
    return {path: str(KINDS[path].write(value))}
