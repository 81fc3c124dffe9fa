"""From specs to the tree that gazctl would print: what a directory's children share is written once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from journals.spec.fields import KINDS, LABEL, LEVEL, SUSPEND, Fields, fields_of
from journals.spec.journal_pb2 import JournalSpec

# Text that no YAML reader takes for a number, a date, a boolean, null or syntax.
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[^\W\d_][\w./+=%?&:@-]*+(?<!:)")
_ESCAPED = re.compile('["\\\\\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]')
# Labels follow replication, in the order of their names.
_ORDER = {path: rank for rank, path in enumerate([*KINDS, SUSPEND])}
_LABEL_RANK = 0.5


@dataclass(slots=True)
class _Node:
    name: str
    fields: Fields = field(default_factory=dict)
    revision: int = 0
    children: list["_Node"] | None = None


def write_tree(journals: Iterable[tuple[JournalSpec, int]]) -> str:
    """`journals` holds specs in name order, each with its revision."""
    root = _grow(_Node(spec.name, fields_of(spec), revision) for spec, revision in journals)
    if root is None:
        return "{}\n"
    chunks: list[str] = []
    _write(root, "", "", chunks)
    return "".join(chunks)


def _grow(leaves: Iterable[_Node]) -> _Node | None:
    """Make a directory of each longest prefix that neighbours share, and hoist it once it is complete."""
    unfinished: list[tuple[str, list[_Node]]] = []
    last = None
    for leaf in leaves:
        if last is not None:
            while unfinished and not leaf.name.startswith(unfinished[-1][0]):
                last = _directory(*unfinished.pop(), last)
            shared = last.name[: last.name.rfind("/") + 1]
            while not leaf.name.startswith(shared):
                shared = shared[: shared.rfind("/", 0, -1) + 1]
            if not unfinished or unfinished[-1][0] != shared:
                unfinished.append((shared, []))
            unfinished[-1][1].append(last)
        last = leaf
    while unfinished and last:
        last = _directory(*unfinished.pop(), last)
    return last


def _directory(name: str, children: list[_Node], last: _Node) -> _Node:
    common = {path: value for path, value in last.fields.items() if path != SUSPEND}
    for child in children:
        if not common.items() <= child.fields.items():
            common = {path: value for path, value in common.items() if child.fields.get(path) == value}
    children.append(last)
    for child in children:
        child.fields = {path: value for path, value in child.fields.items() if path not in common}
    return _Node(name, common, children=children)


def _write(node: _Node, opening: str, indent: str, chunks: list[str]) -> None:
    lines = [f"name: {_scalar(node.name)}"] if node.name else []
    for path, heading in _layout(tuple(node.fields)):
        lines += heading
        lines += _field_lines(path, node.fields[path])
    if node.revision:
        lines.append(f"revision: {node.revision}")
    if node.children:
        lines.append("children:")
    chunks.append(opening + f"\n{indent}".join(lines) + "\n")
    for child in node.children or ():
        _write(child, indent + "- ", indent + "  ", chunks)


@lru_cache(maxsize=128)
def _layout(paths: tuple[str, ...]) -> list[tuple[str, list[str]]]:
    """The paths in gazctl's order, each with the line that opens its section if it comes first there."""
    layout = []
    previous = None
    for path in sorted(paths, key=lambda path: (_ORDER.get(path, _LABEL_RANK), path)):
        section, nested, _ = path.partition(".")
        layout.append((path, [f"{section}:"] if nested and section != previous else []))
        previous = section
    return layout


@lru_cache(maxsize=1024)
def _field_lines(path: str, value: Any) -> list[str]:
    if path.startswith(LABEL):
        name_line = f"- name: {_scalar(path.removeprefix(LABEL))}"
        return [line for one in value for line in (name_line, f"  value: {_scalar(one)}")]
    if path == SUSPEND:
        level, offset = value
        parts = [f"  level: {LEVEL.write(level)}"] * bool(level) + [f"  offset: {offset}"] * bool(offset)
        return ["suspend:", *parts] if parts else ["suspend: {}"]
    key = path.replace("fragment.", "  ")
    if isinstance(value, tuple):
        return [f"{key}:", *(f"  - {_scalar(store)}" for store in value)]
    return [f"{key}: {_scalar(value) if isinstance(value, str) else KINDS[path].write(value)}"]


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else f'"{_ESCAPED.sub(_escape, text)}"'


def _escape(match: re.Match[str]) -> str:
    return "\\" + match[0] if match[0] in '"\\' else f"\\u{ord(match[0]):04x}"
