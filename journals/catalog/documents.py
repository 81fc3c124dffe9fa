"""Stored journals as JSON and YAML, for the shell and the REST API."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from django.db.models import QuerySet
from google.protobuf import json_format

from journals.models import Journal
from journals.spec.documents import spec_to_dict
from journals.spec.journal_pb2 import JournalSpec, Route


def document_rows(journals: QuerySet[Journal]) -> QuerySet[Journal, Any]:
    """All that `journal_to_dict` needs, without the cost of model instances."""
    fields = ("id", "name", "encoded_spec", "state", "mod_revision", "create_revision", "encoded_route")
    return journals.values_list(*fields, "held_by", "hold_reason", "held_at", "wait_reason", named=True)


def journal_to_dict(journal: Any) -> dict[str, Any]:
    """From a Journal, or one of `document_rows`."""
    document = spec_to_dict(JournalSpec.FromString(journal.encoded_spec))
    document["state"] = journal.state
    document["mod_revision"] = journal.mod_revision
    document["create_revision"] = journal.create_revision
    document["route"] = route_to_dict(journal.encoded_route) if journal.encoded_route else None
    document["hold"] = journal.held_at and {
        "by": journal.held_by or "",
        "reason": journal.hold_reason or "",
        "at": utc_text(journal.held_at),
    }
    document["wait_reason"] = journal.wait_reason
    return document


def utc_text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def json_lines(journals: QuerySet[Journal]) -> Iterator[str]:
    """One query, so one revision, however slowly it is read."""
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    return (encode(journal_to_dict(row)) + "\n" for row in document_rows(journals).iterator())


def yaml_tree(journals: QuerySet[Journal]) -> str:
    from journals.spec.trees import write_tree

    rows = journals.values_list("encoded_spec", "mod_revision").iterator()
    return write_tree((JournalSpec.FromString(spec), revision) for spec, revision in rows)


def route_to_dict(encoded_route: bytes) -> dict[str, Any]:
    return json_format.MessageToDict(
        Route.FromString(encoded_route), always_print_fields_with_no_presence=True
    )
