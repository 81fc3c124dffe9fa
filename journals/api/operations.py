"""Actions on many journals, which a worker runs."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from journals import operations
from journals.access.actors import Role
from journals.actions.losses import foresee
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import DelayField, Strict, reason_field
from journals.api.paging import PageQuery, page, page_of
from journals.api.shapes import FieldChangeSerializer
from journals.content.orphans import REQUEST_SECONDS
from journals.content.receipts import receipt_of
from journals.control.scheduling import Acknowledgement, acknowledge
from journals.models import UNDO, Action, Operation, OperationState, Result


class OperationSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    action = serializers.ChoiceField([*Action.values, UNDO])
    selector = serializers.CharField(allow_null=True, help_text="Null if the journals were named.")
    where = serializers.CharField()
    title = serializers.CharField(help_text="For an undo, it says what that does.")
    author = serializers.CharField()
    reason = serializers.CharField()
    after = DelayField(allow_null=True, help_text="Counts from the confirmation.")
    due_at = serializers.DateTimeField(allow_null=True)
    grace = DelayField(allow_null=True)
    update = serializers.DictField()  # type: ignore[assignment]
    discard_unstored = serializers.BooleanField()
    even_if_used = serializers.BooleanField()
    policy = serializers.IntegerField(
        source="policy_id", allow_null=True, help_text="For a recurring one's run."
    )
    undoes = serializers.IntegerField(source="undoes_id", allow_null=True)
    needs_consent = serializers.BooleanField(help_text="Whether confirming needs `allow_wildcard`.")
    state = serializers.ChoiceField(
        OperationState.values, help_text="`finished` once it has reached every journal."
    )
    status = serializers.CharField(help_text="Finer than `state`, such as `scheduled` or `deleting`.")
    note = serializers.CharField(help_text="Why a running operation is not moving.")
    total = serializers.IntegerField()
    handled = serializers.IntegerField()
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="Journals by result.")
    created_at = serializers.DateTimeField()
    started_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)


class OperationDetailSerializer(OperationSerializer):
    note = serializers.SerializerMethodField(help_text="Why it is not moving, or what a stop left.")  # type: ignore[assignment]
    approval = serializers.SerializerMethodField(help_text="The request that it waits for.")
    receipt = serializers.SerializerMethodField(help_text="For a prune or an erase.")

    def get_note(self, operation: Operation) -> str:
        return operations.obstacle(operation) or operations.still_erasing(operation)

    def get_approval(self, operation: Operation) -> int | None:
        return operation.approval.pk if operation.state == OperationState.AWAITING else None

    def get_receipt(self, operation: Operation) -> int | None:
        receipt = receipt_of(operation) if operation.is_irreversible else None
        return receipt.pk if receipt else None


class EffectSerializer(serializers.Serializer):
    journal = serializers.CharField()
    state_before = serializers.CharField(help_text="Empty if the journal does not exist.")
    state_after = serializers.CharField()
    diff = FieldChangeSerializer(many=True)
    problem = serializers.CharField(help_text="Why it is left as it is.")
    note = serializers.CharField(help_text="What else happens to it.")


class LossSerializer(serializers.Serializer):
    total = serializers.IntegerField()
    surveyed = serializers.IntegerField(help_text="How many of the journals the figures cover.")
    journals = serializers.IntegerField(help_text="How many would lose fragments.")
    fragments = serializers.IntegerField()
    bytes = serializers.IntegerField()
    oldest = serializers.DateTimeField(allow_null=True)
    newest = serializers.DateTimeField(allow_null=True)
    skipped = serializers.DictField(child=serializers.IntegerField(), help_text="Journals by reason.")
    left = serializers.DictField(child=serializers.IntegerField(), help_text="Files by reason.")
    incomplete = serializers.DictField(
        child=serializers.IntegerField(),
        help_text="Journals that are deleted but may keep content, by reason.",
    )
    warning = serializers.CharField()


class AcknowledgementSerializer(serializers.Serializer):
    count = serializers.IntegerField(help_text="How many journals it is for.")
    due_at = serializers.DateTimeField(allow_null=True, help_text="Null for now.")
    sample = EffectSerializer(many=True, help_text="What it does to the first few.")
    warnings = serializers.ListField(child=serializers.CharField(), help_text="About all of them.")
    loss = serializers.SerializerMethodField(help_text="In the preview of a prune or an erase.")
    operation = OperationDetailSerializer(allow_null=True, help_text="Null for most actions on one journal.")

    @extend_schema_field(LossSerializer(allow_null=True))
    def get_loss(self, answer: Acknowledgement) -> Any:
        operation = answer.operation
        if operation and operation.is_irreversible and operation.state == OperationState.PREVIEWED:
            return foresee(operation, seconds=REQUEST_SECONDS).as_json()
        return None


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
    @call("get_operation", Role.VIEWER, returns=OperationDetailSerializer)
    def get(self, id: int) -> Any:
        """Show an operation's progress."""
        return OperationDetailSerializer(_find(self, id)).data


class Outcomes(Endpoint):
    @call("list_outcomes", Role.VIEWER, query=OutcomesQuery, returns=page_of(OutcomeSerializer))
    def get(self, id: int) -> Any:
        """List an operation's journals, with what became of each."""
        operation = _find(self, id)
        found = page(self, operation.outcomes.filter(**self.given("result")), lambda row: row, "journal")
        rows = operations.explained(operation, found["results"])
        return found | {
            "results": [{"journal": o.journal, "result": o.result, "detail": o.detail} for o in rows]
        }


class Confirm(Endpoint):
    @call(
        "confirm_operation",
        Role.OPERATOR,
        body=ConsentSerializer,
        returns=OperationDetailSerializer,
        status=202,
    )
    def post(self, id: int) -> Any:
        """Start a previewed operation, on the journals of the preview and no others."""
        return OperationDetailSerializer(
            operations.confirm(_find(self, id), actor=self.actor, **self.body)
        ).data


class Stop(Endpoint):
    @call("stop_operation", Role.OPERATOR, returns=OperationDetailSerializer)
    def post(self, id: int) -> Any:
        """Leave the journals that an operation has not reached."""
        return OperationDetailSerializer(operations.stop(_find(self, id), actor=self.actor)).data


class Undo(Endpoint):
    @call("undo_operation", Role.OPERATOR, body=UndoSerializer, returns=AcknowledgementSerializer, status=202)
    def post(self, id: int) -> Any:
        """Take back what an operation did or scheduled, with a new operation."""
        undo = operations.preview_undo if self.body["preview"] else operations.undo
        return show_undo(self, undo(_find(self, id), actor=self.actor, reason=self.body["reason"]))


def show_undo(view: Endpoint, undo: Operation) -> Any:
    return AcknowledgementSerializer(acknowledge(undo, actor=view.actor)).data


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
