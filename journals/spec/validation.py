"""Gazette's rules for a JournalSpec, checked in its order, and Almanac's limits on size.

This runs for every journal of every write. Journals share most of their labels and fragment settings,
so those that passed are remembered, in caches of a fixed size.
"""

import re
from functools import lru_cache
from typing import Any

from google.protobuf.duration_pb2 import Duration

from journals.spec.errors import SpecError, show
from journals.spec.journal_pb2 import GZIP_OFFLOAD_DECOMPRESSION, CompressionCodec, JournalSpec, Label
from journals.spec.labels import CONTENT_TYPE
from journals.spec.names import JOURNAL_NAME, LABEL_NAME, LABEL_VALUE
from journals.spec.stores import validate_store
from journals.spec.templates import validate_template
from lifecycle.durations import HOUR, MAX_DURATION, MIN_DURATION, MINUTE, SECOND, format_go_duration

MAX_LABELS = 1_000
MAX_SPEC_BYTES = 256 * 1024
MAX_REPLICATION = 5
MIN_FRAGMENT_LENGTH = 2**10
MAX_FRAGMENT_LENGTH = 2**34

_MESSAGE_TYPE = "app.gazette.dev/message-type"
_MESSAGE_SUBTYPE = "app.gazette.dev/message-subtype"
_SINGLE_VALUED = frozenset(
    {CONTENT_TYPE, _MESSAGE_TYPE, _MESSAGE_SUBTYPE}
    | {"app.gazette.dev/instance", "app.gazette.dev/managed-by", "app.gazette.dev/region"}
)
_COMPANIONS = {_MESSAGE_TYPE: CONTENT_TYPE, _MESSAGE_SUBTYPE: _MESSAGE_TYPE}
_RESERVED = ("name", "prefix")

_CODECS = {number: name for name, number in CompressionCodec.items() if number}
_FLAGS = {number: name for name, number in JournalSpec.Flag.items()}
_LEVELS = {number: name for name, number in JournalSpec.Suspend.Level.items()}

# Most names: ASCII, with no part that starts with a dot.
_PLAIN_NAME = re.compile(r"[\w+=%-][\w+=%.-]*+(?:/[\w+=%-][\w+=%.-]*+)*+", re.ASCII)
# Go keeps `..` at the start of a clean path, and nowhere else.
_CLEAN_PATH = re.compile(r"(?:\.\./)*+(?:\.\.|(?:(?!\.\.?(?:/|$))[^/]++(?:/(?!$)|$))++)")
# Go lowers the case first, which turns these two letters into ASCII.
_MEDIA_WORD = "[A-Za-z0-9_+.%\N{KELVIN SIGN}\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}-]+"
_MEDIA_TYPE = re.compile(f"{_MEDIA_WORD}(?:/{_MEDIA_WORD})?")


def validate_name(name: str) -> None:
    if JOURNAL_NAME.min_bytes <= len(name) <= JOURNAL_NAME.max_bytes and _PLAIN_NAME.fullmatch(name):
        return
    JOURNAL_NAME.check(name, "name")
    if not _CLEAN_PATH.fullmatch(name):
        raise SpecError(
            f"{show(name)} is not a clean path; expected no / at either end, and no empty, . or .. part",
            field="name",
        )


def validate_spec(spec: JournalSpec) -> None:
    """Raise SpecError for the first fault."""
    try:
        validate_name(spec.name)
        if (size := spec.ByteSize()) > MAX_SPEC_BYTES:
            raise SpecError(f"the spec takes {size:,} bytes; expected at most {MAX_SPEC_BYTES:,}")
        if not 1 <= spec.replication <= MAX_REPLICATION:
            raise _refusal("replication", spec.replication, f"1 to {MAX_REPLICATION}")
        _validate_labels(spec.labels.labels[:])
        _validate_fragment(spec.fragment.SerializeToString())
        if spec.flags not in _FLAGS:
            raise _refusal("flags", spec.flags, _one_of(_FLAGS))
        if spec.max_append_rate < 0:
            raise _refusal("max_append_rate", spec.max_append_rate, "0 (no limit) or more bytes a second")
        if spec.HasField("suspend"):
            if spec.suspend.level not in _LEVELS:
                raise _refusal("suspend.level", spec.suspend.level, _one_of(_LEVELS))
            if spec.suspend.offset < 0:
                raise _refusal("suspend.offset", spec.suspend.offset, "0 or more")
    except SpecError as error:
        raise error.locate(journal=spec.name) from None


