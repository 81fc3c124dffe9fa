"""Against a real OpenID provider on loopback."""

import json
import sys
import time
from contextlib import closing
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone
from playwright.sync_api import expect

from journals.access import oidc
from journals.access.api_tokens import find_token, issue_token
from journals.access.rights import actor_for, describe_reach
from journals.access.users import add_user, edit_user, find_user
from tests.access.conftest import recorded, shell
from tests.admin.conftest import text_of
from tests.api.client import SHELL, Api
from tests.support.installation import Installation
from tests.support.servers import Server, free_port
from tests.support.serving import Serving

BEGIN, PASSWORD = "/admin/login/sso/", "a long pass phrase"
GROUPS = {"CN=Platform, OU=Teams": ["admin"], "shop-devs": ["operator", "shop"], "staff": ["viewer"]}
NAVIGATING = {"Sec-Fetch-Mode": "navigate"}


class Provider(Server):
    def command(self):
        return [sys.executable, "-m", "oidc_provider_mock", f"--port={self.port}", "--require-nonce=true"]

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def enrol(self, subject, *groups, **claims):
        claims = {"preferred_username": subject, "groups": groups, **claims}
        requests.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()


@pytest.fixture(scope="module")
def running_provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def provider(running_provider, settings, db):
    settings.ALMANAC_OIDC_ISSUER, settings.ALMANAC_OIDC_GROUPS = running_provider.url, GROUPS
    settings.ALMANAC_OIDC_CLIENT_ID, settings.ALMANAC_OIDC_CLIENT_SECRET = "almanac", "secret"
    settings.AUTHENTICATION_BACKENDS = [*settings.AUTHENTICATION_BACKENDS, "journals.access.oidc.Backend"]
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "journals.access.oidc.recheck"]
    return running_provider


def answer(client, subject, begin=BEGIN, is_remembered=True):
    """The address to which the provider sends this client back."""
    asked = client.get(begin).url
    if is_remembered:  # this provider keeps no sessions, and so refuses to answer without asking
        asked = asked.replace("&prompt=none", "")
    answered = requests.post(asked, {"sub": subject}, allow_redirects=False)
    assert answered.is_redirect, answered.text
    return answered.headers["Location"]


def sign_in(subject, client=None, **options):
    client = client or Client(headers={"Host": "localhost"})
    client.landed = client.get(answer(client, subject, **options), follow=True)
    return client


def is_in(client):
    return client.get("/admin/").status_code == 200


def age(client, minutes):
    session = client.session
    session[oidc.CHECKED_AT] = time.time() - minutes * 60
    session.save()


def test_groups_are_mapped_afresh_at_each_sign_in(provider):
    provider.enrol("bob", "shop-devs", "unmapped")
    assert is_in(sign_in("bob"))
    assert describe_reach(actor_for(find_user("bob"))) == "nothing"  # the team has no grant yet
    Api("ada", "admin").post(
        "/api/v1/grants/", {"group": "shop", "all_regions": True, "selector": "team=shop"}
    )
    bob = actor_for(find_user("bob"))
    assert (str(bob.role), describe_reach(bob)) == ("operator", "team=shop in any region")
    provider.enrol("bob", "staff")
    sign_in("bob")
    bob = actor_for(find_user("bob"))
    assert (str(bob.role), describe_reach(bob)) == ("viewer", "nothing")
    assert recorded("user")[-1] == ("sso:provider", "user.edit", "bob")


def test_someone_in_no_mapped_group_gets_nothing_and_locks_nobody_out(provider):
    provider.enrol("eve", "admin", "operator")
    for _ in range(6):
        refused = sign_in("eve")
    assert "None of your groups" in text_of(refused.landed) and not is_in(refused)
    assert not User.objects.exists() and recorded("sign_in")[0] == ("sso:provider", "sign_in.refuse", "eve")
    provider.enrol("ada", "CN=Platform, OU=Teams")
    assert sign_in("ada").get("/admin/auth/user/").status_code == 200


def test_losing_the_last_group_ends_the_session_and_disarms_the_tokens(provider):
    provider.enrol("bob", "staff")
    client = sign_in("bob")
    _, token = issue_token(find_user("bob"), actor=SHELL)
    User.objects.update(is_superuser=True)
    provider.enrol("bob")
    assert not is_in(sign_in("bob", client))
    assert client.get("/api/v1/regions/", headers={"Authorization": f"Bearer {token}"}).status_code == 403


