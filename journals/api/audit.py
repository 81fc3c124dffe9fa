"""The audit log."""

from typing import Any

from django.http import StreamingHttpResponse
from django.urls import path
from rest_framework import serializers

from journals.access import audit
from journals.access.actors import Role
from journals.actions.inputs import parse_time
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import optional_text
from journals.api.paging import PageQuery, page, page_of
from journals.models.audit import AuditEntry


class AuditEntrySerializer(serializers.ModelSerializer):
    class Meta:
        model = AuditEntry
        fields = "__all__"


class AuditQuery(PageQuery):
    by = optional_text("The actor.")
    action = optional_text("A kind such as `policy`, or one action such as `policy.edit`.")
    subject = optional_text("Part of a name.")
    region = optional_text("A region's name, even a removed one's.")
    since = optional_text("An ISO 8601 time; in UTC unless it gives a zone.")
    until = optional_text("Likewise.")
    output = serializers.ChoiceField(["json", "jsonl"], default="json")


class AuditLog(Endpoint):
    @call("search_audit_log", Role.ADMIN, query=AuditQuery, returns=page_of(AuditEntrySerializer))
    def get(self) -> Any:
        """Search the audit log, newest first.

        With `output=jsonl` the answer is every match as JSON lines, oldest first.
        """
        times: dict[str, Any] = {
            name: parse_time(text, name) for name, text in self.given("since", "until").items() if text
        }
        entries = audit.search(actor=self.actor, **self.given("by", "action", "subject", "region"), **times)
        if self.query["output"] == "jsonl":
            return StreamingHttpResponse(audit.json_lines(entries), content_type="application/x-ndjson")
        return page(self, entries, audit.as_record, "-id")


AT_ROOT = [path("audit/", AuditLog.as_view())]
