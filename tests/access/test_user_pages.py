"""The pages of users, grants, tokens and the Scheduler, and signing in with a password or a link."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client
from knox.models import AuthToken
from playwright.sync_api import expect

from journals.access.grpc_tokens import issue_grpc_token
from journals.access.rights import actor_for
from journals.access.sign_in_links import _Tokens
from journals.access.users import add_user, edit_user, find_user
from journals.control.upcoming import list_timers
from journals.models.grant import Grant
from tests.access.conftest import agree, recorded, shell
from tests.admin.browser import PHONE, off_screen, press
from tests.admin.conftest import JOURNALS, hidden_fields, signed_in, text_of
from tests.api.client import SHELL, Api
from tests.support.acting import act, add_tenant, state

PASSWORD, SIGN_IN = "a long pass phrase", "/admin/login/"


def form_of(name):
    return f"/admin/auth/user/{find_user(name).pk}/change/"


def group(name):
    return Group.objects.get(name=name).pk


def test_a_form_that_was_opened_earlier_gives_nothing_back(administrator):
    bob = add_user("bob", groups=["admin"], actor=SHELL)
    stale = hidden_fields(administrator.get(form_of("bob"))) | {"groups": group("admin"), "is_active": "on"}
    edit_user(bob, active=False, actor=SHELL)
    administrator.post(form_of("bob"), stale | {"email": "bob@example.com"})
    assert (find_user("bob").is_active, find_user("bob").email) == (False, "bob@example.com")
    stale |= hidden_fields(administrator.get(form_of("bob")))
    edit_user(bob, groups=["viewer"], actor=SHELL)
    assert "changed after you opened it" in administrator.post(form_of("bob"), stale).text
    assert [each.name for each in bob.groups.all()] == ["viewer"]


@pytest.mark.parametrize(
    "harm",
    [
        lambda client: client.post(form_of("admin"), {"groups": group("viewer")}),
        lambda client: agree(client, f"{JOURNALS}authors/deactivate/?name=admin"),
        lambda client: client.post(
            "/admin/journals/grant/add/",
            {"group": group("admin"), "all_regions": "on", "selector": "env=prod"},
        ),
    ],
    ids=["demoted", "deactivated", "limited"],
)
def test_the_last_admin_keeps_their_access(administrator, harm):
    assert "would leave no admin" in harm(administrator).text
    assert administrator.get("/admin/auth/user/").status_code == 200
    User.objects.create_superuser("root", password=PASSWORD)
    harm(administrator)
    assert administrator.get("/admin/auth/user/").status_code != 200


def test_an_admin_with_only_tokens_is_no_stand_in_for_one_who_can_sign_in(db):
    robot = Api("robot", "admin")
    add_user("ada", groups=["admin"], password=PASSWORD, actor=SHELL)
    assert robot.refusal("PATCH", "/api/v1/users/ada/", {"active": False})["status"] == 409
    shell("users", "deactivate", "ada", "--yes")
    assert not find_user("ada").is_active


def test_a_user_is_deactivated_before_they_can_be_deleted(administrator):
    bob = add_user("bob", groups=["viewer"], actor=SHELL)
    shell("token", "api", "bob")
    address = f"/admin/auth/user/{bob.pk}/delete/"
    assert administrator.post(address, {"post": "yes"}).status_code == 403
    edit_user(bob, active=False, actor=SHELL)
    administrator.post(address, {"post": "yes"})
    assert recorded("user")[-1] == ("admin", "user.remove", "bob")


def test_a_grant_needs_a_region_and_then_shows_on_its_user(region, administrator):
    form = {"user": add_user("bob", groups=["viewer"], actor=SHELL).pk, "selector": "team=shop"}
    assert "Expected some regions" in administrator.post("/admin/journals/grant/add/", form).text
    assert not Grant.objects.exists()
    administrator.post("/admin/journals/grant/add/", form | {"regions": region.pk})
    for address in "/admin/auth/user/", form_of("bob"):
        assert "Limited to team=shop in default" in text_of(administrator.get(address))
    assert Api("ada", "admin").get("/api/v1/users/bob/")["limited"]


@pytest.mark.parametrize("in_bulk", [False, True])
def test_the_scheduler_page_asks_before_it_runs_a_timer(region, timeline, administrator, in_bulk):
    [name] = add_tenant(region, "acme", 1)
    act(region, "delete", name, after="7d")
    pk, address = list_timers(actor=SHELL).get().pk, "/admin/lifecycle/transition/"
    request = (address, {"action": "run_now", "_selected_action": pk, "index": 0})
    request = request if in_bulk else (f"{address}{pk}/do/run_now/",)
    assert f"delete {name} in default" in administrator.post(*request).text
    timeline.settle()
    assert state(name) == "active"
    agree(administrator, *request)
    timeline.settle()
    assert (state(name), recorded("timer")) == ("deleting", [("admin", "timer.run_now", name)])


@pytest.mark.parametrize("way", ["admin", "rest", "shell"])
def test_an_admin_sees_and_ends_a_lockout(client, administrator, way):
    api = Api("ada", "admin")
    add_user("bob", groups=["viewer"], password=PASSWORD, actor=SHELL)
    for _ in range(7):
        refused = client.post(SIGN_IN, {"username": "bob", "password": "a guess"})
    assert refused.status_code == 429 and "ask an admin" in refused.text and "stylesheet" in refused.text
    assert [action for _, action, _ in recorded("sign_in")[-5:]] == ["sign_in.fail"] * 4 + ["sign_in.lock"]
    if way == "admin":
        assert "locked out" in administrator.get("/admin/auth/user/").text
        assert "End the lockout" in administrator.get(f"{JOURNALS}authors/work/?name=bob").text
        administrator.post(f"{JOURNALS}authors/unlock/?name=bob")
    elif way == "rest":
        assert [each["user"] for each in api.get("/api/v1/lockouts/")["results"]] == ["bob"]
        api.ok("DELETE", "/api/v1/lockouts/bob/")
    else:
        assert "bob (viewer, locked out)" in shell("users", "list")
        shell("users", "unlock", "bob")
    assert client.post(SIGN_IN, {"username": "bob", "password": PASSWORD}).status_code == 302


def test_a_refused_form_says_what_to_do(db):
    strict = Client(enforce_csrf_checks=True)
    assert "reload" in text_of(strict.post(SIGN_IN))
    refused = strict.post(SIGN_IN, headers={"Origin": "https://other.example"})
    assert (
        refused.status_code == 403 and "ALMANAC_CSRF_ORIGINS" in refused.text and "stylesheet" in refused.text
    )


def test_a_link_from_a_shell_signs_in_once_and_only_for_a_while(client, db, monkeypatch):
    add_user("ada", groups=["admin"], actor=SHELL)
    link = shell("users", "sign-in-link", "ada").strip()
    assert client.get(link).status_code == 200 and client.get("/admin/").status_code == 302
    assert client.post(link + "0").status_code == 403
    assert client.post(link, follow=True).context["user"].username == "ada"
    assert client.session.get_expiry_age() <= 3600
    assert Client().post(link).status_code == 403
    link, later = shell("users", "sign-in-link", "ada").strip(), _Tokens()._now() + timedelta(minutes=11)
    monkeypatch.setattr(_Tokens, "_now", lambda _: later)
    assert Client().post(link).status_code == 403


@pytest.mark.slow
def test_reloading_makes_no_second_token_and_the_pages_fit_a_phone(region, tab):
    page = tab(signed_in("admin"), PHONE)
    admin = actor_for(find_user("admin"))
    issue_grpc_token(timedelta(days=1), name="a-long-name-" * 6, actor=admin)
    act(region, "freeze", add_tenant(region, "acme", 1)[0], after="1d", actor=admin)
    page.goto(f"{JOURNALS}tokens/")
    press(page, "Create token")
    expect(page.locator("#secret")).to_be_visible()
    assert off_screen(page) == []
    page.reload()
    expect(page.get_by_text("already created")).to_be_visible()
    assert AuthToken.objects.count() == 1
    for address in (
        f"{JOURNALS}authors/",
        f"{JOURNALS}authors/work/?name=admin",
        "/admin/journals/auditentry/",
    ):
        page.goto(address)
        assert off_screen(page) == [], address


@pytest.mark.slow
def test_a_user_form_left_open_in_a_browser_does_not_undo_a_deactivation(region, tab):
    add_user("bob", groups=["operator"], actor=SHELL)
    first, second = tab(signed_in("admin")), tab(signed_in("admin", name="other"))
    for page in first, second:
        page.goto(form_of("bob"))
    second.get_by_role("link", name="Work, tokens and deactivation").click()
    press(second, "Deactivate")
    expect(second.get_by_text("Deactivate bob?")).to_be_visible()
    press(second, "Deactivate")
    expect(second.get_by_text("bob is deactivated.")).to_be_visible()
    first.fill("[name=email]", "bob@example.com")
    first.locator("[name=_save]").click()
    expect(first).to_have_url(re.compile("/auth/user/$"))
    assert (find_user("bob").is_active, find_user("bob").email) == (False, "bob@example.com")
