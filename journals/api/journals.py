"""Journals, listed or one at a time."""

import re
from typing import Any
from urllib.parse import quote

from django.urls import path, re_path, reverse
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.exceptions import APIException
from rest_framework.response import Response

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict, TimingFields, optional_text, reason_field, selector_field
from journals.api.operations import AcknowledgementSerializer
from journals.api.paging import PageQuery, read_cursor, url_after
from journals.api.shapes import JournalSerializer
from journals.catalog.applying import apply
from journals.catalog.browsing import Search, field_hint
from journals.catalog.documents import document_rows
from journals.catalog.reads import find_journal
from journals.catalog.sorting import sorted_rows
from journals.content.documents import documents
from journals.control.scheduling import create_pending, schedule
from journals.errors import Conflict
from journals.models import JournalState
from journals.spec.conditions import parse_conditions, parse_sort
from journals.spec.documents import read_key, spec_from_dict
from journals.spec.edits import ANY_REVISION, Edit
from journals.spec.errors import SpecError, show
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.scalars import read_integer
from journals.spec.selectors import parse_selector

# A journal that was read can be sent back as it is.
_NOT_SPEC = frozenset(
    {"state", "mod_revision", "create_revision", "route", "hold", "wait_reason", "usage", "usage_unknown"}
)
# A proxy that compresses a response marks its ETag weak.
_ETAG = re.compile(r'(?:W/)?("?)([1-9][0-9]{0,17})\1')
_IF_MATCH = OpenApiParameter("If-Match", str, "header", description="The journal's ETag, or `*` for any.")
_WITH_ETAG = OpenApiParameter("ETag", str, "header", response=[200, 201], description="Its `mod_revision`.")


class PreconditionRequired(APIException):
    status_code = 428


class SearchQuery(Strict):
    selector = selector_field(required=False)
    state = serializers.ChoiceField(JournalState.values, required=False)
    prefix = serializers.CharField(required=False, max_length=512, help_text="The start of the name.")
    contains = serializers.CharField(required=False, max_length=512, help_text="Part of the name.")
    where = serializers.CharField(required=False, help_text="Conditions, such as `idle>30d, bytes>1GiB`.")


class ListQuery(SearchQuery, PageQuery):
    sort = serializers.CharField(required=False, help_text="A field. `-bytes` puts the largest first.")


class UsageSerializer(serializers.Serializer):
    bytes = serializers.IntegerField(help_text="Before compression, stored or not.")
    fragments = serializers.IntegerField()
    written_at = serializers.DateTimeField(allow_null=True, help_text="It errs late. Null if never written.")
    checked_at = serializers.DateTimeField()
    example = serializers.BooleanField(required=False, help_text="Only on the demo's made-up figures.")


class HoldSerializer(serializers.Serializer):
    by = serializers.CharField()
    reason = serializers.CharField()
    at = serializers.DateTimeField()


class ShownJournalSerializer(JournalSerializer):
    hold = HoldSerializer(allow_null=True, read_only=True)
    wait_reason = serializers.CharField(allow_null=True, read_only=True, help_text="Why its removal waits.")
    usage = UsageSerializer(allow_null=True, read_only=True)
    usage_unknown = serializers.CharField(allow_null=True, read_only=True, help_text="Why `usage` is null.")


class JournalPageSerializer(serializers.Serializer):
    results = ShownJournalSerializer(many=True)
    next = serializers.CharField(allow_null=True, help_text="A URL.")
    hint = serializers.CharField(required=False, help_text="If the selector seems to mean something else.")


class WriteQuery(Strict):
    reason = reason_field()


class PutQuery(WriteQuery):
    reuse_content = serializers.BooleanField(
        default=False,
        help_text="Create it although a deleted journal of that name left content in its store.",
    )


class CreateQuery(PutQuery, TimingFields):
    pending = serializers.BooleanField(default=False, help_text="With no time, it awaits `activate`.")


class DeleteQuery(WriteQuery):
    grace = optional_text("How long it stays frozen before it is removed; 24h unless given.")
    even_if_used = serializers.BooleanField(default=False, help_text="Although a shard uses it.")
    discard_unstored = serializers.BooleanField(
        default=False, help_text="Stop waiting for its store, and lose what is not stored."
    )


