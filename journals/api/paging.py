"""Pages that start after a key, so that a deep one costs what the first does and none skips a row."""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.core.signing import BadSignature, Signer
from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.utils.urls import replace_query_param

from journals.api.endpoint import Endpoint
from journals.api.inputs import Strict
from journals.catalog.browsing import beyond
from journals.spec.errors import SpecError


class LimitQuery(Strict):
    limit = serializers.IntegerField(default=100, min_value=1, max_value=10_000)


class PageQuery(LimitQuery):
    cursor = serializers.CharField(required=False, help_text="Follow `next` instead of setting this.")


@cache
def page_of(item: type[serializers.Serializer]) -> type[serializers.Serializer]:
    fields = {"results": item(many=True), "next": serializers.CharField(allow_null=True, help_text="A URL.")}
    return type(item.__name__.removesuffix("Serializer") + "Page", (serializers.Serializer,), fields)


def page(view: Endpoint, rows: QuerySet[Any], show: Callable[[Any], Any], *order: str) -> dict[str, Any]:
    """The fields of `order` are together unique, and either all or none have a `-` for descending."""
    keys, limit = [key.removeprefix("-") for key in order], view.query["limit"]
    if after := read_cursor(view):
        rows = beyond(rows, order, after)
    found = list(rows.order_by(*order)[: limit + 1])
    last = [str(getattr(found[limit - 1], key)) for key in keys] if len(found) > limit else None
    return {"results": [show(row) for row in found[:limit]], "next": last and url_after(view, last)}


def read_cursor(view: Endpoint) -> list[str] | None:
    try:
        return _signer(view).unsign_object(view.query["cursor"]) if "cursor" in view.query else None
    except BadSignature:
        raise SpecError("did not come from this list; follow a page's `next`", field="cursor") from None


def url_after(view: Endpoint, last: list[str]) -> str:
    return replace_query_param(view.request.build_absolute_uri(), "cursor", _signer(view).sign_object(last))


def _signer(view: Endpoint) -> Signer:
    """A signed cursor needs no other check before its values go into a query."""
    return Signer(salt=view.request.path + view.query.get("sort", ""), sep="~")
