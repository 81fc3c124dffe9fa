"""Deferred work and tokens follow the present rights of whoever is behind them."""

from datetime import timedelta

import grpc
import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError

from journals.access.api_tokens import find_token, issue_token
from journals.access.grants import add_grant
from journals.access.grpc_tokens import issue_grpc_token, stopped_keys
from journals.access.rights import actor_for
from journals.access.users import add_user, edit_user, find_user
from journals.control.leavers import adopt, work_of
from journals.control.upcoming import list_timers
from journals.errors import Refused
from journals.models import Policy
from tests.access.conftest import agree, recorded, shell
from tests.admin.conftest import JOURNALS, signed_in, text_of
from tests.api.client import SHELL, Api
from tests.rpc.conftest import loop, start_sidecar  # noqa: F401
from tests.support.acting import act, add_policy, add_tenant, state, states, stored
from tests.support.grpc_stub import make_token

LEAVING = {
    "is deactivated": lambda user: edit_user(user, active=False, actor=SHELL),
    "has been removed": lambda user: user.delete(),
    "is no longer an operator": lambda user: edit_user(user, groups=["viewer"], actor=SHELL),
    "no longer reach": lambda user: add_grant(
        user=user.username, group=None, regions=[], all_regions=True, selector="tenant=other", actor=SHELL
    ),
}
leaving = pytest.mark.parametrize("reason", LEAVING)


def person(name, role="operator"):
    return actor_for(add_user(name, groups=[role], actor=SHELL))


def leave(name, reason="is deactivated"):
    LEAVING[reason](find_user(name))


@pytest.fixture
def bob(region, timeline):
    add_tenant(region, "acme", 3)
    return person("bob")


@leaving
def test_a_leavers_deletion_pauses_and_their_hold_goes_on(region, timeline, bob, reason):
    act(region, "delete", "acme/part-000", after="1d", grace="0s", actor=bob)
    act(region, "hold", "acme/part-001", after="1d", actor=bob)
    leave("bob", reason)
    timeline.advance("2d")
    [timer] = list_timers(actor=SHELL)
    assert reason in timer.error and state("acme/part-000") == "active"
    assert stored("acme/part-001").is_held

    heir = person("eve")
    adopt(work_of("bob", actor=heir), actor=heir)
    timeline.settle()
    assert state("acme/part-000") == "gone"


@leaving
def test_a_leavers_policy_pauses_until_it_is_adopted(region, timeline, bob, reason):
    add_policy(region, selector="tenant=acme", action="delete", after="1d", grace="0s", actor=bob)
    timeline.settle()
    leave("bob", reason)
    timeline.advance("2d")
    assert reason in Policy.objects.get().paused_reason and states() == {"active"}
    Api("eve", "operator").post("/api/v1/authors/bob/adopt/")
    timeline.advance("1h")
    assert (Policy.objects.get().author, states()) == ("eve", set())


def test_a_leavers_operation_waits_until_it_is_adopted(region, timeline, bob):
    operation = act(region, "freeze", selector="tenant=acme", actor=bob).operation
    leave("bob")
    timeline.advance("5m")
    operation.refresh_from_db()
    assert "bob is deactivated" in operation.note and states() == {"active"}
    person("eve")
    assert f"operation {operation.pk}" in shell("users", "adopt", "bob", "--by", "eve")
    timeline.settle()
    assert states() == {"frozen"}
    assert recorded("work")[0][0].startswith("shell:")


def test_a_grace_does_not_end_in_a_removal_for_a_leaver_even_if_they_come_back(region, timeline, bob):
    act(region, "delete", "acme/part-000", grace="1d", actor=bob)
    leave("bob")
    timeline.advance("2d")
    edit_user(find_user("bob"), active=True, actor=SHELL)
    timeline.advance("1d")
    assert state("acme/part-000") == "deleting"


def test_a_new_user_cannot_take_over_work_by_taking_the_name(region, timeline, bob, administrator):
    act(region, "delete", "acme/part-000", after="1d", actor=bob)
    leave("bob", "has been removed")
    with pytest.raises(Refused, match="adopt or cancel"):
        person("bob")
    form = {"username": "bob", "password1": "a long pass phrase", "password2": "a long pass phrase"}
    assert "adopt or cancel" in administrator.post("/admin/auth/user/add/", form).text
    agree(administrator, f"{JOURNALS}authors/adopt/?name=bob")
    act(region, "freeze", "acme/part-001", after="1h", actor=person("bob"))
    timeline.advance("2h")
    assert state("acme/part-001") == "frozen"


def test_adopting_takes_only_what_was_shown_and_is_within_reach(region, timeline, bob):
    add_tenant(region, "other", 1)
    for name in "acme/part-000", "other/part-000":
        act(region, "freeze", name, after="1d", actor=bob)
    heir = actor_for(Api("eve", "operator", selector="tenant=acme").user)
    shown = work_of("bob", actor=heir)
    act(region, "freeze", "acme/part-001", after="1d", actor=bob)
    adopt(shown, actor=heir)
    assert {timer.journal: timer.actor for timer in list_timers(actor=SHELL)} == {
        "acme/part-000": "eve",
        "acme/part-001": "bob",
        "other/part-000": "bob",
    }


