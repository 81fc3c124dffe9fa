"""The fields and labels that an `update` sets.

The stored form is flat JSON: {"fragment.retention": "30d", "labels.tier": ["cold"], "labels.old": null}.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from journals.models import Action
from journals.spec.errors import SpecError, show
from journals.spec.fields import (
    DURATIONS,
    FIRST_STORE,
    KINDS,
    LABEL,
    SIZES,
    STORES,
    Fields,
    encode_field,
    spec_of,
)
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import CONTENT_TYPE, HOLD, labels_of, set_labels
from journals.spec.names import LABEL_NAME
from journals.spec.scalars import read_duration, read_text, refuse_negative, unexpected
from journals.spec.sizes import parse_size
from journals.spec.stores import split_stores
from journals.spec.templates import check_template
from journals.spec.validation import validate_spec
from lifecycle.durations import format_duration, parse_duration

# Each of an operation's timers carries a copy.
MAX_UPDATE_LENGTH = 8192

# An update that is wrong for this journal is wrong for any.
_SAMPLE: Fields = {
    "replication": 1,
    "fragment.length": 2**20,
    "fragment.compression_codec": 1,
    "fragment.refresh_interval": 10**9,
    LABEL + CONTENT_TYPE: ("text/plain",),
    LABEL + "app.gazette.dev/message-type": ("sample",),
}


_WITH_UNIT = re.compile(r"[kmgt]i?b?$| b$", re.IGNORECASE)
# YAML joins lines of FIELD=VALUE into one text, so each is found again by its field.
_NEXT_ASSIGNMENT = re.compile(
    r"\s(?=(?:(?:labels|fragment)\.[^\s=]{1,64}|replication|flags|max_append_rate) ?=)"
)


def read_assignments(texts: Iterable[str]) -> dict[str, Any]:
    """An update from FIELD=VALUE texts. A label or `fragment.stores` may be given once for each value."""
    update: dict[str, Any] = {}
    for text in texts:
        path, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise SpecError(f"{show(text)} has no value; expected FIELD=VALUE", field="update")
        if path.startswith(LABEL) or path == STORES:
            update.setdefault(path, []).append(value)
        elif update.setdefault(path, value) != value:
            raise _given_twice(path)
    return update


def parse_update(document: object, action: str) -> dict[str, Any]:
    if action != Action.UPDATE:
        if document:
            raise SpecError(f"applies to the action update, and not to {action}", field="update")
        return {}
    if document and isinstance(document, str):
        document = read_assignments(_NEXT_ASSIGNMENT.split(document))
    given: dict[str, Any] = {}
    for path, value in _flatten(document) if isinstance(document, dict) else ():
        if given.setdefault(path, value) != value:
            raise _given_twice(path)
    if not given:
        raise SpecError("is missing; expected the labels or fields to set", field="update")
    if STORES in given and FIRST_STORE in given:
        raise SpecError(f"has both {STORES} and {FIRST_STORE}; expected just one of them", field="update")
    update = {}
    for path in sorted(given):
        try:
            update[path] = _normal(path, given[path])
        except SpecError as error:
            raise SpecError(f"{show(path)}: {error.problem}", field="update") from None
    if len(json.dumps(update, ensure_ascii=False)) > MAX_UPDATE_LENGTH:
        raise SpecError(f"is too long; expected at most {MAX_UPDATE_LENGTH:,} characters", field="update")
    sample = spec_of("sample", _SAMPLE)
    updater({path: value for path, value in update.items() if value is not None})(sample)
    try:
        validate_spec(sample)
        check_template(sample.fragment.path_postfix_template)
    except SpecError as error:
        field = (error.field or "").partition(".labels[")[0]
        raise SpecError(f"{field}: {error.problem}", field="update") from None
    return update


def _given_twice(path: str) -> SpecError:
    return SpecError(f"{show(path)} is given twice; expected it once", field="update")


def _flatten(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if key in ("labels", "fragment") and isinstance(value, dict):
            yield from ((f"{key}.{inner}", setting) for inner, setting in value.items())
        else:
            yield str(key), value


def _normal(path: str, value: object) -> Any:
    if path in DURATIONS:
        return format_duration(refuse_negative(_typed_duration(value)))
    if path in SIZES and isinstance(value, str) and _WITH_UNIT.search(value):
        return parse_size(value)
    if path == STORES:
        return _typed_stores(value)
    if path == FIRST_STORE:
        if len(stores := _typed_stores(value)) != 1:
            raise unexpected(value, "one URL")
        return stores[0]
    if path in ("flags", "fragment.compression_codec") and isinstance(value, str) and value.isascii():
        value = value.upper()
    if path in KINDS:
        return KINDS[path].write(KINDS[path].read(value))
    if not path.startswith(LABEL):
        raise SpecError(
            f"cannot be updated; expected labels.NAME or one of {', '.join([*KINDS, FIRST_STORE])}"
        )
    if path == LABEL + HOLD:
        raise SpecError("is set by hold and removed by release")
    LABEL_NAME.check(path.removeprefix(LABEL))
    if value is None or value == []:
        return None
    return sorted(set(map(read_text, value if isinstance(value, list) else [value])))


def _typed_duration(value: object) -> int:
    try:
        return parse_duration(value) if isinstance(value, str) else read_duration(value)
    except ValueError as error:
        raise SpecError(str(error)) from None


def _typed_stores(value: object) -> list[str]:
    """Blank text, as an unset variable leaves it, stays in to be refused. Only `[]` drops every store."""
    texts = KINDS[STORES].read([value] if isinstance(value, str) else value)
    return list(dict.fromkeys(store for text in texts for store in split_stores(text) or [text]))


def updater(update: dict[str, Any]) -> Callable[[JournalSpec], None]:
    """A function that makes a stored update to a spec, in place."""
    labels = {path.removeprefix(LABEL): value for path, value in update.items() if path.startswith(LABEL)}
    pairs = [(name, value) for name, values in labels.items() for value in values or ()]
    paths = [path for path in update if path in KINDS]
    encoded = b"".join(encode_field(path, KINDS[path].read(update[path])) for path in paths)

    def apply(spec: JournalSpec) -> None:
        for path in paths:
            (spec.fragment if "." in path else spec).ClearField(path.removeprefix("fragment."))  # type: ignore[arg-type]
        spec.MergeFromString(encoded)
        if first := update.get(FIRST_STORE):
            spec.fragment.stores[:] = [first, *(store for store in spec.fragment.stores if store != first)]
        if labels:
            set_labels(spec, [*(pair for pair in labels_of(spec) if pair[0] not in labels), *pairs])

    return apply
