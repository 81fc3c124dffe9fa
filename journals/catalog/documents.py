"""The one JSON form of a stored journal, for the shell and the REST API."""

from typing import Any

from google.protobuf import json_format

from journals.models import Journal
from journals.spec.documents import spec_to_dict
from journals.spec.journal_pb2 import Route

# Loading only these spares the parsing of two times a row.
DOCUMENT_FIELDS = ("name", "encoded_spec", "state", "mod_revision", "create_revision", "encoded_route")


def journal_to_dict(journal: Journal) -> dict[str, Any]:
    return {
        **spec_to_dict(journal.spec),
        "state": journal.state,
        "mod_revision": journal.mod_revision,
        "create_revision": journal.create_revision,
        "route": route_to_dict(journal.encoded_route) if journal.encoded_route else None,
    }


def route_to_dict(encoded_route: bytes) -> dict[str, Any]:
    return json_format.MessageToDict(
        Route.FromString(encoded_route), always_print_fields_with_no_presence=True
    )
