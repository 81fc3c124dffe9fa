"""A bounded YAML loader that leaves scalars as text, since only a schema knows what `007` or `on` means.

It reads libyaml's events in a loop: PyYAML's own composer recurses, and its constructors guess types.
"""

from base64 import b64decode
from collections.abc import Callable
from typing import Any

import yaml
from yaml import (
    AliasEvent,
    DocumentEndEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from journals.spec.errors import SpecError, show

MAX_FILE_BYTES = 256 * 2**20
# The longest journal name can lie under 255 directories, and each is a mapping and a list.
MAX_DEPTH = 600
# Scalars, and the ends of collections, that have not been folded. Each takes over 100 bytes of memory.
MAX_HELD_VALUES = 3_000_000
# The text that aliases stand for, in characters: in all, and against the text read so far.
MAX_ALIAS_EXPANSION = 128 * 2**20
MAX_ALIAS_RATIO = 100
_SMALL_FILE = 10_000

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_NUMBER_STARTS = frozenset("0123456789+-.")
_MERGE = "<<"


class Bare(str):
    """Unquoted text that may be a number."""

    __slots__ = ()


class Mapping(dict[str, Any]):
    """A YAML mapping that knows where it was written."""

    __slots__ = ("items_written", "line", "marks")
    items_written: list[Any]  # Keys and values in turn, before merges.
    marks: list[Any]  # Where each of those starts.
    line: int

    def line_of(self, key: str) -> int:
        keys = self.items_written[::2]
        return self.marks[2 * keys.index(key)].line + 1 if key in keys else self.line


class Children(list[Any]):
    """A `children` list that knows where each item was written."""

    __slots__ = ("marks",)
    marks: list[Any]

    def line_of(self, index: int) -> int:
        return self.marks[index].line + 1


Fold = Callable[[Mapping], Any]
# An open collection's start event, after the items and marks around it, and the room that was left then.
_Parent = tuple[list[Any], list[Any], Any, int]


def load_yaml(data: bytes | str, fold: Fold | None = None) -> list[Any]:
    """Each document that is not empty, made of Mapping, list, str and None.

    `fold` keeps a long file small in memory: each mapping that is a document, or is in a `children` list,
    is replaced by its result as soon as it is read. Whatever lies inside an anchor is left as it is.
    """
    if isinstance(data, str):
        data = data.encode(errors="surrogatepass")
    if len(data) > MAX_FILE_BYTES:
        raise SpecError(f"the file is too large; expected at most {MAX_FILE_BYTES // 2**20} MiB")
    try:
        return _compose(yaml.CBaseLoader(data), fold)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, data) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise SpecError(f"not valid YAML: {error.reason}; expected UTF-8 text", line=line) from None


def _syntax_error(error: Any, data: bytes) -> SpecError:
    """Quote the place: libyaml's words alone do not reveal a tab or a no-break space."""
    line, column = error.problem_mark.line, error.problem_mark.column
    text = data.decode(errors="replace")
    nearby = text.split("\n", line + 1)[max(line - 1, 0) : line + 1] or [""]
    problem = f"not valid YAML: {error.problem}"
    if excerpt := nearby[-1][max(column - 40, 0) : column + 40].rstrip():
        problem += f", in {show(excerpt)}"
    if error.context_mark and error.context_mark.line != line:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    for character, name in (("\t", "tabs"), ("\N{NO-BREAK SPACE}", "no-break spaces")):
        if character in "".join(nearby):
            problem += f"; expected plain spaces, not {name}"
    return SpecError(problem, line=line + 1)


def _compose(parser: Any, fold: Fold | None) -> list[Any]:
    """The hot loop of every large file, so the common events are handled in line."""
    documents: list[Any] = []
    items = documents
    marks: list[Any] = []
    parents: list[_Parent] = []
    anchors = _Anchors()
    room = MAX_HELD_VALUES
    for event in iter(parser.get_event, None):
        if (room := room - 1) < 0:
            raise _error(f"there are too many values; expected at most {MAX_HELD_VALUES:,}", event)
        kind = type(event)
        if kind is ScalarEvent:
            value = event.value
            if event.tag:
                value = _tagged(event)
            elif not event.style:
                if value in _NULLS:
                    # gazctl reads `delete: Null` as false. It stays text, since null would inherit a delete.
                    value = value if value.startswith("N") and items[-1:] == ["delete"] else None
                elif value[0] in _NUMBER_STARTS:
                    value = Bare(value)
            if event.anchor:
                anchors.start(event, len(parents))
                anchors.end(event, value)
            items.append(value)
            marks.append(event.start_mark)
        elif kind is MappingStartEvent or kind is SequenceStartEvent:
            if event.anchor:
                anchors.start(event, len(parents))
            parents.append((items, marks, event, room))
            items, marks = [], []
            if len(parents) > anchors.deepest:
                anchors.reach(len(parents), event)
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            outer_items, outer_marks, start, room_before = parents.pop()
            value = items
            if kind is MappingEndEvent:
                value = _mapping(items, marks, start.start_mark.line + 1)
                if fold and not anchors.open and (not parents or _in_children(parents[-1])):
                    value, room = fold(value), room_before
            elif outer_items and outer_items[-1] == "children":
                value = Children(items)
                value.marks = marks
            if start.anchor:
                anchors.end(event, value)
            items, marks = outer_items, outer_marks
            items.append(value)
            marks.append(start.start_mark)
        elif kind is AliasEvent:
            items.append(anchors.expand(event, len(parents)))
            marks.append(event.start_mark)
        elif kind is DocumentEndEvent:
            anchors.named.clear()
            room += 2  # A document's own two events hold nothing.
    return [document for document in documents if document is not None]


