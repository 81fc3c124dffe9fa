"""The stores that Almanac may touch, and the content in them that no journal accounts for."""

from typing import Any

from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict
from journals.api.paging import PageQuery, page, page_of
from journals.content.claims import forget_claims
from journals.content.orphans import KINDS, REQUEST_SECONDS, find_orphans
from journals.content.registry import list_stores, remove_store
from journals.errors import NotFound
from journals.spec.errors import show


class StoreSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    url = serializers.CharField()
    endpoint = serializers.CharField()
    root = serializers.CharField(help_text="For `file:///`, the brokers' file root.")  # type: ignore[assignment]
    keys_from = serializers.CharField(help_text="The start of its credentials' names in the environment.")
    added_by = serializers.CharField()
    added_at = serializers.DateTimeField()


class OrphanSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(KINDS)
    journal = serializers.CharField(help_text="Empty if unknown. If contested, all that claim it.")
    folder = serializers.CharField()
    fragments = serializers.IntegerField()
    bytes = serializers.IntegerField()
    newest = serializers.DateTimeField()
    deleted_by = serializers.CharField()
    deleted_at = serializers.DateTimeField(allow_null=True)


class OrphansSerializer(serializers.Serializer):
    results = OrphanSerializer(many=True, source="found")
    problems = serializers.ListField(child=serializers.CharField(), help_text="Why some may be missing.")


class Stores(Endpoint):
    @call("list_stores", Role.VIEWER, query=PageQuery, returns=page_of(StoreSerializer))
    def get(self) -> Any:
        """List the stores that Almanac may prune and erase.

        Only `almanac stores add` registers one.
        """
        stores = list_stores(self.region, actor=self.actor)
        return page(self, stores, StoreSerializer().to_representation, "url")


class OneStore(Endpoint):
    @call("delete_store", Role.ADMIN, status=204)
    def delete(self, id: int) -> None:
        """Have Almanac leave a store alone. Its files stay."""
        if not (store := list_stores(self.region, actor=self.actor).filter(pk=id).first()):
            raise NotFound(f"region {self.region} has no store {show(id)}")
        remove_store(store, actor=self.actor)


class ForgetSerializer(Strict):
    journal = serializers.CharField()


class ForgottenSerializer(serializers.Serializer):
    folders = serializers.ListField(child=serializers.CharField())


class Forget(Endpoint):
    @call("forget_folders", Role.ADMIN, body=ForgetSerializer, returns=ForgottenSerializer)
    def post(self) -> Any:
        """Give up a journal's claim to the folders that it no longer names."""
        return {"folders": forget_claims(self.region, self.body["journal"], actor=self.actor)}


class Orphans(Endpoint):
    @call("list_orphans", Role.OPERATOR, returns=OrphansSerializer)
    def get(self) -> Any:
        """Report stored content whose journal no longer exists, largest first."""
        return OrphansSerializer(find_orphans(self.region, actor=self.actor, seconds=REQUEST_SECONDS)).data


IN_REGION = [
    path("stores/", Stores.as_view()),
    path("stores/orphans/", Orphans.as_view()),
    path("stores/forget/", Forget.as_view()),
    path("stores/<int:id>/", OneStore.as_view()),
]