def test_people_are_matched_by_subject_and_never_by_name_or_email(provider):
    User.objects.create_superuser("root", "root@example.com", PASSWORD)
    provider.enrol("00u1", "staff", preferred_username="Root", email="root@example.com")
    refused = sign_in("00u1")
    assert "link your user to the subject 00u1" in text_of(refused.landed) and not is_in(refused)
    provider.enrol("00u2", "staff", preferred_username="Grace Hopper", email="root@example.com")
    assert sign_in("00u2").landed.context["user"].username == "Grace-Hopper"
    provider.enrol("00u2", "staff", preferred_username="root")
    assert sign_in("00u2").landed.context["user"].username == "Grace-Hopper"

    shell("users", "link", "root", "--subject", "00u1")
    assert sign_in("00u1").landed.context["user"].username == "root"
    with_password = Client().post("/admin/login/", {"username": "root", "password": PASSWORD})
    assert "signs in with single sign-on" in with_password.text


def test_the_same_subject_at_another_issuer_is_another_person(provider, settings):
    provider.enrol("bob", "staff")
    assert is_in(sign_in("bob"))
    settings.ALMANAC_OIDC_ISSUER = provider.url.replace("127.0.0.1", "localhost")
    assert "Another user is called bob" in text_of(sign_in("bob").landed)


def test_a_deactivated_user_stays_out(provider):
    provider.enrol("bob", "staff")
    sign_in("bob")
    edit_user(find_user("bob"), active=False, actor=SHELL)
    assert "User bob is deactivated" in text_of(sign_in("bob").landed)


def test_a_session_is_checked_again_and_cannot_outlast_an_hour_unchecked(provider):
    provider.enrol("bob", "shop-devs")
    client, tokens = sign_in("bob"), "/admin/journals/journal/tokens/"
    age(client, 11)
    assert client.post(tokens, {"ttl": "1h"}).status_code == 200  # a form that took a while to fill
    again = client.get(tokens, headers=NAVIGATING).url
    assert parse_qs(urlsplit(client.get(again).url).query)["prompt"] == ["none"]
    assert sign_in("bob", client, begin=again).landed.request["PATH_INFO"] == tokens
    assert client.get(tokens, headers=NAVIGATING).status_code == 200
    age(client, 61)
    assert client.post(tokens, {"ttl": "1h"}).url.startswith("/admin/login/")


def test_a_refusal_by_the_provider_ends_the_session(provider):
    provider.enrol("bob", "staff")
    client = sign_in("bob")
    client.get(f"{BEGIN}callback/?error=login_required&state=unknown")
    assert is_in(client)
    age(client, 11)
    again = client.get("/admin/", headers=NAVIGATING).url
    refused = sign_in("bob", client, begin=again, is_remembered=False).landed
    assert "did not sign you in" in text_of(refused) and not is_in(client)


def test_tokens_stop_a_month_after_the_last_sign_in(provider):
    provider.enrol("bob", "staff")
    client = sign_in("bob")
    _, token = issue_token(find_user("bob"), timedelta(days=365), actor=SHELL)
    User.objects.update(last_login=timezone.now() - timedelta(days=31))
    assert find_token(token) is None
    sign_in("bob", client)
    assert find_token(token)


def test_an_answer_works_only_once_and_only_for_the_browser_that_asked(provider):
    provider.enrol("bob", "staff")
    asker, other = (Client(headers={"Host": "localhost"}) for _ in range(2))
    address = answer(asker, "bob", begin=f"{BEGIN}?next=https://elsewhere.example/")
    other.get(address)
    assert asker.get(address).url == "/admin/"
    assert asker.get(address).url == "/admin/login/"
    assert is_in(asker) and not is_in(other)


