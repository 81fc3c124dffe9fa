"""The fields and labels that an `update` sets.

The stored form is flat JSON: {"fragment.retention": "720h0m0s", "labels.tier": ["cold"], "labels.old": null}.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

from journals.models import Action
from journals.spec.errors import SpecError, show
from journals.spec.fields import KINDS, LABEL, Fields, build_spec, encode_field
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import CONTENT_TYPE, HOLD, labels_of, set_labels
from journals.spec.names import LABEL_NAME
from journals.spec.scalars import read_text
from journals.spec.validation import validate_spec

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


def parse_update(document: object, action: str) -> dict[str, Any]:
    if action != Action.UPDATE:
        if document:
            raise SpecError(f"applies to the action update, and not to {action}", field="update")
        return {}
    if not isinstance(document, dict) or not (given := dict(_flatten(document))):
        raise SpecError("is missing; expected the labels or fields to set", field="update")
    update = {}
    for path in sorted(given):
        try:
            update[path] = _normal(path, given[path])
        except SpecError as error:
            raise SpecError(f"{show(path)}: {error.problem}", field="update") from None
    if len(json.dumps(update, ensure_ascii=False)) > MAX_UPDATE_LENGTH:
        raise SpecError(f"is too long; expected at most {MAX_UPDATE_LENGTH:,} characters", field="update")
    sample = build_spec("sample", b"".join(encode_field(*field) for field in sorted(_SAMPLE.items())))
    updater({path: value for path, value in update.items() if value is not None})(sample)
    try:
        validate_spec(sample)
    except SpecError as error:
        field = (error.field or "").partition(".labels[")[0]
        raise SpecError(f"{field}: {error.problem}", field="update") from None
    return update


def _flatten(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if key in ("labels", "fragment") and isinstance(value, dict):
            yield from ((f"{key}.{inner}", setting) for inner, setting in value.items())
        else:
            yield str(key), value


def _normal(path: str, value: object) -> Any:
    if path in KINDS:
        return KINDS[path].write(KINDS[path].read(value))
    if not path.startswith(LABEL):
        raise SpecError(f"cannot be updated; expected labels.NAME or one of {', '.join(KINDS)}")
    if path == LABEL + HOLD:
        raise SpecError("is set by hold and removed by release")
    LABEL_NAME.check(path.removeprefix(LABEL))
    if value is None or value == []:
        return None
    return sorted(set(map(read_text, value if isinstance(value, list) else [value])))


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
        if labels:
            set_labels(spec, [*(pair for pair in labels_of(spec) if pair[0] not in labels), *pairs])

    return apply
