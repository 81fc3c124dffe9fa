"""What a caller asks to have scheduled, and the checks that it passes first."""

import json
import math
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

MAX_KEY_BYTES = 2048  # a PostgreSQL index entry holds about 2,700
MAX_NAME_BYTES = 512
MAX_ARGUMENTS_BYTES = 1 << 20
MAX_ARGUMENTS_DEPTH = 64

_ESCAPES = str.maketrans({"\\": "\\\\", ":": "\\:", "\0": "\\0"})
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

Arguments = Mapping[str, Any]
HandlerOrName = Callable[..., object] | str


class Entry(NamedTuple):
    """One transition for `Scheduler.schedule_many`."""

    key: str
    due_at: datetime
    handler: HandlerOrName
    arguments: Arguments | None = None
    region: str = ""
    group: str = ""


def scoped_key(region: str, id: str, transition: str) -> str:
    """A key that no other triple has. With `transition=""` it is the prefix of that resource's keys."""
    return f"{region.translate(_ESCAPES)}:{id.translate(_ESCAPES)}:{transition.translate(_ESCAPES)}"


def check_text(what: str, text: str, limit: int) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be text, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{what} holds a NUL character: {text[:80]!r}")
    if (size := len(text.encode())) > limit:
        raise ValueError(f"{what} is {size} bytes long, and the limit is {limit}: {text[:80]!r}")
    return text


def encode_arguments(arguments: Arguments | None) -> str:
    if arguments is None:
        return "{}"
    if not isinstance(arguments, Mapping):
        raise TypeError(f"arguments must be a dict, not {type(arguments).__name__}")
    plain = dict(arguments)
    _check_json(plain, "arguments", 0)
    return check_text("arguments", _to_json(plain), MAX_ARGUMENTS_BYTES)


def _check_json(value: object, path: str, depth: int) -> None:
    """Stricter than `json.dumps`, which turns the key 1 into "1" and writes what PostgreSQL refuses."""
    if isinstance(value, str):
        check_text(path, value, MAX_ARGUMENTS_BYTES)
    elif value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return
    elif depth == MAX_ARGUMENTS_DEPTH:
        raise ValueError(f"arguments are nested more than {MAX_ARGUMENTS_DEPTH} deep")
    elif isinstance(value, dict):
        for name, item in value.items():
            check_text(f"a key of {path}", name, MAX_ARGUMENTS_BYTES)
            _check_json(item, f"{path}.{name}", depth + 1)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            _check_json(item, f"{path}[{index}]", depth + 1)
    else:
        raise TypeError(f"{path} is not JSON: {value!r:.80}")
