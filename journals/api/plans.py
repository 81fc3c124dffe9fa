"""The answer to an apply or a plan."""

from functools import cache
from typing import Any

from rest_framework import serializers

from journals.api.errors import describe
from journals.api.shapes import PlanSerializer
from journals.control.files import Report


@cache
def counted(item: type[serializers.Serializer]) -> type[serializers.Serializer]:
    fields = {"count": serializers.IntegerField(), "results": item(many=True, help_text="The first ones.")}
    return type("Counted" + item.__name__.removesuffix("Serializer"), (serializers.Serializer,), fields)


class CountedNamesSerializer(serializers.Serializer):
    count = serializers.IntegerField()
    results = serializers.ListField(child=serializers.CharField(), help_text="The first ones.")


class KeptSerializer(serializers.Serializer):
    journal = serializers.CharField()
    field = serializers.CharField()
    value = serializers.CharField(help_text="Empty if it is unset.")
    in_file = serializers.CharField()
    by = serializers.CharField(help_text="Who set it.")


class BreachSerializer(serializers.Serializer):
    standard = serializers.CharField()
    journal = serializers.CharField()
    condition = serializers.CharField()
    field = serializers.CharField()
    found = serializers.CharField()


class UnprunedSerializer(serializers.Serializer):
    journal = serializers.CharField()
    why = serializers.CharField()


class AwaitingPruneSerializer(serializers.Serializer):
    journal = serializers.CharField()
    operation = serializers.IntegerField()


class DroppedSerializer(serializers.Serializer):
    matched = serializers.IntegerField()
    grace = serializers.CharField()
    deletes = CountedNamesSerializer()
    left = counted(UnprunedSerializer)(help_text="They may not be deleted.")
    waiting = counted(AwaitingPruneSerializer)(help_text="An earlier prune has yet to reach them.")
    operation = serializers.IntegerField(allow_null=True, help_text="After an apply that deletes any.")


class AppliedSerializer(PlanSerializer):
    kept = counted(KeptSerializer)(help_text="Fields that an action or a policy set, and that stay.")
    breaks = counted(BreachSerializer)(help_text="Of standards that are not enforced.")
    removals_to_follow = CountedNamesSerializer(help_text="On a link, each goes once its content is stored.")
    prune = DroppedSerializer(allow_null=True)


class QuestionSerializer(serializers.Serializer):
    option = serializers.CharField()
    message = serializers.CharField()


class FieldSummarySerializer(serializers.Serializer):
    field = serializers.CharField()
    risk = serializers.CharField(help_text="Such as `lowers the replication`, or empty.")
    count = serializers.IntegerField()
    examples = serializers.ListField(child=serializers.CharField())


class FilePlanSerializer(AppliedSerializer):
    drift = serializers.BooleanField(help_text="Whether an apply would change anything.")
    by_field = FieldSummarySerializer(many=True, help_text="What is risky comes first.")
    needs = QuestionSerializer(many=True, help_text="The consents that an apply would need.")
    approval = serializers.CharField(help_text="Why it would wait for a second person, or empty.")


def show_report(report: Report, limit: int, *, is_plan: bool) -> dict[str, Any]:
    document = report.to_dict(limit, is_plan=is_plan)
    for problem in document["problems"]:
        problem["code"] = describe(report.plan.problems[problem["journal"]])["code"]
    return document
