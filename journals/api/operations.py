"""Actions on many journals, which a worker runs."""

from typing import Any

from django.urls import path
from rest_framework import serializers

from journals import operations
from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import DelayField, Strict, reason_field
from journals.api.paging import PageQuery, page, page_of
from journals.api.shapes import EffectSerializer
from journals.models import UNDO, Action, Operation, OperationState, Result


class OperationSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    action = serializers.ChoiceField([*Action.values, UNDO])
    selector = serializers.CharField(allow_null=True, help_text="Null if the journals were named.")
    author = serializers.CharField()
    reason = serializers.CharField()
    after = DelayField(allow_null=True, help_text="Counts from the confirmation.")
    due_at = serializers.DateTimeField(allow_null=True)
    grace = DelayField(allow_null=True)
    update = serializers.DictField()  # type: ignore[assignment]
    undoes = serializers.IntegerField(source="undoes_id", allow_null=True)
    needs_consent = serializers.BooleanField(help_text="Whether confirming needs `allow_wildcard`.")
    state = serializers.ChoiceField(OperationState.values)
    note = serializers.CharField(help_text="Why a running operation is not moving.")
    total = serializers.IntegerField()
    handled = serializers.IntegerField()
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="Journals by result.")
    created_at = serializers.DateTimeField()
    started_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)


class AcknowledgementSerializer(serializers.Serializer):
    count = serializers.IntegerField(help_text="How many journals it is for.")
    due_at = serializers.DateTimeField(allow_null=True, help_text="Null for now.")
    sample = EffectSerializer(many=True, help_text="What it does to the first few.")
    operation = OperationSerializer(allow_null=True, help_text="Null for one journal.")


class OutcomeSerializer(serializers.Serializer):
    journal = serializers.CharField()
    result = serializers.ChoiceField(Result.values)
    detail = serializers.CharField()


class OperationsQuery(PageQuery):
    state = serializers.ChoiceField(OperationState.values, required=False)


class OutcomesQuery(PageQuery):
    result = serializers.ChoiceField(Result.values, required=False)


class ConsentSerializer(Strict):
    allow_wildcard = serializers.BooleanField(default=False)


class UndoSerializer(Strict):
    reason = reason_field()
    preview = serializers.BooleanField(default=False, help_text="Wait to be confirmed.")


class Operations(Endpoint):
    @call("list_operations", Role.VIEWER, query=OperationsQuery, returns=page_of(OperationSerializer))
    def get(self) -> Any:
        """List operations, newest first."""
        found = operations.list_operations(actor=self.actor, region=self.region).filter(**self.given("state"))
        return page(self, found, OperationSerializer().to_representation, "-id")


class OneOperation(Endpoint):
    @call("get_operation", Role.VIEWER, returns=OperationSerializer)
    def get(self, id: int) -> Any:
        """Show an operation's progress."""
        return OperationSerializer(_find(self, id)).data


class Outcomes(Endpoint):
    @call("list_outcomes", Role.VIEWER, query=OutcomesQuery, returns=page_of(OutcomeSerializer))
    def get(self, id: int) -> Any:
        """List an operation's journals, with what became of each."""
        outcomes = _find(self, id).outcomes.filter(**self.given("result"))
        rows = outcomes.values_list("journal", "result", "detail", named=True)
        return page(self, rows, lambda row: row._asdict(), "journal")


class Confirm(Endpoint):
    @call("confirm_operation", Role.OPERATOR, body=ConsentSerializer, returns=OperationSerializer, status=202)
    def post(self, id: int) -> Any:
        """Start a previewed operation, on the journals of the preview and no others."""
        return OperationSerializer(operations.confirm(_find(self, id), actor=self.actor, **self.body)).data


class Stop(Endpoint):
    @call("stop_operation", Role.OPERATOR, returns=OperationSerializer)
    def post(self, id: int) -> Any:
        """Leave the journals that an operation has not reached."""
        return OperationSerializer(operations.stop(_find(self, id), actor=self.actor)).data


class Undo(Endpoint):
    @call("undo_operation", Role.OPERATOR, body=UndoSerializer, returns=AcknowledgementSerializer, status=202)
    def post(self, id: int) -> Any:
        """Take back what an operation did or scheduled, with a new operation."""
        undo = operations.preview_undo if self.body["preview"] else operations.undo
        return acknowledge(self, undo(_find(self, id), actor=self.actor, reason=self.body["reason"]))


def acknowledge(view: Endpoint, undo: Operation) -> Any:
    """Once it has started, a sample could show the journals as the undo has already left them."""
    sample = operations.sample(undo, actor=view.actor) if view.body["preview"] else []
    return AcknowledgementSerializer(
        {"count": undo.total, "due_at": None, "sample": sample, "operation": undo}
    ).data


def _find(view: Endpoint, id: int) -> Operation:
    return operations.find_operation(id, actor=view.actor, region=view.region)


IN_REGION = [
    path("operations/", Operations.as_view()),
    path("operations/<int:id>/", OneOperation.as_view()),
    path("operations/<int:id>/outcomes/", Outcomes.as_view()),
    path("operations/<int:id>/confirm/", Confirm.as_view()),
    path("operations/<int:id>/stop/", Stop.as_view()),
    path("operations/<int:id>/undo/", Undo.as_view()),
]