def _validate_labels(labels: list[Label]) -> None:
    if len(labels) > MAX_LABELS:
        raise SpecError(f"there are {len(labels):,} labels; expected at most {MAX_LABELS:,}", field="labels")
    last_name = last_value = ""
    special: dict[str, str] = {}
    for index, label in enumerate(labels):
        name, value = label.name, label.value
        try:
            is_special = _validate_label(name, value)
        except SpecError as error:
            raise SpecError(error.problem, field=f"labels.labels[{index}].{error.field}") from None
        if label.prefix:
            raise SpecError(
                f"{name} is marked as a prefix; only selectors may", field=f"labels.labels[{index}]"
            )
        if name <= last_name:
            _validate_next_value(last_name, last_value, name, value)
        if is_special:
            special[name] = value
        last_name, last_value = name, value
    for name, value in special.items():
        if name in _RESERVED:
            problem = f"{show(name)} is reserved for selectors; expected another label name"
        elif name == CONTENT_TYPE and not _MEDIA_TYPE.fullmatch(value):
            problem = f"{name} is {show(value)}; expected a media type such as application/x-ndjson"
        elif name in _COMPANIONS and _COMPANIONS[name] not in special:
            problem = f"{name} is set alone; expected the label {_COMPANIONS[name]} too"
        else:
            continue
        raise SpecError(problem, field="labels")


@lru_cache(maxsize=4096)
def _validate_label(name: str, value: str) -> bool:
    """Return whether the label has further rules of its own."""
    LABEL_NAME.check(name, "name")
    try:
        LABEL_VALUE.check(value)
    except SpecError as error:
        raise SpecError(f"for the label {name}, {error.problem}", field="value") from None
    return name in _SINGLE_VALUED or name in _RESERVED


def _validate_next_value(last_name: str, last_value: str, name: str, value: str) -> None:
    if name < last_name or value <= last_value:
        problem = (
            f"{name}={show(value)} follows {last_name}={show(last_value)}; "
            "expected each label once, sorted by name, then value"
        )
    elif not last_value:
        problem = f"{name} has both an empty value and {show(value)}; expected one or the other"
    elif name in _SINGLE_VALUED:
        problem = f"{name} has both {show(last_value)} and {show(value)}; expected a single value"
    else:
        return
    raise SpecError(problem, field="labels")


@lru_cache(maxsize=128)
def _validate_fragment(encoded: bytes) -> None:
    fragment = JournalSpec.Fragment.FromString(encoded)
    if not MIN_FRAGMENT_LENGTH <= fragment.length <= MAX_FRAGMENT_LENGTH:
        expected = f"{MIN_FRAGMENT_LENGTH} to {MAX_FRAGMENT_LENGTH} bytes (1 KiB to 16 GiB)"
        raise _refusal("fragment.length", fragment.length, expected)
    codec = fragment.compression_codec
    if codec not in _CODECS:
        raise _refusal("fragment.compression_codec", codec, _one_of(_CODECS))
    for index, store in enumerate(fragment.stores):
        validate_store(store, f"fragment.stores[{index}]")
        if index == 0 and codec == GZIP_OFFLOAD_DECOMPRESSION and store.lower().startswith("file:"):
            expected = f"another codec when the first store is {show(store)}"
            raise _refusal("fragment.compression_codec", _CODECS[codec], expected)
    refresh = _nanos(fragment.refresh_interval, "fragment.refresh_interval")
    if not SECOND <= refresh <= 24 * HOUR:
        raise _refusal("fragment.refresh_interval", refresh and format_go_duration(refresh), "1s to 24h")
    _nanos(fragment.retention, "fragment.retention")
    flush = _nanos(fragment.flush_interval, "fragment.flush_interval")
    if flush and flush < MINUTE:
        raise _refusal("fragment.flush_interval", format_go_duration(flush), "0s (never), or 1m or more")
    validate_template(fragment.path_postfix_template)


def _nanos(duration: Duration, field: str) -> int:
    """A broker cannot even decode a spec whose Duration is malformed or overflows Go's."""
    seconds, nanos = duration.seconds, duration.nanos
    total = seconds * SECOND + nanos
    if abs(nanos) >= SECOND or seconds * nanos < 0 or not MIN_DURATION <= total <= MAX_DURATION:
        expected = "at most 292 years, with nanos under one second and of the same sign"
        raise _refusal(field, f"{seconds} seconds and {nanos} nanos", expected)
    return total


def _one_of(names: dict[Any, str]) -> str:
    return f"one of {', '.join(names.values())}"


def _refusal(field: str, value: int | str, expected: str) -> SpecError:
    found = f"{value} is not allowed" if value else "is missing or 0"
    return SpecError(f"{found}; expected {expected}", field=field)
