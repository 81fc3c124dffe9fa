"""Many journals at once: apply, plan and export."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import path
from drf_spectacular.utils import OpenApiExample
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import LongText, Strict, optional_text, reason_field, selector_field
from journals.api.journals import SearchQuery, read_revision, read_spec, search
from journals.api.paging import LimitQuery
from journals.api.parsers import JsonBatch, YamlBatch
from journals.api.plans import AppliedSerializer, FilePlanSerializer, show_report
from journals.api.shapes import EXAMPLE_JOURNAL, JournalSerializer
from journals.catalog.documents import json_lines, yaml_tree
from journals.control.files import Options, apply_files, plan_files, read_files
from journals.spec.documents import read_key
from journals.spec.edits import Edit, ValidEdits, check_batch_size, validate_edits
from journals.spec.errors import SpecError
from journals.spec.scalars import read_boolean, unexpected
from journals.spec.trees import Tree

NDJSON = "application/x-ndjson"


class FileSerializer(Strict):
    name = serializers.CharField(help_text="Only for messages.")
    text = LongText(help_text="A gazctl YAML tree.")


class BatchSerializer(Strict):
    journals = serializers.ListField(
        child=serializers.DictField(),
        required=False,
        help_text="Each is a Journal, or `{name, delete: true, mod_revision}`.",
    )
    files = FileSerializer(many=True, required=False, allow_empty=False, help_text="Instead of `journals`.")


def _switch(help_text: str) -> serializers.BooleanField:
    return serializers.BooleanField(default=False, help_text=help_text)


class BatchQuery(LimitQuery):
    overwrite = _switch("Let a journal with no revision replace a stored one, but for what actions have set.")
    force = _switch("Overwrite what actions and policies have set too.")
    prune = selector_field(
        required=False, help_text="Delete each match of this selector that the body lacks."
    )
    grace = optional_text("For `prune`: from freezing to removal; 24h unless given.")
    allow_wildcard = _switch("Accept a `prune` that is empty or has an empty value.")
    allow_empty = _switch("Accept a file that has no journals.")
    allow_most = _switch("Accept a prune of more than half of the match.")
    reuse_content = _switch("Let a new journal serve what a deleted one left under its name.")


class PlanQuery(BatchQuery):
    check = _switch("Compare contents alone, so that no revision is in conflict.")


class ApplyQuery(BatchQuery):
    reason = reason_field()


class ExportQuery(SearchQuery):
    format = serializers.ChoiceField(["ndjson", "yaml"], default="ndjson")


_BATCH: dict[str, Any] = {
    "request": {JsonBatch.media_type: BatchSerializer, YamlBatch.media_type: dict},
    "examples": [
        OpenApiExample("A new journal", {"journals": [EXAMPLE_JOURNAL]}, request_only=True),
        OpenApiExample("A tree", EXAMPLE_JOURNAL, request_only=True, media_type=YamlBatch.media_type),
    ],
}


class Batch(Endpoint):
    parser_classes = [JsonBatch, YamlBatch]

    def read(self) -> tuple[Tree, Options]:
        body: object = self.request.data
        options = Options.among(self.query)
        if isinstance(body, bytes):
            return read_files([("", body)], options), options
        if isinstance(body, dict) and list(body) == ["files"]:
            (batch := BatchSerializer(data=body)).is_valid(raise_exception=True)
            return read_files(
                [(each["name"], each["text"]) for each in batch.validated_data["files"]], options
            ), options
        edits = _read_batch(body)
        return Tree(edits, empty_files=[] if edits else ["the body"]), options


class Apply(Batch):
    @call("apply", Role.OPERATOR, query=ApplyQuery, returns=AppliedSerializer, **_BATCH)
    def post(self) -> Any:
        """Create, update and delete journals, all or none.

        The body is JSON, or a gazctl YAML tree. A delete in it has no grace, and can be restored.
        A prune starts an operation, which a worker runs.
        """
        report = apply_files(self.region, *self.read(), actor=self.actor)
        return show_report(report, self.query["limit"], is_plan=False)


class PlanApply(Batch):
    @call("plan", Role.VIEWER, query=PlanQuery, returns=FilePlanSerializer, **_BATCH)
    def post(self) -> Any:
        """Show what an apply would do, with every conflict."""
        report = plan_files(self.region, *self.read(), actor=self.actor)
        return show_report(report, self.query["limit"], is_plan=True)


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


def _read_batch(body: object) -> ValidEdits:
    if not (isinstance(body, dict) and list(body) == ["journals"] and isinstance(body["journals"], list)):
        raise SpecError('expected {"journals": [...]}, {"files": [...]} or a YAML tree', field="journals")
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
        return validate_edits(edits)
    except SpecError as error:
        index = max(index for index, edit in enumerate(edits) if edit.name == (error.journal or ""))
        raise _in_item(error, index) from None


def _in_item(error: SpecError, index: int) -> SpecError:
    field = "mod_revision" if error.field == "revision" else error.field
    error.field = f"journals[{index}].{field}" if field else f"journals[{index}]"
    return error


IN_REGION = [
    path("apply/", Apply.as_view()),
    path("plan/", PlanApply.as_view()),
    path("export/", Export.as_view()),
]
