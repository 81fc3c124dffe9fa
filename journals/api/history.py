"""What has changed, and putting it back."""

from typing import Any

from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict, id_field, reason_field, selector_field
from journals.api.operations import AcknowledgementSerializer, UndoSerializer, show_undo
from journals.api.paging import PageQuery, page, page_of
from journals.api.shapes import FieldChangeSerializer, PlanSerializer, show_diff, show_plan
from journals.catalog.history import restore
from journals.catalog.history_search import KINDS, HistorySearch
from journals.models import Change
from journals.operations import undo_revision
from journals.spec.diff import diff_specs
from journals.spec.selectors import parse_selector


class ChangeSerializer(serializers.Serializer):
    revision = serializers.IntegerField()
    journal = serializers.CharField()
    at = serializers.DateTimeField()
    action = serializers.CharField()
    actor = serializers.CharField()
    reason = serializers.CharField()
    operation = serializers.IntegerField(allow_null=True)
    state_before = serializers.CharField(help_text="Empty if the journal did not exist.")
    state_after = serializers.CharField()
    diff = FieldChangeSerializer(many=True)


class HistoryQuery(PageQuery):
    journal = serializers.CharField(required=False)
    name = serializers.CharField(required=False, source="name_part", help_text="Part of a journal's name.")
    selector = selector_field(required=False, help_text="As journals are now, or were when deleted.")
    by = serializers.CharField(required=False, help_text="Part of the name of whoever made the change.")
    kind = serializers.CharField(required=False, help_text=f"One of {', '.join(KINDS)}.")
    revision = id_field(required=False)
    operation = id_field(required=False, source="operation_id")


class RestoreSerializer(Strict):
    journal = serializers.CharField()
    revision = id_field(default=None, allow_null=True, help_text="Without one, as before its deletion.")
    reason = reason_field()
    preview = serializers.BooleanField(default=False)
    expected_revision = id_field(
        default=None, allow_null=True, help_text="The journal's present revision, or 0 if it does not exist."
    )


class UndoRevisionSerializer(UndoSerializer):
    revision = id_field()


class History(Endpoint):
    @call("list_history", Role.VIEWER, query=HistoryQuery, returns=page_of(ChangeSerializer))
    def get(self) -> Any:
        """List changes, newest first."""
        selector, given = (
            parse_selector(self.query.get("selector", "")),
            self.given("journal", "name_part", "by", "kind"),
        )
        changes = HistorySearch(self.region, self.actor, selector=selector, **given).changes
        return page(self, changes.filter(**self.given("revision", "operation_id")), _show, "-revision", "-id")


class Restore(Endpoint):
    @call("restore", Role.OPERATOR, body=RestoreSerializer, returns=PlanSerializer)
    def post(self) -> Any:
        """Make a journal what it was at a revision, even if it has been deleted."""
        name = self.body.pop("journal")
        return show_plan(restore(self.region, name, actor=self.actor, **self.body), 1)


class Undo(Endpoint):
    @call(
        "undo_revision",
        Role.OPERATOR,
        body=UndoRevisionSerializer,
        returns=AcknowledgementSerializer,
        status=202,
    )
    def post(self) -> Any:
        """Take back a whole revision, such as one apply, with an operation.

        If the revision created journals, the operation waits to be confirmed, since it deletes them at once.
        """
        return show_undo(self, undo_revision(self.region, actor=self.actor, **self.body))


def _show(change: Change) -> dict[str, Any]:
    return {
        "revision": change.revision,
        "journal": change.journal,
        "at": change.at,
        "action": change.action,
        "actor": change.actor,
        "reason": change.reason,
        "operation": change.operation_id,
        "state_before": change.state_before,
        "state_after": change.state_after,
        "diff": show_diff(diff_specs(change.before, change.after)),
    }


IN_REGION = [
    path("history/", History.as_view()),
    path("history/restore/", Restore.as_view()),
    path("history/undo/", Undo.as_view()),
]
