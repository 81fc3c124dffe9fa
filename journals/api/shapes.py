"""A journal and a plan, for the schema. journals.spec reads and writes a journal's fields."""

from typing import Any

from drf_spectacular.utils import OpenApiExample, extend_schema_serializer
from rest_framework import serializers

from journals.api.errors import ErrorSerializer, describe
from journals.catalog.steps import Plan
from journals.models import JournalState
from journals.spec.diff import FieldChange
from journals.spec.journal_pb2 import CompressionCodec, JournalSpec

EXAMPLE_JOURNAL = {
    "name": "examples/orders/part-000",
    "replication": 3,
    "labels": [{"name": "env", "value": "dev"}],
    "fragment": {
        "length": 2**28,
        "compression_codec": "SNAPPY",
        "refresh_interval": "5m",
        "retention": "30d",
    },
}


class LabelSerializer(serializers.Serializer):
    name = serializers.CharField()
    value = serializers.CharField(allow_blank=True)


class FragmentSerializer(serializers.Serializer):
    length = serializers.IntegerField(help_text="Bytes.")
    compression_codec = serializers.ChoiceField(CompressionCodec.keys()[1:])
    stores = serializers.ListField(child=serializers.CharField(), required=False)
    refresh_interval = serializers.CharField(help_text="With its unit, such as `5m` or `30d`.")
    retention = serializers.CharField(required=False, help_text="With its unit, such as `5m` or `30d`.")
    flush_interval = serializers.CharField(required=False, help_text="With its unit, such as `5m` or `30d`.")
    path_postfix_template = serializers.CharField(required=False, allow_blank=True)


class SuspendSerializer(serializers.Serializer):
    level = serializers.ChoiceField(JournalSpec.Suspend.Level.keys())
    offset = serializers.IntegerField()


@extend_schema_serializer(examples=[OpenApiExample("A new journal", EXAMPLE_JOURNAL, request_only=True)])
class JournalSerializer(serializers.Serializer):
    name = serializers.CharField()
    replication = serializers.IntegerField()
    labels = LabelSerializer(many=True, required=False)
    fragment = FragmentSerializer()
    flags = serializers.ChoiceField(JournalSpec.Flag.keys(), required=False)
    max_append_rate = serializers.IntegerField(required=False, help_text="Bytes a second; 0 for no limit.")
    suspend = SuspendSerializer(required=False)
    state = serializers.ChoiceField(JournalState.values, read_only=True)
    mod_revision = serializers.IntegerField(
        required=False, help_text="In a write, the revision to expect: 0 for a new journal, -1 for any."
    )
    create_revision = serializers.IntegerField(read_only=True)
    route = serializers.DictField(read_only=True, allow_null=True, help_text="In a linked region.")


class FieldChangeSerializer(serializers.Serializer):
    field = serializers.CharField()
    before = serializers.CharField(help_text="Empty if the field was not set.")
    after = serializers.CharField()
    risk = serializers.CharField(required=False, help_text="Such as `shortens the retention`.")


class StepSerializer(serializers.Serializer):
    journal = serializers.CharField()
    kind = serializers.ChoiceField(["create", "update", "delete"])
    diff = FieldChangeSerializer(many=True)
    spared = serializers.BooleanField(
        required=False, help_text="It calls off the deletion that a prune began."
    )


class PlanCountsSerializer(serializers.Serializer):
    create = serializers.IntegerField()  # type: ignore[assignment]
    update = serializers.IntegerField()  # type: ignore[assignment]
    delete = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    problems = serializers.IntegerField()


class PlanSerializer(serializers.Serializer):
    revision = serializers.IntegerField(help_text="The region's, after a write.")
    counts = PlanCountsSerializer()
    changes = StepSerializer(many=True, help_text="The first ones; `counts` covers all.")
    problems = ErrorSerializer(many=True, help_text="The first ones. A write with any is refused whole.")


def show_diff(changes: list[FieldChange]) -> list[dict[str, str]]:
    return [change.to_dict() for change in changes]


def show_plan(plan: Plan, limit: int) -> dict[str, Any]:
    return {
        "revision": plan.revision,
        "counts": {**plan.counts(), "problems": len(plan.problems)},
        "changes": [
            {"journal": step.name, "kind": step.kind, "diff": show_diff(step.diff())}
            for step in plan.steps[:limit]
        ],
        "problems": [
            {**describe(problem), "journal": name} for name, problem in list(plan.problems.items())[:limit]
        ],
    }