def test_adopting_does_not_retry_a_timer_that_was_refused(region, timeline, bob):
    act(region, "delete", "acme/part-000", after="1d", grace="0s", actor=bob)
    act(region, "freeze", "acme/part-001", after="9d", actor=bob)
    edit = {"journal": "acme/part-000"}
    act(region, "hold", **edit)
    timeline.advance("2d")
    act(region, "release", **edit)
    heir = person("eve")
    adopt(work_of("bob", actor=heir), actor=heir)
    timeline.advance("1d")
    assert state("acme/part-000") == "active"


def test_deactivating_shows_the_work_and_the_tokens_first(region, timeline, administrator):
    add_tenant(region, "acme", 3)
    bob = person("bob", "admin")
    add_policy(region, "expiry", selector="tenant=acme", action="delete", after="30d", actor=bob)
    act(region, "freeze", "acme/part-000", after="1d", actor=bob)
    token, _ = issue_token(add_user("robot", groups=["viewer"], actor=bob), actor=bob)
    issue_grpc_token(timedelta(days=1), name="billing", actor=bob)
    address = f"{JOURNALS}authors/deactivate/?name=bob"
    over_rest = Api("ada", "admin").send("GET", "/api/v1/authors/bob/").text
    for shown in text_of(administrator.post(address)), shell("users", "show", "bob"), over_rest:
        assert all(word in shown for word in ("expiry", "freeze", token.token_key, "billing")), shown
    with pytest.raises(CommandError, match="--yes"):
        shell("users", "deactivate", "bob")
    assert find_user("bob").is_active
    assert "bob is deactivated" in text_of(agree(administrator, address))
    assert "bob is deactivated" in text_of(signed_in("operator").get(f"{JOURNALS}authors/"))
    assert shell("users", "authors").splitlines()[1].split() == ["bob", "is", "deactivated", "1", "0", "1"]
    assert token.token_key not in administrator.get(f"{JOURNALS}tokens/").text


@pytest.mark.parametrize("reason", LEAVING)
def test_tokens_stop_with_their_issuer_and_those_issued_with_them_too(db, reason):
    bob, ada = Api("bob", "admin"), Api("ada", "admin")
    add_user("robot", groups=["admin"], actor=SHELL)
    first = bob.post("/api/v1/tokens/", {"user": "robot"})
    as_robot = {"Authorization": f"Bearer {first['token']}"}
    second = bob.ok("POST", "/api/v1/tokens/", {"user": "ada"}, **as_robot)
    signed = bob.ok("POST", "/api/v1/grpc-tokens/", {}, **as_robot)
    assert (first["issuer"], second["issuer"], stopped_keys()) == ("bob", "robot", set())
    leave("bob", reason)
    assert (find_token(first["token"]), find_token(second["token"])) == (None, None)
    assert stopped_keys() == {signed["key"]} and ada.get("/api/v1/grpc-tokens/")["results"] == []


@pytest.mark.parametrize(
    "change",
    [
        lambda active: edit_user(find_user("bob"), active=active, actor=SHELL),
        lambda active: shell("users", *(["activate"] if active else ["deactivate", "--yes"]), "bob"),
        lambda active: shell("users", "activate", "bob") if active else User.objects.update(is_active=False),
    ],
)
def test_activating_revives_no_token_or_session(db, change):
    session = signed_in("admin", name="bob")
    bob = actor_for(find_user("bob"))
    _, own = issue_token(find_user("bob"), actor=bob)
    issue_grpc_token(timedelta(days=1), actor=bob)
    assert session.get("/admin/").status_code == 200
    change(False)
    change(True)
    assert (find_token(own), len(stopped_keys()), session.get("/admin/").status_code) == (None, 1, 302)


def test_promoting_an_issuer_again_revives_no_token(db):
    _, token = issue_token(add_user("robot", groups=["admin"], actor=SHELL), actor=person("bob", "admin"))
    for role in "operator", "admin":
        edit_user(find_user("bob"), groups=[role], actor=SHELL)
    assert find_token(token) is None


def test_a_wildcard_token_needs_consent_in_every_interface(administrator):
    api, path, asked = Api("ada", "admin"), "/api/v1/grpc-tokens/", {"selector": "team="}
    form = asked | {"name": "billing", "region": "default", "ttl": "1h"}
    assert api.refusal("POST", path, asked)["field"] == "allow_wildcard"
    assert "allow_wildcard" in administrator.post(f"{JOURNALS}tokens/grpc/", form).context["form"].errors
    with pytest.raises(CommandError, match="--allow-wildcard"):
        shell("token", "grpc", "--selector", "team=")
    assert api.get(path)["results"] == []
    api.post(path, asked | {"allow_wildcard": True})
    administrator.post(f"{JOURNALS}tokens/grpc/", form | {"allow_wildcard": "on"})
    shell("token", "grpc", "--selector", "team=", "--allow-wildcard")
    assert len(api.get(path)["results"]) == 3


@pytest.mark.slow
def test_revoking_ends_open_streams_on_every_sidecar_and_spares_other_tokens(transactional_db, start_sidecar):  # noqa: F811
    sidecars, token = [start_sidecar(), start_sidecar()], shell("token", "grpc").strip()
    watches = [sidecar.stub(token).list(watch=True) for sidecar in sidecars]
    for watch in watches:
        next(watch)
    shell("token", "revoke", shell("token", "list").splitlines()[1].split()[0])
    for stream in *watches, None:
        with pytest.raises(grpc.RpcError) as ended:
            list(stream or start_sidecar().stub(token).list())
        assert ended.value.code() == grpc.StatusCode.UNAUTHENTICATED
    assert list(sidecars[0].stub(make_token(key="theirs")).list())
