"""Finds the line on which a refused value was written, which may be in a directory above its journal.

Keeping every field's line would slow each good file, so a bad file is read a second time instead.
"""

import re
from typing import Any

from journals.spec.documents import SPEC_KEYS, read_fields
from journals.spec.edits import Edit
from journals.spec.fields import LABEL
from journals.spec.labels import labels_of
from journals.spec.yaml_loader import Mapping, load_yaml


def line_of_fault(data: bytes | str, edit: Edit, field: str | None) -> int | None:
    """The journal's own line if nothing sets the field."""

    def keep_if_above(node: Mapping) -> Mapping | None:
        return node if edit.name.startswith(node.get("name") or "") else None

    lineage = _lineage(load_yaml(data, keep_if_above), edit)
    if not field or not lineage:
        return edit.line
    if field in ("name", "revision") or field.startswith("suspend"):
        return _line_in(lineage[0], field)
    index = re.match(r"labels\.labels\[(\d+)\]", field)
    label = labels_of(edit.spec)[int(index[1])] if index and edit.spec else None
    path = LABEL + label[0] if label else field.partition("[")[0]
    for node in lineage:
        fields = read_fields(node, SPEC_KEYS.union(node))
        if path in fields or (path == "labels" and node.get("labels")):
            return _line_of_label(node, label) if label else _line_in(node, path)
    return edit.line


def _lineage(nodes: list[Any], edit: Edit) -> list[Mapping]:
    """The journal, then each directory above it."""
    for node in filter(None, nodes):
        if (node.get("name"), node.line) == (edit.name, edit.line):
            return [node]
        if below := _lineage(node.get("children") or [], edit):
            return [*below, node]
    return []


def _line_in(node: Mapping, path: str) -> int:
    outer, _, inner = path.partition(".")
    return node[outer].line_of(inner) if inner else node.line_of(outer)


def _line_of_label(node: Mapping, label: tuple[str, str]) -> int:
    labels = node["labels"]
    if isinstance(labels, Mapping):
        return labels.line_of(label[0])
    return next(item.line for item in labels if (item.get("name") or "", item.get("value") or "") == label)
