"""The same allowed and denied cases for every call."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from drf_spectacular.generators import SchemaGenerator

from tests.api.world import cases, undone

ROLES = ["none", "viewer", "operator", "admin"]
CASES = cases("rival")
# These reach past any grant, so only an unlimited user may make them.
WHOLE_REGION = {"list_stores", "list_orphans", "pause_region", "resume_region"}


@pytest.fixture(autouse=True)
def _set_up(settings):
    settings.ALMANAC_CHANNELS = {"oncall": "json://127.0.0.1:9"}
    settings.ALMANAC_OIDC_ISSUER = "https://provider.example"


def test_every_call_has_a_case():
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    assert {call["operationId"] for path in paths.values() for call in path.values()} == set(CASES)


def test_a_call_needs_its_role_and_no_more(world):
    for name, case in CASES.items():
        for role in ROLES:
            with undone():
                response = world.users[role].send(*world.request(name, "rival"))
            if ROLES.index(role) < ROLES.index(case.role):
                assert response.status_code == 403, (name, role)
            elif (name, role) == ("revoke_token", "operator"):  # the token is the viewer's
                assert response.status_code == 404
            else:
                assert 200 <= response.status_code < 300, (name, role, response.getvalue())


@pytest.mark.parametrize(
    "header", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer \xff\0"}]
)
def test_no_call_works_without_a_good_token_even_with_a_session(world, header):
    admin = world.users["admin"]
    admin.client = Client(headers=header)
    admin.client.force_login(admin.user, "django.contrib.auth.backends.ModelBackend")
    for name in CASES:
        assert admin.refusal(*world.request(name, "rival"))["status"] == 401, name


def test_an_unknown_query_parameter_is_refused(world):
    for name in CASES:
        method, path, body = world.request(name, "rival")
        path += ("&" if "?" in path else "?") + "selecter=env"
        refusal = world.users["admin"].refusal(method, path, body)
        assert (refusal["status"], refusal["field"]) == (400, "selecter"), name


def test_a_limited_user_works_inside_the_grant_and_sees_nothing_else(world):
    for name, case in CASES.items():
        with undone():
            response = world.shop.send(*world.request(name, "shop"))
            if case.role == "admin" or name in WHOLE_REGION:
                assert response.status_code == 403, name
            else:
                text = response.getvalue().decode()
                assert 200 <= response.status_code < 300 and "rival" not in text, (name, text)
    assert world.shop.get("counts/")["total"] == 2
    assert sum(day["actions"].get("suspend", 0) for day in world.shop.get("transitions/due/")["results"]) == 2


def test_a_limited_user_is_refused_whatever_lies_outside_the_grant(world):
    outside = [name for name in CASES if world.request(name, "shop") != world.request(name, "rival")]
    assert len(outside) > 20
    for name in outside:
        response = world.shop.send(*world.request(name, "rival"))
        if name == "plan":
            assert response.json()["problems"][0]["code"] == "forbidden"
        else:
            # An import finds the other team's name for a policy taken.
            assert response.status_code in ((409,) if name == "import_policies" else (403, 404)), name


def test_a_region_outside_the_grant_does_not_exist(world):
    for name, case in CASES.items():
        method, path, body = world.request(name, "shop")
        if not path.startswith("/") and case.role != "admin":
            refusal = world.shop.refusal(method, f"/api/v1/regions/rival-region/{path}", body)
            assert refusal["message"] == "there is no region 'rival-region'", (name, case)


def test_each_read_takes_a_fixed_number_of_queries(world):
    counts = {}
    for name, case in CASES.items():
        if case.method == "GET":
            with CaptureQueriesContext(connection) as queries:
                world.users["admin"].send(*world.request(name, "rival")).getvalue()
            counts[name] = len(queries)
    assert counts == {name: case.queries for name, case in CASES.items() if case.method == "GET"}
