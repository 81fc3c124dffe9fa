"""Requests that wait for a second person."""

from typing import Any

from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict
from journals.api.operations import EffectSerializer
from journals.api.paging import PageQuery, page, page_of
from journals.content.orphans import REQUEST_SECONDS
from journals.control import approving
from journals.models.approval import Approval, ApprovalState, Subject


class ApprovalSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    subject = serializers.ChoiceField(Subject.values)
    title = serializers.CharField()
    because = serializers.CharField(help_text="Why it needs a second person.")
    author = serializers.CharField()
    reason = serializers.CharField()
    total = serializers.IntegerField(help_text="How many journals it is for.")
    operation = serializers.IntegerField(source="operation_id", allow_null=True)
    state = serializers.CharField(help_text=f"One of {', '.join(ApprovalState.values)}.")
    created_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField()
    decided_at = serializers.DateTimeField(allow_null=True)
    decided_by = serializers.CharField()
    comment = serializers.CharField()
    is_emergency = serializers.BooleanField(help_text="Whether a shell approved it.")


class ApprovalDetailSerializer(ApprovalSerializer):
    facts = serializers.SerializerMethodField(help_text="All that it asks for beside its journals.")
    warnings = serializers.SerializerMethodField()

    def get_facts(self, request: Approval) -> dict[str, str]:
        return approving.facts_of(request)

    def get_warnings(self, request: Approval) -> list[str]:
        return approving.warnings_of(request, seconds=REQUEST_SECONDS)


class ApprovalsQuery(PageQuery):
    state = serializers.ChoiceField(ApprovalState.values, required=False)


class DecisionSerializer(Strict):
    comment = serializers.CharField(
        default="", allow_blank=True, help_text="For its author, and the audit log."
    )


class Approvals(Endpoint):
    @call("list_approvals", Role.VIEWER, query=ApprovalsQuery, returns=page_of(ApprovalSerializer))
    def get(self) -> Any:
        """List requests for approval, newest first."""
        found = approving.list_approvals(actor=self.actor, region=self.region).filter(**self.given("state"))
        return page(self, found, ApprovalSerializer().to_representation, "-id")


class OneApproval(Endpoint):
    @call("get_approval", Role.VIEWER, returns=ApprovalDetailSerializer)
    def get(self, id: int) -> Any:
        """Show a request."""
        return ApprovalDetailSerializer(_find(self, id)).data


class Effects(Endpoint):
    @call("list_approval_effects", Role.VIEWER, query=PageQuery, returns=page_of(EffectSerializer))
    def get(self, id: int) -> Any:
        """List what a request would do to each of its journals."""
        request = _find(self, id)
        rows, key = approving.rows_of(request)
        found = page(self, rows, lambda row: row, key)
        effects = approving.effects_of_rows(request, found["results"])
        return found | {"results": EffectSerializer(effects, many=True).data}


class Approve(Endpoint):
    @call("approve_request", Role.OPERATOR, body=DecisionSerializer, returns=ApprovalSerializer)
    def post(self, id: int) -> Any:
        """Approve someone else's request.

        It is then `used` if that carried it out, or `approved` if its author is to make the change again.
        """
        return ApprovalSerializer(approving.approve(_find(self, id), actor=self.actor, **self.body)).data


class Reject(Endpoint):
    @call("reject_request", Role.OPERATOR, body=DecisionSerializer, returns=ApprovalSerializer)
    def post(self, id: int) -> Any:
        """Turn a request down, or withdraw your own."""
        return ApprovalSerializer(approving.reject(_find(self, id), actor=self.actor, **self.body)).data


def _find(view: Endpoint, id: int) -> Approval:
    return approving.find_approval(id, actor=view.actor, region=view.region)


IN_REGION = [
    path("approvals/", Approvals.as_view()),
    path("approvals/<int:id>/", OneApproval.as_view()),
    path("approvals/<int:id>/effects/", Effects.as_view()),
    path("approvals/<int:id>/approve/", Approve.as_view()),
    path("approvals/<int:id>/reject/", Reject.as_view()),
]
