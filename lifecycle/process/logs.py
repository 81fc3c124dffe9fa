"""Log lines: JSON for machines, plain text on a terminal, and no secrets in either."""

import json
import logging
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TextIO

from opentelemetry import trace

# Besides a record's own attributes: Django's request (its query string), Celery's data (a task's arguments).
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "request", "data", "color_message"}
_SECRET_NAME = re.compile(r"secret|password|token|(^|_)keys?$|authorization|cookie|_headers$", re.IGNORECASE)
_SECRET_SHAPES = [
    r"(?<=://)[^\s/:@]*:[^\s/]*(?=@)",  # a URL's user and password
    r"(?<=Bearer )\S+",
    r"(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*",  # a JWT
]
_SHORTEST_SECRET = 8
_LONGEST_TEXT = 16_000
_HIDDEN = "[hidden]"


class LineFormatter(logging.Formatter):
    """A record's message is its `event`, and each key of its `extra` is a field."""

    def __init__(self, environ: Mapping[str, str], *, readable: bool) -> None:
        super().__init__()
        self._readable = readable
        secrets = {
            part
            for name, value in environ.items()
            if _SECRET_NAME.search(name)
            for part in [value, *re.split(r"[,\s]+", value)]
            if len(part) >= _SHORTEST_SECRET
        }
        longest_first = sorted(secrets, key=len, reverse=True)
        self._secrets = re.compile("|".join([*map(re.escape, longest_first), *_SECRET_SHAPES]))

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        event = self._hide(record.getMessage())
        fields = {
            name: _HIDDEN if _SECRET_NAME.search(name) and name != "key" else self._hide(value)
            for name, value in vars(record).items()
            if name not in _NOT_FIELDS
        }
        if (span := trace.get_current_span().get_span_context()).is_valid:
            fields |= {"trace_id": f"{span.trace_id:032x}", "span_id": f"{span.span_id:016x}"}
        failure = self._hide(self.formatException(record.exc_info)) if record.exc_info else None
        if self._readable:
            # repr keeps users' control characters away from the terminal.
            words = [repr(event)[1:-1], *(f"{name}={value!r}" for name, value in fields.items())]
            return f"{time[11:23]} {record.levelname:7} {' '.join(words)}" + (
                f"\n{failure}" if failure else ""
            )
        line = {"time": time, "level": record.levelname, "logger": record.name, "event": event}
        return json.dumps(line | fields | line | ({"exception": failure} if failure else {}))

    def _hide(self, value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, list | tuple):
            return [self._hide(item) for item in value]
        text, half = self._secrets.sub(_HIDDEN, str(value)), _LONGEST_TEXT // 2
        return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}…{text[-half:]}"


def line_handler(stream: TextIO, environ: Mapping[str, str]) -> logging.Handler:
    handler = logging.StreamHandler(stream)
    handler.setFormatter(LineFormatter(environ, readable=stream.isatty()))
    return handler
