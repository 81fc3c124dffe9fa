"""Rules that schedule an action for every journal that matches."""

from typing import Any

from django.http import HttpResponse
from django.urls import path
from rest_framework import serializers

from journals import policies
from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import DelayField, Strict, selector_field
from journals.api.operations import EffectSerializer
from journals.api.paging import PageQuery, page, page_of
from journals.api.parsers import Yaml
from journals.api.transitions import DaysQuery
from journals.models import Action, Policy
from journals.policies.files import export_policies, import_policies
from journals.policies.forecasts import simulate
from journals.policies.refusals import with_refusals


def _text(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, allow_null=True, help_text=help_text)


class PolicySerializer(Strict):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField()
    selector = selector_field(required=False)
    saved_selector = serializers.CharField(
        required=False, allow_null=True, help_text="Instead of `selector`."
    )
    where = _text("Conditions, such as `idle>30d, bytes<1GiB`.")
    action = serializers.ChoiceField(Action.values)
    update = serializers.DictField(required=False, help_text="For `update`.")  # type: ignore[assignment]
    after = DelayField(required=False, help_text="A delay, such as `90s` or `7d`.")
    since = serializers.CharField(
        required=False, help_text="`matched`, `created`, `modified`, `written` or `label:NAME`."
    )
    grace = DelayField(
        required=False, allow_null=True, help_text="For `delete` and `erase`; 24h unless given."
    )
    quiet_for = DelayField(
        required=False,
        allow_null=True,
        help_text="`delete` and `erase` spare a journal that was written this lately. Unless given, it is "
        "`after` when that counts from `written`, and otherwise 24h.",
    )
    even_if_used = serializers.BooleanField(required=False, help_text="Spare no journal for being in use.")
    cron = _text("Act only at these times, such as `0 3 * * *`. Each run is an operation.")
    zone = _text("Of `cron`, such as `Europe/Berlin`; UTC unless given.")
    cap = serializers.IntegerField(required=False, help_text="It pauses past this many deletions an hour.")
    byte_cap = serializers.IntegerField(required=False, help_text="It pauses past pruning this many an hour.")
    allow_wildcard = serializers.BooleanField(required=False)
    enabled = serializers.BooleanField(required=False, help_text="False unless given.")
    status = serializers.ChoiceField(["preview", "enabled", "paused"], read_only=True)
    paused_reason = serializers.CharField(read_only=True)
    next_run_at = serializers.DateTimeField(read_only=True, allow_null=True)
    refused = serializers.IntegerField(read_only=True, help_text="Journals whose action was refused.")
    author = serializers.CharField(read_only=True, help_text="It acts with this user's present rights.")
    limited_to = serializers.ListField(
        child=serializers.CharField(),
        read_only=True,
        help_text="The grants that it was made under. If there are any, it reaches only what they match.",
    )


class ImportedSerializer(serializers.Serializer):
    results = PolicySerializer(many=True)


class ForecastDaySerializer(serializers.Serializer):
    date = serializers.DateField()
    count = serializers.IntegerField()
    sample = serializers.ListField(child=serializers.CharField())


class ForecastSerializer(serializers.Serializer):
    matched = serializers.IntegerField()
    due_now = serializers.IntegerField()
    blocked = serializers.IntegerField(help_text="Held, exempt, refused, or with no time in the label.")
    waiting = serializers.IntegerField(help_text="In use, or of unknown usage.")
    later = serializers.IntegerField(help_text="Due after the last day.")
    pauses_on = serializers.DateField(allow_null=True, help_text="When it would pass its cap.")
    sample = EffectSerializer(many=True)
    days = ForecastDaySerializer(many=True)
    hint = serializers.CharField(help_text="Set if the selector seems to mean a field.")


class Policies(Endpoint):
    @call("list_policies", Role.VIEWER, query=PageQuery, returns=page_of(PolicySerializer))
    def get(self) -> Any:
        """List policies."""
        found = with_refusals(policies.list_policies(actor=self.actor, region=self.region))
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


class Adopt(Endpoint):
    @call("adopt_policy", Role.OPERATOR, returns=PolicySerializer)
    def post(self, name: str) -> Any:
        """Become a policy's author, so that it goes on after the last one has left."""
        return PolicySerializer(policies.adopt_policy(_find(self, name), actor=self.actor)).data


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
    path("policies/<str:name>/adopt/", Adopt.as_view()),
    path("policies/<str:name>/forecast/", SavedForecast.as_view()),
    path("policy-forecast/", DraftForecast.as_view()),
    path("policy-file/", PolicyFile.as_view()),
]
