"""What journals must look like, and those that do not."""

from bisect import bisect_right
from typing import Any

from django.http import HttpResponse
from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict, selector_field
from journals.api.paging import PageQuery, page, page_of, read_cursor, url_after
from journals.api.parsers import Yaml
from journals.api.plans import BreachSerializer
from journals.control import standards
from journals.control.standards.files import export_standards, import_standards
from journals.models.standard import Standard


class StandardSerializer(Strict):
    name = serializers.CharField()
    selector = selector_field()
    require = serializers.CharField(help_text="Conditions, such as `replication>=3, labels.owner!=unset`.")
    enforce = serializers.BooleanField(required=False, help_text="Refuse a write that would newly break it.")


class ImportedStandardsSerializer(serializers.Serializer):
    results = StandardSerializer(many=True)


class BreachQuery(PageQuery):
    standard = serializers.CharField(required=False, help_text="Every one, unless given.")


class RemedySerializer(serializers.Serializer):
    standard = serializers.CharField()
    condition = serializers.CharField()
    journals = serializers.IntegerField()
    selector = serializers.CharField(source="standard.selector")
    where = serializers.CharField(help_text="With `selector`, it finds those journals.")
    field = serializers.CharField(help_text="For an `update`.")
    value = serializers.CharField(allow_null=True, help_text="`VALUE` if the condition leaves that to you.")


class BreachPageSerializer(serializers.Serializer):
    count = serializers.IntegerField()
    results = BreachSerializer(many=True)
    next = serializers.CharField(allow_null=True, help_text="A URL.")
    remedies = RemedySerializer(many=True, help_text="The bulk updates that would mend them all.")


class Standards(Endpoint):
    @call("list_standards", Role.VIEWER, query=PageQuery, returns=page_of(StandardSerializer))
    def get(self) -> Any:
        """List standards."""
        found = standards.list_standards(self.region, actor=self.actor)
        return page(self, found, StandardSerializer().to_representation, "name")

    @call("create_standard", Role.ADMIN, body=StandardSerializer, returns=StandardSerializer, status=201)
    def post(self) -> Any:
        """Add a standard."""
        return StandardSerializer(standards.save_standard(self.region, self.body, actor=self.actor)).data


class OneStandard(Endpoint):
    @call("get_standard", Role.VIEWER, returns=StandardSerializer)
    def get(self, name: str) -> Any:
        """Show a standard."""
        return StandardSerializer(_find(self, name)).data

    @call("edit_standard", Role.ADMIN, body=StandardSerializer, returns=StandardSerializer)
    def patch(self, name: str) -> Any:
        """Change a standard, or whether it is enforced."""
        saved = standards.save_standard(self.region, self.body, actor=self.actor, standard=_find(self, name))
        return StandardSerializer(saved).data

    @call("delete_standard", Role.ADMIN, status=204)
    def delete(self, name: str) -> None:
        """Remove a standard."""
        standards.remove_standard(_find(self, name), actor=self.actor)


class Breaches(Endpoint):
    @call("list_breaches", Role.VIEWER, query=BreachQuery, returns=BreachPageSerializer)
    def get(self) -> Any:
        """List each condition of a standard that a journal fails."""
        name, limit = self.query.get("standard"), self.query["limit"]
        checked = (
            [_find(self, name)] if name else list(standards.list_standards(self.region, actor=self.actor))
        )
        breaches = standards.find_breaches(self.region, checked, actor=self.actor)
        start = bisect_right(breaches, tuple(read_cursor(self) or ()), key=lambda breach: breach.key)
        shown = breaches[start : start + limit]
        return {
            "count": len(breaches),
            "results": [breach.to_dict() for breach in shown],
            "next": url_after(self, list(shown[-1].key)) if start + limit < len(breaches) else None,
            "remedies": RemedySerializer(standards.remedies_for(checked, breaches), many=True).data,
        }


class StandardFile(Endpoint):
    parser_classes = [Yaml]

    @call("export_standards", Role.VIEWER, returns={(200, Yaml.media_type): dict})
    def get(self) -> HttpResponse:
        """Download the region's standards as YAML."""
        return HttpResponse(export_standards(self.region, actor=self.actor), content_type=Yaml.media_type)

    @call(
        "import_standards", Role.ADMIN, request={Yaml.media_type: dict}, returns=ImportedStandardsSerializer
    )
    def post(self) -> Any:
        """Create or replace every standard in a YAML file, or none."""
        file: Any = self.request.data or b""
        return ImportedStandardsSerializer(
            {"results": import_standards(self.region, file, actor=self.actor)}
        ).data


def _find(view: Endpoint, name: str) -> Standard:
    return standards.find_standard(view.region, name, actor=view.actor)


IN_REGION = [
    path("standards/", Standards.as_view()),
    path("standards/<str:name>/", OneStandard.as_view()),
    path("breaches/", Breaches.as_view()),
    path("standard-file/", StandardFile.as_view()),
]
