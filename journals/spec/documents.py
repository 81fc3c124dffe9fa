"""Specs as JSON or YAML mappings, with gazctl's field names."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, TypeVar

from journals.spec.errors import SpecError, show
from journals.spec.fields import (
    FRAGMENT_PATHS,
    INTEGER,
    KINDS,
    LABEL,
    LEVEL,
    SUSPEND,
    Fields,
    fields_of,
    spec_of,
)
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.scalars import read_boolean, read_text, unexpected
from journals.spec.yaml_loader import Mapping, load_yaml

T = TypeVar("T")

SPEC_KEYS = frozenset({"name", "replication", "labels", "fragment", "flags", "max_append_rate", SUSPEND})
_FRAGMENT_KEYS = frozenset(FRAGMENT_PATHS)
_LABEL_KEYS = frozenset({"name", "value", "prefix"})
_SUSPEND_KEYS = frozenset({"level", "offset"})


def spec_to_dict(spec: JournalSpec) -> dict[str, Any]:
    """Every field, set or not; `suspend` only if the spec has one."""
    fragment = _written_fragment(spec.fragment.SerializeToString())
    document = {
        "name": spec.name,
        "replication": spec.replication,
        "labels": [{"name": label.name, "value": label.value} for label in spec.labels.labels[:]],
        "fragment": {**fragment, "stores": [*fragment["stores"]]},
        "flags": KINDS["flags"].write(spec.flags),
        "max_append_rate": spec.max_append_rate,
    }
    if spec.HasField("suspend"):
        document[SUSPEND] = {"level": LEVEL.write(spec.suspend.level), "offset": spec.suspend.offset}
    return document


@lru_cache(maxsize=128)
def _written_fragment(encoded: bytes) -> dict[str, Any]:
    """Neighbours in a listing mostly share their fragment settings."""
    fields = fields_of(JournalSpec(fragment=JournalSpec.Fragment.FromString(encoded)))
    return {
        key: KINDS[path].write(fields.get(path, KINDS[path].zero)) for key, path in FRAGMENT_PATHS.items()
    }


def spec_from_dict(data: object) -> JournalSpec:
    """Check the form alone, so that a partial spec can be read; validate_spec judges the values."""
    if not isinstance(data, dict):
        raise unexpected(data, "a mapping of a journal's fields")
    name = read_key(data, "name", read_text) or ""
    try:
        fields = read_fields(data, SPEC_KEYS)
    except SpecError as error:
        raise error.locate(journal=name) from None
    return spec_of(name, fields)


def read_fields(data: dict[str, Any], allowed: frozenset[str]) -> Fields:
    """The fields that `data` sets. As in gazctl, a zero sets nothing, but `stores: []` does."""
    check_keys(data, allowed)
    fields: Fields = {}
    for key in data:
        if key == "labels":
            fields.update(read_key(data, key, _read_labels) or ())
        elif key == "fragment":
            fields.update(read_key(data, key, _read_fragment) or ())
        elif key == SUSPEND:
            if suspend := read_key(data, key, _read_suspend):
                fields[key] = suspend
        elif key in KINDS and (value := read_key(data, key, KINDS[key].read)):
            fields[key] = value
    return fields


def read_entries(data: bytes | str, key: str, limit: int) -> list[Mapping]:
    """The mappings of a file such as `standards: [...]`. A bare list, or a document for each, will do too."""
    if len(data) > limit:
        raise SpecError(f"the file is too large; expected at most {limit // 2**20} MiB")
    entries = []
    for document in load_yaml(data):
        if isinstance(document, Mapping) and set(document) == {key}:
            document = document[key] or []
        entries += document if isinstance(document, list) else [document]
    for entry in entries:
        if not isinstance(entry, Mapping):
            raise SpecError(f"found {show(entry)}; expected a list of {key} under `{key}:`")
    return entries


def read_key(data: dict[str, Any], key: str, read: Callable[[Any], T]) -> T | None:
    """None if the key is absent or null. An error gains the key, and its line if `data` came from YAML."""
    value = data.get(key)
    if value is None:
        return None
    try:
        return read(value)
    except SpecError as error:
        error.field = f"{key}.{error.field}" if error.field else key
        raise error.locate(line=_line_of(data, key)) from None


def check_keys(data: object, allowed: frozenset[str]) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise unexpected(data, f"a mapping with the fields {', '.join(sorted(allowed))}")
    if allowed.issuperset(data):
        return data
    key = next(key for key in data if key not in allowed)
    near = get_close_matches(str(key)[:40].lower(), allowed, n=1)
    hint = f" (did you mean {near[0]}?)" if near else ""
    problem = f"{show(key)} is not a field{hint}; expected {', '.join(sorted(allowed))}"
    raise SpecError(problem, line=_line_of(data, key))


def _line_of(data: dict[str, Any], key: str) -> int | None:
    return data.line_of(key) if isinstance(data, Mapping) else None


def _read_fragment(value: object) -> Fields:
    data = check_keys(value, _FRAGMENT_KEYS)
    fields = {}
    for key in data:
        path = FRAGMENT_PATHS[key]
        if (setting := read_key(data, key, KINDS[path].read)) or setting == ():
            fields[path] = setting
    return fields


def _read_suspend(value: object) -> tuple[int, int]:
    data = check_keys(value, _SUSPEND_KEYS)
    return read_key(data, "level", LEVEL.read) or 0, read_key(data, "offset", INTEGER.read) or 0


def _read_labels(value: object) -> Fields:
    if isinstance(value, dict):
        return {LABEL + read_text(name): _read_label_values(value, name) for name in value}
    if not isinstance(value, list | tuple):
        raise unexpected(value, "a list of {name, value}, or a mapping of names to values")
    values: dict[str, list[str]] = {}
    for item in value:
        name, text = _read_label(item)
        values.setdefault(LABEL + name, []).append(text)
    return {path: tuple(sorted(texts)) for path, texts in values.items()}


def _read_label(item: object) -> tuple[str, str]:
    if isinstance(item, dict) and len(item) == 2:
        name, text = item.get("name"), item.get("value")
        if isinstance(name, str) and isinstance(text, str) and name.isascii() and text.isascii():
            return name, text  # Most of a long file, and nothing below could refuse it.
    label = check_keys(item, _LABEL_KEYS)
    read_key(label, "prefix", _refuse_prefix)
    return read_key(label, "name", read_text) or "", read_key(label, "value", read_text) or ""


def _read_label_values(labels: dict[str, Any], name: str) -> tuple[str, ...]:
    value = labels[name]
    try:
        return tuple(sorted(map(read_text, value if isinstance(value, list) and value else [value])))
    except SpecError as error:
        raise SpecError(f"for the label {show(name)}, {error.problem}", line=_line_of(labels, name)) from None


def _refuse_prefix(value: object) -> None:
    if read_boolean(value):
        raise unexpected(value, "false, since only a selector matches by prefix")
