import re

import pytest
import requests
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.db.models import F

from tests.support.installation import Installation
from tests.support.serving import Serving

SIGN_IN = "/admin/login/"
PASSWORD = "a long enough password"


@pytest.mark.slow
def test_production_passes_the_deploy_check_and_still_serves_plain_http_on_loopback(production):
    production.environment |= {
        "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
        "ALMANAC_ALLOWED_HOSTS": "almanac.example, other.example",
        "ALMANAC_CSRF_ORIGINS": "https://almanac.example:8443/",
    }
    production.run("check", "--deploy", "--fail-level=WARNING")
    production.run("createsuperuser", "--noinput", "--username=ada", "--email=")
    token = production.run("token", "api", "ada").stdout.removesuffix("\n")
    with Serving(production, "web") as server, requests.Session() as browser:
        browser.trust_env = False
        form = {"username": "ada", "password": PASSWORD}
        form["csrfmiddlewaretoken"] = browser.get(server.url + SIGN_IN).cookies["csrftoken"]
        for origin, status in ("https://other.example", 403), ("https://almanac.example:8443", 302):
            sent = browser.post(server.url + SIGN_IN, form, headers={"Origin": origin}, allow_redirects=False)
            assert sent.status_code == status
        docs = browser.get(f"{server.url}/api/docs/", allow_redirects=False)
        assert docs.status_code == 200
        assets = re.findall(r'(?:src|href)="(.*?)"', docs.text)
        assert assets and all(asset.startswith("/static/") for asset in assets)
        assert {browser.get(server.url + asset).status_code for asset in assets} == {200}

        bearer = {"Authorization": f"Bearer {token}"}
        assert server.get("/api/v1/regions/default/export/", **bearer) == (200, "")
        chunked = iter([b'{"name":', b'"eu"}'])
        as_json = bearer | {"Content-Type": "application/json"}
        assert browser.post(f"{server.url}/api/v1/regions/", chunked, headers=as_json).json()["name"] == "eu"
        assert server.get("/api/v1/me/", Host="other.example", **bearer)[0] == 308
        proxied = {"Host": "almanac.example", "X-Forwarded-Proto": "https"}
        headers = browser.get(server.url + SIGN_IN, headers=proxied, allow_redirects=False).headers
        assert "Secure" in headers["Set-Cookie"] and "max-age" in headers["Strict-Transport-Security"]
        assert "Warning" not in server.log


def test_an_unlisted_host_is_told_which_variable_to_set(client):
    response = client.get(SIGN_IN, headers={"Host": "elsewhere.example"})
    assert response.status_code == 400
    assert "ALMANAC_ALLOWED_HOSTS" in response.text


@pytest.mark.parametrize(
    "variable, value",
    [("ALMANAC_ALLOWED_HOSTS", "almanac.example:8000"), ("ALMANAC_CSRF_ORIGINS", "almanac.example")],
)
def test_a_host_or_origin_that_could_never_match_is_refused_at_start(tmp_path, variable, value):
    result = Installation(tmp_path, **{variable: value}).run("check", check=False)
    assert result.returncode and f"{variable}: {value!r} must be" in result.stderr


@pytest.mark.django_db
def test_failed_sign_ins_lock_out_only_that_name_at_that_address_and_only_for_a_while(client, settings):
    for name in ("ada", "grace"):
        User.objects.create_superuser(name, password=PASSWORD)

    def sign_in(name, password=PASSWORD, address="192.0.2.1"):
        client.logout()
        return client.post(SIGN_IN, {"username": name, "password": password}, REMOTE_ADDR=address).status_code

    assert [sign_in("ada", "a guess") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert sign_in("grace") == 302
    assert sign_in("ada", address="192.0.2.2") == 302
    assert sign_in("ada") == 429
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - settings.AXES_COOLOFF_TIME)
    assert sign_in("ada") == 302
