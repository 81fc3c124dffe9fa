"""What every call goes through: who is asking, their role, the region, and a checked query and body."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django.db import transaction
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.permissions import IsAuthenticated
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from journals.access.actors import Actor, Role
from journals.access.api_tokens import actor_with
from journals.access.reach import find_region
from journals.api.authentication import BearerToken
from journals.api.errors import ErrorsSerializer, respond
from journals.api.inputs import Strict
from journals.api.parsers import Json
from journals.errors import NotFound
from journals.models import Region
from journals.spec.errors import SpecError, show

Handler = Callable[..., Any]


class _AlwaysJson(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class _AsciiJson(JSONRenderer):
    # Escaping is faster, and an error may quote input that UTF-8 cannot encode.
    ensure_ascii = True


class Endpoint(APIView):
    # Its handlers are decorated with `call`, which sets these.
    actor: Actor
    region: Region
    query: dict[str, Any]
    body: dict[str, Any]

    # Not in the settings, which in another project belong to that project's own API.
    authentication_classes = [BearerToken]
    permission_classes = [IsAuthenticated]
    parser_classes: Sequence[type[BaseParser]] = [Json]
    renderer_classes = [_AsciiJson]
    content_negotiation_class = _AlwaysJson
    metadata_class = None

    @classmethod
    def as_view(cls, **options: Any) -> Any:
        """A write to a linked region calls its cluster, which must not happen inside a transaction."""
        return transaction.non_atomic_requests(super().as_view(**options))

    def get_exception_handler(self) -> Handler:
        return respond

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these query parameters that were sent."""
        return {name: self.query[name] for name in names if name in self.query}


def call(
    operation_id: str,
    role: Role,
    *,
    query: type[Strict] = Strict,
    body: type[Strict] | None = None,
    returns: Any = None,
    status: int = 200,
    **schema: Any,
) -> Callable[[Handler], Handler]:
    """Declare a handler once, for both the checks and the schema.

    It gets the path's parameters other than the region, and returns a response or the data for one.
    `returns` describes that data, or maps statuses to descriptions. `schema` goes to `extend_schema`;
    a handler that reads the body itself describes it there, as `request`.
    """

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        def handle(self: Endpoint, request: Request, /, region: str | None = None, **path: Any) -> Any:
            self.actor = actor_with(request.auth)
            self.actor.require(role)
            if region is not None:
                self.region = find_region(region, actor=self.actor)
            self.query = _checked(query(data=request.query_params))
            if body:
                self.body = _checked(body(data=request.data, partial=request.method == "PATCH"))
            elif "request" not in schema and request.stream and request.data:
                raise SpecError("this call takes no body; any options that it has go in the query")
            result = handler(self, **path)
            return result if isinstance(result, HttpResponseBase) else Response(result, status)

        summary, _, details = (inspect.getdoc(handler) or "").partition("\n\n")
        successes = returns if isinstance(returns, dict) else {status: returns}
        declared = {
            "operation_id": operation_id,
            "summary": summary.removesuffix("."),
            "description": f"{details}\n\nNeeds the {role} role.".strip(),
            "tags": [handler.__module__.rpartition(".")[2]],
            "request": body,
            "responses": {**successes, "4XX": ErrorsSerializer, 503: ErrorsSerializer},
            **schema,
            "parameters": [*([] if query is Strict else [query]), *schema.get("parameters", ())],
        }
        return extend_schema(**declared)(handle)

    return decorate


def _checked(serializer: Serializer) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


class Unknown(Endpoint):
    # Also stands in for APPEND_SLASH, whose redirect would turn a POST into a GET.
    schema = None

    def initial(self, request: Request, *_: Any, **__: Any) -> None:
        super().initial(request)
        hint = (
            "/api/docs/ lists the calls" if request.path.endswith("/") else "does the path lack its last /?"
        )
        raise NotFound(f"there is no call at {show(request.path)}; {hint}")
