"""How much journals contain, and which shards use them."""

from typing import Any

from django.urls import path, re_path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict
from journals.api.journals import SearchQuery, UsageSerializer, search
from journals.api.paging import LimitQuery
from journals.catalog.reads import find_journal
from journals.content.documents import usage_document
from journals.content.totals import BY_PREFIX, MAX_DAYS, daily_totals, total_of, totals_by
from journals.content.usage import sweep_note
from journals.models.usage import ShardUse, Sweep


class FiguresSerializer(serializers.Serializer):
    journals = serializers.IntegerField()
    unknown = serializers.IntegerField(help_text="How many of them the other figures leave out.")
    bytes = serializers.IntegerField(allow_null=True, help_text="Null if no journal's usage is known.")
    fragments = serializers.IntegerField(allow_null=True)


class TotalSerializer(FiguresSerializer):
    written_at = serializers.DateTimeField(allow_null=True)


class GroupTotalSerializer(TotalSerializer):
    key = serializers.CharField(allow_null=True, help_text="Null for the journals that lack the label.")


class DailyTotalSerializer(FiguresSerializer):
    day = serializers.DateField()


class SweptSerializer(serializers.Serializer):
    checked_at = serializers.DateTimeField(allow_null=True, help_text="When the last whole sweep began.")
    example = serializers.BooleanField(help_text="Whether the figures are the demo's.")
    note = serializers.CharField(help_text="The same in words, with whatever keeps the sweep from working.")


class RegionUsageSerializer(SweptSerializer):
    total = TotalSerializer()


class GroupTotalsSerializer(SweptSerializer):
    results = GroupTotalSerializer(many=True)


class DailyTotalsSerializer(SweptSerializer):
    results = DailyTotalSerializer(many=True)


class DetailedUsageSerializer(UsageSerializer):
    unstored_bytes = serializers.IntegerField()
    write_head = serializers.IntegerField()


class ShardSerializer(serializers.Serializer):
    id = serializers.CharField()
    consumer = serializers.CharField()
    role = serializers.CharField(help_text=f"One of {', '.join(ShardUse.Role.values)}.")
    disabled = serializers.BooleanField()
    lag = serializers.IntegerField(allow_null=True, help_text="Bytes left to read, if it is running.")


class JournalUsageSerializer(serializers.Serializer):
    name = serializers.CharField()
    usage = DetailedUsageSerializer(allow_null=True)
    usage_unknown = serializers.CharField(allow_null=True, help_text="Why `usage` is null.")
    shards = ShardSerializer(many=True)
    shards_unknown = serializers.CharField(allow_null=True, help_text="Why there may be more shards.")


class TotalsQuery(SearchQuery, LimitQuery):
    by = serializers.CharField(
        help_text=f"A label, or `{BY_PREFIX}` for what lies directly under the prefix."
    )


class DaysQuery(Strict):
    days = serializers.IntegerField(default=90, min_value=1, max_value=MAX_DAYS)


class RegionUsage(Endpoint):
    @call("get_usage", Role.VIEWER, query=SearchQuery, returns=RegionUsageSerializer)
    def get(self) -> Any:
        """Add up the usage of the matching journals."""
        total = total_of(self.region, search(self).journals)
        return RegionUsageSerializer({"total": total, **_swept(self)}).data


class Totals(Endpoint):
    @call("list_usage_totals", Role.VIEWER, query=TotalsQuery, returns=GroupTotalsSerializer)
    def get(self) -> Any:
        """Add up usage by a label's value or by name prefix, the largest first."""
        totals = totals_by(search(self), self.query["by"], self.query["limit"])
        return GroupTotalsSerializer({"results": totals, **_swept(self)}).data


class Daily(Endpoint):
    @call("list_daily_usage", Role.VIEWER, query=DaysQuery, returns=DailyTotalsSerializer)
    def get(self) -> Any:
        """List the region's total on each day.

        It is empty for a user whom grants limit to part of the region.
        """
        days = daily_totals(self.region, self.query["days"], actor=self.actor)
        return DailyTotalsSerializer({"results": days, **_swept(self)}).data


class OneJournalUsage(Endpoint):
    @call("get_journal_usage", Role.VIEWER, returns=JournalUsageSerializer)
    def get(self, name: str) -> Any:
        """Show a journal's usage, and the shards that use it."""
        return usage_document(self.region, find_journal(self.region, name, actor=self.actor))


def _swept(view: Endpoint) -> dict[str, Any]:
    sweep = Sweep.objects.of(view.region)
    return {
        "checked_at": sweep.checked_at if sweep and sweep.finished_at else None,
        "example": bool(sweep and sweep.is_example),
        "note": sweep_note(view.region, sweep),
    }


IN_REGION = [
    path("usage/", RegionUsage.as_view()),
    path("usage/totals/", Totals.as_view()),
    path("usage/daily/", Daily.as_view()),
    re_path(r"^usage/journals/(?P<name>.+?)/?\Z", OneJournalUsage.as_view()),
]
