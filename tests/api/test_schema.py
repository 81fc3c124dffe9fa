"""Requests generated from the OpenAPI schema. For a long run, set FUZZ_EXAMPLES to 100 or so."""

import os
from urllib.parse import parse_qsl, quote, urlsplit

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from django.urls import resolve
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.validation import validate_schema
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.api.client import REGION
from tests.api.world import undone

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 3))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def application(world):
    """Keeps the test's transaction open, as Django's test client does."""
    for signal in request_started, request_finished:
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in request_started, request_finished:
        signal.connect(close_old_connections)


@pytest.mark.slow
def test_no_generated_request_fails_the_server_or_contradicts_the_schema(application, world):
    document = SchemaGenerator().get_schema(public=True)
    validate_schema(document)
    schema = schemathesis.openapi.from_dict(document)
    schema.app = application
    for result in schema.get_all_operations():
        fuzz(result.ok(), world)


def fuzz(operation, world):
    _, path, body = world.request(operation.definition.raw["operationId"], "rival")
    url = urlsplit(path if path.startswith("/") else REGION + path)
    path_parameters = {key: quote(str(value), safe="") for key, value in resolve(url.path).kwargs.items()}
    query = dict(parse_qsl(url.query))

    def check(case):
        # Nothing lasts, so a generated region is never followed or written to.
        with undone():
            bearer = {"Authorization": f"Bearer {world.users['admin'].token}"}
            case.call_and_validate(headers=bearer, checks=CHECKS)

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]))
    def generated(case):
        check(case)
        # Most would stop at an unknown name, so try each of their fields in a request that works.
        case.path_parameters = path_parameters
        check(case)
        fields, case.query = case.body, query | (case.query or {})
        if isinstance(body, dict) and isinstance(fields, dict):
            for key in fields:
                case.body = body | {key: fields[key]}
                check(case)

    sent = {"body": body, "media_type": "application/json"} if isinstance(body, dict) else {}
    if isinstance(body, bytes):
        sent = {"body": body, "media_type": "application/yaml"}
    check(operation.Case(path_parameters=path_parameters, query=query, **sent))
    generated()
