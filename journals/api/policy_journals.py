"""A policy's journals that are due, waiting, refused or exempt."""

from typing import Any

from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict
from journals.api.paging import PageQuery, page, page_of
from journals.policies import find_policy
from journals.policies.exemptions import lift_exemptions
from journals.policies.refusals import retry_refusals
from journals.policies.standings import Standing, list_matches
from journals.spec.errors import SpecError

TAGS = ["policies"]


class StandingQuery(PageQuery):
    standing = serializers.ChoiceField(
        [each.value for each in Standing], help_text="`due` are those that a resume or the next run takes."
    )


class PolicyJournalSerializer(serializers.Serializer):
    journal = serializers.CharField()
    due_at = serializers.DateTimeField(allow_null=True)
    reason = serializers.CharField(help_text="Why it waits, was refused or is exempt.")
    by = serializers.CharField(help_text="Who made it exempt.")
    at = serializers.DateTimeField(allow_null=True, help_text="Since when it has stood so.")


class ChosenJournalsSerializer(Strict):
    journals = serializers.ListField(child=serializers.CharField(), required=False)
    all = serializers.BooleanField(default=False, help_text="Instead of `journals`.")

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        if ("journals" in fields) == fields["all"]:
            raise SpecError("expected either journals or all, and not both", field="journals")
        return fields


class RetriedJournalsSerializer(serializers.Serializer):
    journals = serializers.IntegerField()


class LiftedSerializer(RetriedJournalsSerializer):
    due_now = serializers.IntegerField(help_text="How many of them the policy acts on at once.")


class Journals(Endpoint):
    @call(
        "list_policy_journals",
        Role.VIEWER,
        query=StandingQuery,
        returns=page_of(PolicyJournalSerializer),
        tags=TAGS,
    )
    def get(self, name: str) -> Any:
        """List a policy's journals that are due, waiting, refused or exempt."""
        policy = find_policy(self.region, name, actor=self.actor)
        matches = list_matches(policy, Standing(self.query["standing"]), actor=self.actor)
        return page(self, matches, PolicyJournalSerializer().to_representation, "journal")


class Retry(Endpoint):
    @call(
        "retry_policy",
        Role.OPERATOR,
        body=ChosenJournalsSerializer,
        returns=RetriedJournalsSerializer,
        tags=TAGS,
    )
    def post(self, name: str) -> Any:
        """Try a policy's refused actions again."""
        policy = find_policy(self.region, name, actor=self.actor)
        return {"journals": retry_refusals(policy, self.body.get("journals"), actor=self.actor)}


class Lift(Endpoint):
    @call(
        "lift_exemptions", Role.OPERATOR, body=ChosenJournalsSerializer, returns=LiftedSerializer, tags=TAGS
    )
    def post(self, name: str) -> Any:
        """Lift exemptions, so that a policy takes those journals again."""
        policy = find_policy(self.region, name, actor=self.actor)
        return lift_exemptions(policy, self.body.get("journals"), actor=self.actor)._asdict()


IN_REGION = [
    path("policies/<str:name>/journals/", Journals.as_view()),
    path("policies/<str:name>/retry/", Retry.as_view()),
    path("policies/<str:name>/lift/", Lift.as_view()),
]
