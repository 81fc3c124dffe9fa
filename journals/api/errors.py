"""The one shape of every refusal."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.db import InterfaceError, OperationalError
from rest_framework import exceptions, serializers
from rest_framework.response import Response
from rest_framework.settings import api_settings

from journals.errors import CatalogError, Conflict, Forbidden, NotFound, Unavailable
from journals.spec.errors import SpecError

log = logging.getLogger(__name__)

CODES = {
    400: "invalid",
    401: "unauthenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "refused",
    412: "conflict",
    413: "too_large",
    415: "unsupported_media_type",
    428: "precondition_required",
    500: "internal",
    503: "unavailable",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}
_STATUSES = {SpecError: 400, Forbidden: 403, NotFound: 404, Unavailable: 503, CatalogError: 409}


class ErrorSerializer(serializers.Serializer):
    code = serializers.ChoiceField(list(CODES.values()))
    message = serializers.CharField()
    field = serializers.CharField(allow_null=True, help_text="A path such as `journals[2].fragment.length`.")
    journal = serializers.CharField(required=False)
    file = serializers.CharField(required=False)
    line = serializers.IntegerField(required=False, help_text="In a YAML body.")


class ErrorsSerializer(serializers.Serializer):
    errors = ErrorSerializer(many=True)  # type: ignore[assignment]


def describe(problem: CatalogError | SpecError) -> dict[str, Any]:
    if isinstance(problem, Conflict):
        return _error(412, str(problem), journal=problem.journal)
    if isinstance(problem, SpecError):
        return _error(
            400, problem.problem, problem.field, journal=problem.journal, file=problem.file, line=problem.line
        )
    return _error(_status(problem), str(problem))


def respond(error: Exception, context: dict[str, Any]) -> Response:
    match error:
        case Conflict() if "If-Match" in context["request"].headers:
            return Response({"errors": [describe(error)]}, 412)
        case CatalogError() | SpecError():
            return Response(
                {"errors": [describe(error)]}, _status(error), headers=_HEADERS.get(_status(error))
            )
        case exceptions.ValidationError():
            return Response({"errors": list(_field_errors(error.detail, ""))}, 400)
        case exceptions.NotAuthenticated():
            return _refusal(401, "send a token as `Authorization: Bearer TOKEN`")
        case exceptions.UnsupportedMediaType():
            accepted = " or ".join(parser.media_type for parser in context["request"].parsers)
            return _refusal(415, f"send the body with Content-Type: {accepted}")
        case exceptions.APIException():
            return _refusal(error.status_code, str(error.detail))
        case SuspiciousOperation():
            return _refusal(400, str(error))
        case OperationalError() | InterfaceError():
            log.error("api.database_unavailable", extra={"error": error})
            return _refusal(503, "the database is unavailable; try again")
    log.error("api.failed", exc_info=error)
    return _refusal(500, "the server failed; its log has the cause")


def _status(problem: Exception) -> int:
    return next(status for kind, status in _STATUSES.items() if isinstance(problem, kind))


def _refusal(status: int, message: str) -> Response:
    return Response({"errors": [_error(status, message)]}, status, headers=_HEADERS.get(status))


def _error(status: int, message: str, field: str | None = None, **place: object) -> dict[str, Any]:
    known = {key: value for key, value in place.items() if value}
    return {"code": CODES.get(status, "invalid"), "message": message, "field": field, **known}


def _field_errors(detail: Any, path: str) -> Iterator[dict[str, Any]]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            if key == api_settings.NON_FIELD_ERRORS_KEY:
                yield from _field_errors(inner, path)
            else:
                step = f"[{key}]" if isinstance(key, int) else f".{key}" if path else key
                yield from _field_errors(inner, path + step)
    elif isinstance(detail, list):
        for inner in detail:
            yield from _field_errors(inner, path)
    else:
        yield _error(400, str(detail), path or None)