class Journals(Endpoint):
    @call("list_journals", Role.VIEWER, query=ListQuery, returns=JournalPageSerializer)
    def get(self) -> Any:
        """List journals, in name order unless `sort` gives another."""
        found, limit = search(self), self.query["limit"]
        keyed = sorted_rows(found, document_rows, read_cursor(self) or (), limit + 1)
        answer = {
            "results": list(documents(self.region, [row for _, row in keyed[:limit]])),
            "next": url_after(self, keyed[limit - 1][0]) if len(keyed) > limit else None,
        }
        if hint := field_hint(found):
            answer["hint"] = hint
        return answer

    @call(
        "create_journal",
        Role.OPERATOR,
        query=CreateQuery,
        request=JournalSerializer,
        returns={201: ShownJournalSerializer},
        parameters=[_WITH_ETAG],
    )
    def post(self) -> Response:
        """Create a journal.

        With `after` or `at`, it is `pending` until then, and gRPC clients do not see it.
        """
        spec, options = read_spec(self.request.data), self.query
        reuse = options.pop("reuse_content")
        if options.pop("pending") or options.get("after") or options.get("at"):
            create_pending(self.region, spec, actor=self.actor, reuses_content=reuse, **options)
        else:
            apply(
                self.region,
                [Edit(spec.name, spec, 0)],
                actor=self.actor,
                reason=options["reason"],
                reuses_content=reuse,
            )
        return _journal(self, spec.name, created=True)


class OneJournal(Endpoint):
    @call("get_journal", Role.VIEWER, returns=ShownJournalSerializer, parameters=[_WITH_ETAG])
    def get(self, name: str) -> Response:
        """Show a journal."""
        return _journal(self, name)

    @call(
        "put_journal",
        Role.OPERATOR,
        query=PutQuery,
        request=JournalSerializer,
        returns={200: ShownJournalSerializer, 201: ShownJournalSerializer},
        parameters=[_IF_MATCH, _WITH_ETAG],
    )
    def put(self, name: str) -> Response:
        """Replace or create a journal.

        To replace one, give its revision in `If-Match` or as `mod_revision`.
        """
        body: Any = self.request.data
        edit = Edit(name, read_spec(body, name), self._if_match(name) or read_revision(body))
        try:
            plan = apply(
                self.region,
                [edit],
                actor=self.actor,
                reason=self.query["reason"],
                reuses_content=self.query["reuse_content"],
            )
        except Conflict as conflict:
            if conflict.expected or "mod_revision" in body:
                raise
            raise PreconditionRequired(f"{conflict}; to replace it, send its ETag in If-Match") from None
        return _journal(self, name, created=plan.counts()["create"] == 1)

    @call(
        "delete_journal",
        Role.OPERATOR,
        query=DeleteQuery,
        returns=AcknowledgementSerializer,
        status=202,
        parameters=[_IF_MATCH],
    )
    def delete(self, name: str) -> Any:
        """Freeze a journal now, and remove it after a grace.

        Until then, cancelling the `delete` timer puts it back.
        """
        expected = self._if_match(name)
        answer = schedule(
            self.region, "delete", actor=self.actor, journal=name, expected_revision=expected, **self.query
        )
        return AcknowledgementSerializer(answer).data

    def _if_match(self, name: str) -> int | None:
        if (header := self.request.headers.get("If-Match")) is None:
            return None
        if header == "*":
            return find_journal(self.region, name, actor=self.actor).mod_revision
        if etag := _ETAG.fullmatch(header):
            return int(etag[2])
        raise SpecError(
            f'{show(header)} is not allowed; expected one ETag, such as "7", or *', field="If-Match"
        )


def search(view: Endpoint) -> Search:
    given = view.query.get
    return Search(
        view.region,
        view.actor,
        selector=parse_selector(given("selector", "")),
        name_part=given("contains", ""),
        state=given("state", ""),
        prefix=given("prefix", ""),
        where=parse_conditions(given("where", "")),
        sort=parse_sort(given("sort", "")),
    )


def read_spec(data: object, default_name: str = "") -> JournalSpec:
    if isinstance(data, dict):
        data = {"name": default_name} | {key: value for key, value in data.items() if key not in _NOT_SPEC}
    return spec_from_dict(data)


def read_revision(data: dict[str, Any]) -> int | None:
    """A journal that gives none must not exist yet."""
    revision = read_key(data, "mod_revision", read_integer) or 0
    return None if revision == ANY_REVISION else revision


def _journal(view: Endpoint, name: str, created: bool = False) -> Response:
    journal = find_journal(view.region, name, actor=view.actor)
    headers = {"ETag": f'"{journal.mod_revision}"'}
    if created:
        headers["Location"] = reverse("api:journals", args=[view.region.name]) + quote(name, safe="")
    return Response(next(documents(view.region, [journal])), 201 if created else 200, headers=headers)


IN_REGION = [
    path("journals/", Journals.as_view(), name="journals"),
    # A name holds slashes, so nothing can follow it. It never ends in one, so one is dropped.
    re_path(r"^journals/(?P<name>.+?)/?\Z", OneJournal.as_view()),
]
