"""Selectors saved under a name."""

from typing import Any

from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict, selector_field
from journals.api.paging import PageQuery, page, page_of
from journals.policies.selectors import delete_selector, find_selector, list_selectors, save_selector


class SelectorEditSerializer(Strict):
    selector = selector_field(source="text")
    description = serializers.CharField(required=False, allow_blank=True)


class SelectorSerializer(SelectorEditSerializer):
    name = serializers.CharField()
    author = serializers.CharField(read_only=True)


class Selectors(Endpoint):
    @call("list_selectors", Role.VIEWER, query=PageQuery, returns=page_of(SelectorSerializer))
    def get(self) -> Any:
        """List saved selectors."""
        saved = list_selectors(actor=self.actor, region=self.region)
        return page(self, saved, SelectorSerializer().to_representation, "name")

    @call("create_selector", Role.OPERATOR, body=SelectorSerializer, returns=SelectorSerializer, status=201)
    def post(self) -> Any:
        """Save a selector under a new name."""
        saved = save_selector(self.region, actor=self.actor, replace=False, **self.body)
        return SelectorSerializer(saved).data


class OneSelector(Endpoint):
    @call("get_selector", Role.VIEWER, returns=SelectorSerializer)
    def get(self, name: str) -> Any:
        """Show a saved selector."""
        return SelectorSerializer(find_selector(self.region, name, actor=self.actor)).data

    @call("edit_selector", Role.OPERATOR, body=SelectorEditSerializer, returns=SelectorSerializer)
    def patch(self, name: str) -> Any:
        """Change a saved selector, and so the policies that use it."""
        old = find_selector(self.region, name, actor=self.actor)
        fields = {"text": old.text, "description": old.description, **self.body}
        return SelectorSerializer(save_selector(self.region, name, actor=self.actor, **fields)).data

    @call("delete_selector", Role.OPERATOR, status=204)
    def delete(self, name: str) -> None:
        """Delete a saved selector that no policy uses."""
        delete_selector(find_selector(self.region, name, actor=self.actor), actor=self.actor)


IN_REGION = [
    path("selectors/", Selectors.as_view()),
    path("selectors/<str:name>/", OneSelector.as_view()),
]
