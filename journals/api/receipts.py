"""What prunes and erasures have destroyed."""

from typing import Any

from django.http import HttpResponse
from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.paging import PageQuery, page, page_of
from journals.content import receipts


class ListedReceiptSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    region = serializers.CharField()
    action = serializers.CharField()
    author = serializers.CharField()
    reason = serializers.CharField()
    operation = serializers.IntegerField(allow_null=True)
    policy = serializers.CharField(allow_null=True)
    started_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()


class ReceiptLineSerializer(serializers.Serializer):
    journal = serializers.CharField()
    folders = serializers.ListField(child=serializers.CharField())
    offsets = serializers.ListField(
        child=serializers.IntegerField(), allow_null=True, help_text="Begin, end."
    )
    fragments = serializers.IntegerField(help_text="Removed.")
    bytes = serializers.IntegerField()
    unconfirmed_fragments = serializers.IntegerField(help_text="These may have been removed.")
    unconfirmed_bytes = serializers.IntegerField()
    remaining_fragments = serializers.IntegerField(allow_null=True, help_text="Null if it was not listed.")
    remaining_bytes = serializers.IntegerField(allow_null=True)
    notes = serializers.ListField(child=serializers.CharField(), help_text="What else remains, and why.")


class ReceiptSerializer(ListedReceiptSerializer):
    totals = serializers.DictField(child=serializers.IntegerField())
    journals = ReceiptLineSerializer(many=True)


class ReceiptsQuery(PageQuery):
    journal = serializers.CharField(required=False, help_text="Only those that name this journal.")


class Receipts(Endpoint):
    @call("list_receipts", Role.VIEWER, query=ReceiptsQuery, returns=page_of(ListedReceiptSerializer))
    def get(self) -> Any:
        """List receipts, newest first."""
        found = receipts.list_receipts(actor=self.actor, region=self.region, **self.given("journal"))
        return page(self, found, receipts.heading_of, "-id")


class OneReceipt(Endpoint):
    @call("get_receipt", Role.VIEWER, returns=ReceiptSerializer)
    def get(self, id: int) -> Any:
        """Download a receipt."""
        receipt = receipts.find_receipt(id, actor=self.actor, region=self.region)
        return HttpResponse(receipts.as_json(receipt), content_type="application/json")


IN_REGION = [path("receipts/", Receipts.as_view()), path("receipts/<int:id>/", OneReceipt.as_view())]