def _in_children(parent: _Parent) -> bool:
    siblings, _, start, _ = parent
    return type(start) is SequenceStartEvent and len(siblings) % 2 == 1 and siblings[-1] == "children"


def _tagged(event: Any) -> str | None:
    match event.tag.removeprefix("tag:yaml.org,2002:"):
        case "null" if event.value in _NULLS:
            return None
        case "int" | "float":
            return Bare(event.value)
        case "binary":
            try:
                return b64decode("".join(event.value.split()), validate=True).decode()
            except ValueError:
                raise _error(f"{show(event.value)} is not base64 of UTF-8 text", event) from None
    return event.value


def _mapping(items: list[Any], marks: list[Any], line: int) -> Mapping:
    pairs = iter(items)
    try:
        mapping = Mapping(zip(pairs, pairs))  # noqa: B905 (a keyword doubles the cost of the call)
    except TypeError:  # A key is a list or a mapping, which is reported below.
        mapping = Mapping()
    mapping.items_written, mapping.marks, mapping.line = items, marks, line
    if 2 * len(mapping) != len(items) or _MERGE in mapping or None in mapping:
        _fill_key_by_key(mapping)
    return mapping


def _fill_key_by_key(mapping: Mapping) -> None:
    """Merge as gazctl does: what is written later wins, even a `<<`, and so does the first of a `<<` list."""
    mapping.clear()
    items = mapping.items_written
    seen = set()
    for key, value, mark in zip(items[::2], items[1::2], mapping.marks[::2], strict=True):
        if not isinstance(key, str):
            raise SpecError(f"a key is {show(key)}; expected text (quote any {{{{ }}}})", line=mark.line + 1)
        if key in seen:
            raise SpecError(f"the key {show(key)} is repeated; expected each key once", line=mark.line + 1)
        if key != _MERGE:
            seen.add(key)
            _overlay(mapping, {key: value})
            continue
        for source in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(source, Mapping):
                raise SpecError(f"<< is given {show(source)}; expected mappings", line=mark.line + 1)
            _overlay(mapping, source)


def _overlay(target: Mapping, source: dict[str, Any]) -> None:
    """Mappings under the same key combine, in a copy, since an alias may share them."""
    for key, value in source.items():
        if isinstance(value, Mapping) and isinstance(target.get(key), Mapping):
            combined = Mapping(target[key])
            combined.items_written, combined.marks, combined.line = (
                value.items_written,
                value.marks,
                value.line,
            )
            _overlay(combined, value)
            target[key] = combined
        else:
            target[key] = value


class _Anchors:
    """Aliases share their value, so loading is cheap; these sums bound the work of walking the result."""

    def __init__(self) -> None:
        self.named: dict[str, tuple[Any, int, int]] = {}  # A value, its full length, and its own depth.
        self.open: list[tuple[str, int, int, int]] = []
        self.expansion = 0
        self.deepest = 0  # Since the innermost open anchor began.

    def start(self, event: Any, depth: int) -> None:
        self.named.pop(event.anchor, None)
        self.open.append((event.anchor, event.start_mark.index + self.expansion, depth, self.deepest))
        self.deepest = depth

    def end(self, event: Any, value: Any) -> None:
        name, offset, depth, deepest_outside = self.open.pop()
        self.named.setdefault(
            name, (value, event.end_mark.index + self.expansion - offset, self.deepest - depth)
        )
        self.deepest = max(self.deepest, deepest_outside)

    def reach(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            raise _error(f"the nesting is too deep; expected at most {MAX_DEPTH} levels", event)
        self.deepest = max(self.deepest, depth)

    def expand(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.named:
            raise _error(
                f"the alias {show(event.anchor)} is unknown; expected a complete &anchor before it", event
            )
        value, length, height = self.named[event.anchor]
        self.reach(depth + height, event)
        self.expansion += length
        limit = min(MAX_ALIAS_EXPANSION, MAX_ALIAS_RATIO * max(event.end_mark.index, _SMALL_FILE))
        if self.expansion > limit:
            raise _error(
                f"aliases expand too far; expected at most {limit:,} characters by this point", event
            )
        return value


def _error(problem: str, event: Any) -> SpecError:
    return SpecError(problem, line=event.start_mark.line + 1)