def test_a_token_that_was_issued_for_another_client_is_refused(provider, monkeypatch, caplog):
    provider.enrol("bob", "staff")
    client, exchange = Client(headers={"Host": "localhost"}), oidc._Exchange.get_token
    asked = client.get(BEGIN).url.replace("client_id=almanac", "client_id=other")
    address = requests.post(asked, {"sub": "bob"}, allow_redirects=False).headers["Location"]
    monkeypatch.setattr(
        oidc._Exchange, "get_token", lambda self, form: exchange(self, form | {"client_id": "other"})
    )
    assert "was not valid" in text_of(client.get(address, follow=True))
    assert "InvalidAudienceError" in caplog.records[-1].error and not is_in(client)


def test_a_provider_that_is_down_is_explained_and_passwords_still_work(provider, client, settings):
    settings.ALMANAC_OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert "could not be reached" in text_of(client.get(BEGIN, follow=True))
    add_user("ada", groups=["admin"], password=PASSWORD, actor=SHELL)
    client.post("/admin/login/", {"username": "ada", "password": PASSWORD})
    assert is_in(client)


def variables(issuer, **others):
    client = {"ALMANAC_OIDC_CLIENT_ID": "almanac", "ALMANAC_OIDC_CLIENT_SECRET": "secret"}
    return {"ALMANAC_OIDC_ISSUER": issuer, "ALMANAC_OIDC_GROUPS": json.dumps(GROUPS), **client, **others}


@pytest.mark.slow
@pytest.mark.parametrize(
    "variable, value",
    [
        ("ALMANAC_OIDC_ISSUER", "http://provider.example"),
        ("ALMANAC_OIDC_CLIENT_SECRET", ""),
        ("ALMANAC_OIDC_GROUPS", "staff=viewer"),
        ("ALMANAC_OIDC_GROUPS", '{"staff": 1}'),
        ("ALMANAC_PASSWORDS", "maybe"),
    ],
)
def test_a_bad_variable_is_named_at_start(tmp_path, variable, value):
    environment = variables("https://provider.example") | {variable: value}
    assert variable in Installation(tmp_path, **environment).run("check", check=False).stderr


@pytest.mark.slow
def test_a_shell_command_loads_nothing_for_sign_on_or_notifications(standalone):
    channel = {"ALMANAC_CHANNEL_OPS": "json://127.0.0.1:9", "ALMANAC_PUBLIC_URL": "http://localhost"}
    standalone.environment |= variables("http://127.0.0.1:9", PYTHONPROFILEIMPORTTIME="1", **channel)
    imported = {line.split("|")[-1].strip() for line in standalone.run("users", "list").stderr.splitlines()}
    assert "journals.access.users" in imported
    assert imported.isdisjoint({"mozilla_django_oidc", "apprise", "requests"})


@pytest.mark.slow
def test_a_browser_signs_in_through_the_provider_with_passwords_off(browser, installation, running_provider):
    running_provider.enrol("ada", "CN=Platform, OU=Teams")
    installation.environment |= variables(
        running_provider.url, ALMANAC_PASSWORDS="off", DJANGO_SUPERUSER_PASSWORD=PASSWORD
    )
    installation.run("createsuperuser", "--noinput", "--username=root", "--email=")
    with Serving(installation, "web") as server, closing(browser.new_context(base_url=server.url)) as context:
        # The provider's page would fetch a stylesheet from the internet.
        context.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        page = context.new_page()
        page.goto("/admin/auth/user/")
        expect(page.locator("[name=password]")).to_have_count(0)
        token = "t" * 32  # the page has no form, so this is what a script would send
        context.add_cookies([{"name": "csrftoken", "value": token, "url": server.url}])
        form = {"username": "root", "password": PASSWORD, "csrfmiddlewaretoken": token}
        assert context.request.post("/admin/login/", form=form, max_redirects=0).status == 200
        page.get_by_role("button", name="Use single sign-on").click()
        page.fill("input[name=sub]", "ada")
        page.get_by_role("button", name="Authorize").click()
        page.wait_for_url("/admin/auth/user/")
        expect(page.get_by_text("Active, single sign-on")).to_be_visible()

        context.clear_cookies()
        page.goto(installation.run("users", "sign-in-link", "root").stdout.strip())
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("/admin/")
    entries = map(
        json.loads, installation.run("audit", "export", "--action=sign_in.succeed").stdout.splitlines()
    )
    assert [(entry["actor"], entry["after"]["with"]) for entry in entries] == [
        ("ada", "provider"),
        ("root", "link"),
    ]
