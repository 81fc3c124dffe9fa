"""Regions, their links to clusters, and the switch that pauses their timers."""

from typing import Any

from django.db import transaction
from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.access.reach import find_region, visible_regions
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict
from journals.api.paging import PageQuery, page, page_of
from journals.catalog.approvals import set_threshold, threshold_of
from journals.catalog.linked.links import accept_link, retry_link
from journals.catalog.regions import add_region, edit_region, remove_consumers, remove_region
from journals.control.pausing import is_paused, pause_region, resume_region
from journals.models import Region


class LinkSerializer(serializers.Serializer):
    state = serializers.ChoiceField(["starting", "following", "failing", "stopped", "unattended"])
    detail = serializers.CharField(help_text="Empty when all is well.")
    synced_at = serializers.DateTimeField(allow_null=True)


class ListedRegionSerializer(serializers.Serializer):
    name = serializers.CharField()
    revision = serializers.IntegerField()
    gazette_address = serializers.CharField(help_text="Empty for a standalone region.")
    writable = serializers.BooleanField(help_text="Whether writes go through to a linked cluster.")
    link = LinkSerializer(allow_null=True)


class ConsumerSerializer(serializers.Serializer):
    address = serializers.CharField()
    checked_at = serializers.DateTimeField(allow_null=True)
    problem = serializers.CharField(help_text="Empty when it answers.")


class RegionSerializer(ListedRegionSerializer):
    paused = serializers.SerializerMethodField(help_text="By its own pause or by the whole Scheduler's.")
    consumers = ConsumerSerializer(many=True)
    approval_over = serializers.SerializerMethodField()

    def get_approval_over(self, region: Region) -> int | None:
        return threshold_of(region)

    def get_paused(self, region: Region) -> bool:
        return is_paused(region)


class LinkEditSerializer(Strict):
    gazette_address = serializers.CharField(
        required=False, allow_blank=True, help_text="Empty for no link. Unlinking keeps the journals."
    )
    writable = serializers.BooleanField(required=False)


class RegionEditSerializer(LinkEditSerializer):
    approval_over = serializers.IntegerField(
        required=False,
        allow_null=True,
        help_text="A second person approves changes to more journals. Only a shell can raise or end it.",
    )
    remove_consumers = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Addresses. Only a shell can add one."
    )


class NewRegionSerializer(LinkEditSerializer):
    name = serializers.CharField()


class Regions(Endpoint):
    @call("list_regions", Role.VIEWER, query=PageQuery, returns=page_of(ListedRegionSerializer))
    def get(self) -> Any:
        """List regions."""
        regions = visible_regions(self.actor).select_related("link")
        return page(self, regions, ListedRegionSerializer().to_representation, "name")

    @call("create_region", Role.ADMIN, body=NewRegionSerializer, returns=RegionSerializer, status=201)
    def post(self) -> Any:
        """Add a region.

        Only `almanac regions` can give a link the keys of its cluster.
        """
        return RegionSerializer(add_region(**self.body, actor=self.actor)).data


class OneRegion(Endpoint):
    @call("get_region", Role.VIEWER, returns=RegionSerializer)
    def get(self) -> Any:
        """Show a region."""
        return RegionSerializer(self.region).data

    @call("edit_region", Role.ADMIN, body=RegionEditSerializer, returns=RegionSerializer)
    def patch(self) -> Any:
        """Link, relink or unlink a region, or change its safeguards."""
        with transaction.atomic():
            if "approval_over" in self.body:
                set_threshold(self.region, self.body.pop("approval_over"), actor=self.actor)
            remove_consumers(self.region, self.body.pop("remove_consumers", ()), actor=self.actor)
            edit_region(self.region, **self.body, actor=self.actor)
        return _fresh(self)

    @call("delete_region", Role.ADMIN, status=204)
    def delete(self) -> None:
        """Remove an empty region, with its history."""
        remove_region(self.region, actor=self.actor)


class AcceptLink(Endpoint):
    @call("accept_link", Role.ADMIN, returns=RegionSerializer)
    def post(self) -> Any:
        """Let a stopped link replace the region's journals with its cluster's."""
        accept_link(self.region, actor=self.actor)
        return _fresh(self)


class RetryLink(Endpoint):
    @call("retry_link", Role.ADMIN, returns=RegionSerializer)
    def post(self) -> Any:
        """Have a stopped link look at its cluster again."""
        retry_link(self.region, actor=self.actor)
        return _fresh(self)


class Pause(Endpoint):
    @call("pause_region", Role.OPERATOR, returns=RegionSerializer)
    def post(self) -> Any:
        """Pause the region's timers."""
        pause_region(self.region, actor=self.actor)
        return _fresh(self)


class Resume(Endpoint):
    @call("resume_region", Role.OPERATOR, returns=RegionSerializer)
    def post(self) -> Any:
        """Let the region's timers run again."""
        resume_region(self.region, actor=self.actor)
        return _fresh(self)


def _fresh(view: Endpoint) -> Any:
    return RegionSerializer(find_region(view.region.name, actor=view.actor)).data


IN_REGION = [
    path("", OneRegion.as_view()),
    path("pause/", Pause.as_view()),
    path("resume/", Resume.as_view()),
    path("link/accept/", AcceptLink.as_view()),
    path("link/retry/", RetryLink.as_view()),
]


AT_ROOT = [
    path("regions/", Regions.as_view()),
]
