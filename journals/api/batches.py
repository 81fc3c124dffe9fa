"""Many journals at once: apply, plan and export."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import reason_field
from journals.api.journals import SearchQuery, read_revision, read_spec, search
from journals.api.paging import LimitQuery
from journals.api.parsers import JsonBatch, YamlBatch
from journals.api.shapes import JournalSerializer, PlanSerializer, show_plan
from journals.catalog.applying import apply, plan_apply
from journals.catalog.documents import json_lines, yaml_tree
from journals.spec.documents import read_key
from journals.spec.edits import Edit, check_batch_size, overwriting, validate_edits
from journals.spec.errors import SpecError
from journals.spec.scalars import read_boolean, unexpected
from journals.spec.trees import read_tree

NDJSON = "application/x-ndjson"


class BatchSerializer(serializers.Serializer):
    journals = serializers.ListField(
        child=serializers.DictField(),
        help_text="Each is a Journal, or `{name, delete: true, mod_revision}`.",
    )


class PlanQuery(LimitQuery):
    overwrite = serializers.BooleanField(
        default=False, help_text="Let a journal that gives no revision replace a stored one."
    )


class ApplyQuery(PlanQuery):
    reason = reason_field()


class ExportQuery(SearchQuery):
    format = serializers.ChoiceField(["ndjson", "yaml"], default="ndjson")


_BATCH = {JsonBatch.media_type: BatchSerializer, YamlBatch.media_type: dict}


class Batch(Endpoint):
    parser_classes = [JsonBatch, YamlBatch]

    def edits(self) -> list[Edit]:
        body: object = self.request.data
        edits = read_tree(body) if isinstance(body, bytes) else _read_batch(body)
        return overwriting(edits) if self.query["overwrite"] else edits


class Apply(Batch):
    @call("apply", Role.OPERATOR, query=ApplyQuery, request=_BATCH, returns=PlanSerializer)
    def post(self) -> Any:
        """Create, update and delete journals, all or none.

        The body is JSON, or a gazctl YAML tree. A delete here is immediate, and can be restored.
        """
        plan = apply(self.region, self.edits(), actor=self.actor, reason=self.query["reason"])
        return show_plan(plan, self.query["limit"])


class PlanApply(Batch):
    @call("plan", Role.VIEWER, query=PlanQuery, request=_BATCH, returns=PlanSerializer)
    def post(self) -> Any:
        """Show what an apply would do, with every conflict."""
        return show_plan(plan_apply(self.region, self.edits(), actor=self.actor), self.query["limit"])


class Export(Endpoint):
    @call(
        "export",
        Role.VIEWER,
        query=ExportQuery,
        returns={(200, NDJSON): JournalSerializer, (200, YamlBatch.media_type): dict},
    )
    def get(self) -> HttpResponseBase:
        """Download the matching journals, as of one revision.

        `ndjson` streams one journal a line. `yaml` is a tree that gazctl can apply.
        """
        journals = search(self).journals
        if self.query["format"] == "yaml":
            return HttpResponse(yaml_tree(journals), content_type=YamlBatch.media_type)
        return StreamingHttpResponse(json_lines(journals), content_type=NDJSON)


def _read_batch(body: object) -> list[Edit]:
    if not (isinstance(body, dict) and list(body) == ["journals"] and isinstance(body["journals"], list)):
        raise SpecError('expected {"journals": [...]} and nothing else, or a YAML tree', field="journals")
    check_batch_size(len(body["journals"]))
    edits = []
    for index, item in enumerate(body["journals"]):
        try:
            if not isinstance(item, dict):
                raise unexpected(item, "a mapping of a journal's fields")
            spec = read_spec({key: value for key, value in item.items() if key != "delete"})
            delete = read_key(item, "delete", read_boolean)
            edits.append(Edit(spec.name, None if delete else spec, read_revision(item)))
        except SpecError as error:
            raise _in_item(error, index) from None
    try:
        validate_edits(edits)
    except SpecError as error:
        index = max(index for index, edit in enumerate(edits) if edit.name == (error.journal or ""))
        raise _in_item(error, index) from None
    return edits


def _in_item(error: SpecError, index: int) -> SpecError:
    field = "mod_revision" if error.field == "revision" else error.field
    error.field = f"journals[{index}].{field}" if field else f"journals[{index}]"
    return error


IN_REGION = [
    path("apply/", Apply.as_view()),
    path("plan/", PlanApply.as_view()),
    path("export/", Export.as_view()),
]
