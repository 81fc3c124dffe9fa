from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from knox.models import AuthToken

from journals.access.keys import auth_keys
from journals.spec.tokens import Capability, verify
from tests.api.client import Api, document

ME = "/api/v1/me/"


def shell(*arguments):
    call_command(*arguments, stdout=(out := StringIO()))
    return out.getvalue()


@pytest.mark.parametrize(
    "end",
    [
        lambda api, viewer: api.ok("DELETE", f"/api/v1/tokens/{viewer.token[:15]}/"),
        lambda api, viewer: api.ok("PATCH", "/api/v1/users/grace/", {"active": False}),
        lambda api, viewer: AuthToken.objects.update(expiry=timezone.now()),
    ],
    ids=["revoked", "deactivated", "expired"],
)
def test_a_token_is_stored_hashed_and_stops_working_at_once(api, end):
    viewer = Api("grace", "viewer")
    assert viewer.token not in str(list(AuthToken.objects.values()))
    assert viewer.get(ME)["role"] == "viewer"
    end(api, viewer)
    assert viewer.refusal("GET", ME)["status"] == 401


def test_an_admin_sets_up_a_team_through_the_api(api):
    api.post("/api/v1/groups/", {"name": "shop"})
    grant = api.post("/api/v1/grants/", {"group": "shop", "regions": ["default"], "selector": "team = shop"})
    api.post("/api/v1/users/", {"name": "robot", "groups": ["operator", "shop"]})
    robot = {
        "Authorization": "Bearer " + api.post("/api/v1/tokens/", {"user": "robot", "ttl": "1h"})["token"]
    }
    assert api.ok("GET", ME, **robot)["scopes"] == [{"region": "default", "selector": "team=shop"}]
    api.ok("POST", "journals/", document("shop/orders", team="shop"), **robot)
    api.ok("DELETE", f"/api/v1/grants/{grant['id']}/")
    assert api.refusal("GET", "journals/", **robot)["status"] == 404


@pytest.mark.parametrize(
    "path, body, status",
    [
        ("users", {"name": "robot", "groups": ["operators"]}, 404),
        ("users", {"name": "robot", "password": "password"}, 400),
        ("users", {"name": "a b"}, 400),
        ("users", {"name": "ada"}, 409),
        ("grants", {"user": "ada", "regions": ["default", "nowhere"], "selector": ""}, 404),
        ("grants", {"user": "ada", "selector": ""}, 400),
        ("grants", {"user": "ada", "all_regions": True}, 400),
        ("grants", {"user": "ada", "group": "admin", "all_regions": True, "selector": ""}, 400),
    ],
)
def test_a_refused_user_or_grant_leaves_nothing_behind(api, path, body, status):
    assert api.refusal("POST", f"/api/v1/{path}/", body)["status"] == status
    assert api.all("/api/v1/users/", "name") == ["ada"]
    assert api.get(ME)["role"] == "admin"


def test_a_role_group_cannot_be_removed(api):
    assert api.refusal("DELETE", "/api/v1/groups/viewer/")["status"] == 409


def test_the_shell_adds_a_limited_user_and_prints_only_their_token(api):
    shell("users", "add", "robot", "--group", "operator")
    shell("users", "grant", "robot", "--region", "default", "-l", "team=shop")
    assert "robot (operator): team=shop in default\n" in shell("users", "list")
    [token] = shell("token", "api", "robot", "--ttl", "90s").splitlines()
    assert api.ok("GET", ME, Authorization=f"Bearer {token}")["name"] == "robot"


@pytest.mark.parametrize(
    "arguments, message",
    [(["nobody"], "no user"), (["ada", "--ttl", "0s"], "more than 0"), (["ada", "--ttl", "soon"], "ttl: ")],
)
def test_the_shell_refuses_a_token_that_could_not_work(api, arguments, message):
    with pytest.raises(CommandError, match=message):
        shell("token", "api", *arguments)


def test_the_schema_and_its_pages_need_a_sign_in(api, client):
    assert client.get("/api/schema/").status_code == 401
    assert client.get("/api/docs/")["Location"].startswith("/admin/login/")
    assert api.send("GET", "/api/schema/").text.startswith("openapi: 3")


def test_a_grpc_token_has_the_limits_that_were_asked_for(db):
    admin, path = Api("root", "admin"), "/api/v1/grpc-tokens/"
    claims = verify(admin.post(path, {"selector": "team=shop", "region": "default"})["token"], auth_keys())
    assert (claims.selector.text, claims.region, claims.capability) == (
        "team=shop",
        "default",
        Capability.LIST,
    )
    assert admin.refusal("POST", path, {"selector": ""})["field"] == "selector"


def test_a_null_action_cancels_everything_that_waits_for_a_journal(db):
    api = Api("deploy", "operator")
    api.post("journals/", document("shop/orders"))
    for action in "freeze", "delete":
        api.post("transitions/", {"journal": "shop/orders", "action": action, "after": "7d"})
    assert api.post("transitions/cancel/", {"journal": "shop/orders", "action": None, "reason": None})[
        "cancelled"
    ]
    assert api.get("transitions/")["results"] == []
