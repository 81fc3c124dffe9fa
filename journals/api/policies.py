"""Rules that schedule an action for every journal that matches."""

from typing import Any

from django.http import HttpResponse
from django.urls import path
from rest_framework import serializers

from journals import policies
from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import DelayField, Strict, selector_field
from journals.api.paging import PageQuery, page, page_of
from journals.api.parsers import Yaml
from journals.api.shapes import EffectSerializer
from journals.api.transitions import DaysQuery
from journals.models import Action, Policy
from journals.policies.files import export_policies, import_policies
from journals.policies.forecasts import simulate


class PolicySerializer(Strict):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField()
    selector = selector_field(required=False)
    saved_selector = serializers.CharField(
        required=False, allow_null=True, help_text="Instead of `selector`."
    )
    action = serializers.ChoiceField(Action.values)
    update = serializers.DictField(required=False, help_text="For `update`.")  # type: ignore[assignment]
    after = DelayField(required=False, help_text="A delay, such as `90s` or `7d`.")
    since = serializers.CharField(
        required=False, help_text="`matched`, `created`, `modified` or `label:NAME`."
    )
    grace = DelayField(required=False, allow_null=True, help_text="For `delete`; 24h unless given.")
    cap = serializers.IntegerField(required=False, help_text="It pauses past this many deletions an hour.")
    allow_wildcard = serializers.BooleanField(required=False)
    enabled = serializers.BooleanField(required=False, help_text="False unless given.")
    status = serializers.ChoiceField(["preview", "enabled", "paused"], read_only=True)
    paused_reason = serializers.CharField(read_only=True)
    author = serializers.CharField(read_only=True)


class ImportedSerializer(serializers.Serializer):
    results = PolicySerializer(many=True)


class ForecastDaySerializer(serializers.Serializer):
    date = serializers.DateField()
    count = serializers.IntegerField()
    sample = serializers.ListField(child=serializers.CharField())


class ForecastSerializer(serializers.Serializer):
    matched = serializers.IntegerField()
    due_now = serializers.IntegerField()
    blocked = serializers.IntegerField(help_text="Held, cancelled, or with no time in the label.")
    later = serializers.IntegerField(help_text="Due after the last day.")
    pauses_on = serializers.DateField(allow_null=True, help_text="When it would pass its cap.")
    sample = EffectSerializer(many=True)
    days = ForecastDaySerializer(many=True)


class Policies(Endpoint):
    @call("list_policies", Role.VIEWER, query=PageQuery, returns=page_of(PolicySerializer))
    def get(self) -> Any:
        """List policies."""
        found = policies.list_policies(actor=self.actor, region=self.region)
        return page(self, found, PolicySerializer().to_representation, "name")

    @call("create_policy", Role.OPERATOR, body=PolicySerializer, returns=PolicySerializer, status=201)
    def post(self) -> Any:
        """Add a policy."""
        return PolicySerializer(policies.save_policy(self.region, self.body, actor=self.actor)).data


class OnePolicy(Endpoint):
    @call("get_policy", Role.VIEWER, returns=PolicySerializer)
    def get(self, name: str) -> Any:
        """Show a policy."""
        return PolicySerializer(_find(self, name)).data

    @call("edit_policy", Role.OPERATOR, body=PolicySerializer, returns=PolicySerializer)
    def patch(self, name: str) -> Any:
        """Change, enable or disable a policy."""
        saved = policies.save_policy(self.region, self.body, actor=self.actor, policy=_find(self, name))
        return PolicySerializer(saved).data

    @call("delete_policy", Role.OPERATOR, status=204)
    def delete(self, name: str) -> None:
        """Delete a policy, and call off what it has scheduled."""
        policies.delete_policy(_find(self, name), actor=self.actor)


class Resume(Endpoint):
    @call("resume_policy", Role.OPERATOR, returns=PolicySerializer)
    def post(self, name: str) -> Any:
        """Let a paused policy go on, agreeing to all the deletions that are due."""
        return PolicySerializer(policies.resume_policy(_find(self, name), actor=self.actor)).data


class SavedForecast(Endpoint):
    @call("forecast_policy", Role.VIEWER, query=DaysQuery, returns=ForecastSerializer)
    def get(self, name: str) -> Any:
        """Show what a policy would do, day by day."""
        return ForecastSerializer(simulate(_find(self, name), self.query["days"], actor=self.actor)).data


class DraftForecast(Endpoint):
    @call("forecast_draft", Role.OPERATOR, query=DaysQuery, body=PolicySerializer, returns=ForecastSerializer)
    def post(self) -> Any:
        """Show what a policy would do, without saving it."""
        draft = policies.build_policy(self.region, self.body, actor=self.actor)
        return ForecastSerializer(simulate(draft, self.query["days"], actor=self.actor)).data


class PolicyFile(Endpoint):
    parser_classes = [Yaml]

    @call("export_policies", Role.VIEWER, returns={(200, Yaml.media_type): dict})
    def get(self) -> HttpResponse:
        """Download the region's policies as YAML."""
        return HttpResponse(export_policies(self.region, actor=self.actor), content_type=Yaml.media_type)

    @call("import_policies", Role.OPERATOR, request={Yaml.media_type: dict}, returns=ImportedSerializer)
    def post(self) -> Any:
        """Create or replace every policy in a YAML file, or none."""
        file: Any = self.request.data or b""
        return ImportedSerializer({"results": import_policies(self.region, file, actor=self.actor)}).data


def _find(view: Endpoint, name: str) -> Policy:
    return policies.find_policy(view.region, name, actor=view.actor)


IN_REGION = [
    path("policies/", Policies.as_view()),
    path("policies/<str:name>/", OnePolicy.as_view()),
    path("policies/<str:name>/resume/", Resume.as_view()),
    path("policies/<str:name>/forecast/", SavedForecast.as_view()),
    path("policy-forecast/", DraftForecast.as_view()),
    path("policy-file/", PolicyFile.as_view()),
]
