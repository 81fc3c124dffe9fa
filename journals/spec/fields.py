"""A spec as a flat dict of the fields that it sets, such as `fragment.length` and `labels.env`.

In this form inheritance is a union, hoisting an intersection, and a diff a comparison of values.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from journals.spec.edits import normalize_spec
from journals.spec.journal_pb2 import CompressionCodec, JournalSpec
from journals.spec.scalars import read_choice, read_duration, read_integer, read_text, unexpected
from lifecycle.durations import SECOND, format_go_duration

# Values are hashable: numbers, nanoseconds, text, and tuples for stores and for a label's values.
Fields = dict[str, Any]

LABEL = "labels."
# Its presence alone means something, so it is one field: (level, offset).
SUSPEND = "suspend"


@dataclass(frozen=True, slots=True)
class Kind:
    """How a field's value is read from a document and written to one."""

    read: Callable[[Any], Any]
    write: Callable[[Any], Any]
    zero: Any = 0


def _choice(choices: Mapping[str, int], *, by_number: bool) -> Kind:
    names = {number: name for name, number in choices.items()}
    return Kind(partial(read_choice, choices=choices, by_number=by_number), lambda n: names.get(n, n))


def _read_stores(value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple):
        raise unexpected(value, "a list of URLs, such as [s3://bucket/path/]")
    return tuple(map(read_text, value))


INTEGER = Kind(read_integer, int)
LEVEL = _choice(dict(JournalSpec.Suspend.Level.items()), by_number=True)
_DURATION = Kind(read_duration, format_go_duration)

# In the order that gazctl prints them.
KINDS = {
    "replication": Kind(partial(read_integer, bits=32), int),
    "fragment.length": INTEGER,
    "fragment.compression_codec": _choice(dict(CompressionCodec.items()), by_number=False),
    "fragment.stores": Kind(_read_stores, list, ()),
    "fragment.refresh_interval": _DURATION,
    "fragment.retention": _DURATION,
    "fragment.flush_interval": _DURATION,
    "fragment.path_postfix_template": Kind(read_text, str, ""),
    "flags": _choice(dict(JournalSpec.Flag.items()), by_number=True),
    "max_append_rate": INTEGER,
}
DURATIONS = frozenset(path for path, kind in KINDS.items() if kind is _DURATION)
SIZES = frozenset({"fragment.length", "max_append_rate"})
STORES = "fragment.stores"
# In an update: new fragments go to this store, and the others stay readable behind it.
FIRST_STORE = "fragment.first_store"
RETENTION = "fragment.retention"
FRAGMENT_PATHS = {path.removeprefix("fragment."): path for path in KINDS if path.startswith("fragment.")}


def fields_of(spec: JournalSpec) -> Fields:
    """Everything but the name."""
    fields = _fragment_fields(spec.fragment.SerializeToString()).copy()
    for path in ("replication", "flags", "max_append_rate"):
        if value := getattr(spec, path):
            fields[path] = value
    for label in spec.labels.labels[:]:
        path = LABEL + label.name
        fields[path] = (*fields[path], label.value) if path in fields else (label.value,)
    if spec.HasField("suspend"):
        fields[SUSPEND] = (spec.suspend.level, spec.suspend.offset)
    return fields


@lru_cache(maxsize=128)
def _fragment_fields(encoded: bytes) -> Fields:
    fragment = JournalSpec.Fragment.FromString(encoded)
    fields = {}
    for key, path in FRAGMENT_PATHS.items():
        value = getattr(fragment, key)
        if KINDS[path] is _DURATION:
            value = value.seconds * SECOND + value.nanos
        if value:
            fields[path] = tuple(value) if key == "stores" else value
    return fields


def encode_field(path: str, value: Any) -> bytes:
    """A spec with this field alone. Protobuf merges messages that are joined end to end."""
    spec = JournalSpec()
    if path.startswith(LABEL):
        for one in value:
            spec.labels.labels.add(name=path.removeprefix(LABEL), value=one)
    elif path == SUSPEND:
        spec.suspend.level, spec.suspend.offset = value
    elif path == STORES:
        spec.fragment.stores.extend(value)
    elif KINDS[path] is _DURATION:
        duration = getattr(spec.fragment, path.removeprefix("fragment."))
        seconds, nanos = divmod(abs(value), SECOND)
        duration.seconds, duration.nanos = (seconds, nanos) if value > 0 else (-seconds, -nanos)
    else:
        setattr(spec.fragment if "." in path else spec, path.removeprefix("fragment."), value)
    return spec.SerializeToString()


def spec_of(name: str, fields: Fields) -> JournalSpec:
    """The reverse of `fields_of`. A field that is None is unset."""
    return build_spec(
        name, b"".join(encode_field(*each) for each in sorted(fields.items()) if each[1] is not None)
    )


def build_spec(name: str, encoded_fields: bytes) -> JournalSpec:
    """`encoded_fields` joins encode_field's results in the order of their paths, which sorts the labels."""
    spec = JournalSpec.FromString(encoded_fields)
    spec.name = name
    return normalize_spec(spec)
