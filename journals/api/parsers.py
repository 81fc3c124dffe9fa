"""Request bodies, each kind with a limit on its size."""

import json
from typing import IO, Any

from rest_framework.exceptions import APIException
from rest_framework.parsers import BaseParser

from journals.spec.errors import SpecError, show

MAX_BODY_BYTES = 4 * 2**20
MAX_BATCH_BYTES = 128 * 2**20


class TooLarge(APIException):
    status_code = 413
    default_code = "too_large"


class Json(BaseParser):
    media_type = "application/json"
    limit = MAX_BODY_BYTES

    def parse(self, stream: IO[bytes], media_type: Any = None, parser_context: Any = None) -> Any:
        data = _read(stream, self.limit)
        try:
            return json.loads(data, object_pairs_hook=_each_key_once, parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            raise SpecError(f"the body is not valid JSON: {error}") from None


class JsonBatch(Json):
    limit = MAX_BATCH_BYTES


class Yaml(BaseParser):
    """Gives the bytes, for the reader of that kind of file."""

    media_type = "application/yaml"
    limit = MAX_BODY_BYTES

    def parse(self, stream: IO[bytes], media_type: Any = None, parser_context: Any = None) -> Any:
        return _read(stream, self.limit)


class YamlBatch(Yaml):
    limit = MAX_BATCH_BYTES


def _read(stream: IO[bytes], limit: int) -> bytes:
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise TooLarge(f"the body is too large; this call takes at most {limit >> 20} MiB")
    return data


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {show(key)} is given twice")
        mapping[key] = value
    return mapping


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")
