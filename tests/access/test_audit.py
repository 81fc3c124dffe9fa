import json

import pytest
from django.contrib.auth.models import Group
from django.core.management import CommandError, call_command

from journals.access import audit
from journals.access.users import add_user, find_user
from journals.errors import NotFound
from journals.models.audit import AuditEntry
from journals.shell.accounts import ChangePassword, CreateSuperuser
from tests.access.conftest import recorded, shell
from tests.admin.conftest import text_of
from tests.api.client import SHELL, Api

PAGE, CALL, PASSWORD = "/admin/journals/auditentry/", "/api/v1/audit/", "a long pass phrase"


def last():
    return AuditEntry.objects.latest("id")


def test_a_change_is_recorded_alike_from_each_interface(administrator):
    api = Api("ada", "admin")
    shell("users", "add", "bob", "--group", "viewer")
    assert (last().action, last().before, last().after["groups"]) == ("user.add", None, ["viewer"])
    api.ok("PATCH", "/api/v1/users/bob/", {"groups": ["operator"]})
    assert (last().actor, last().before["groups"], last().after["groups"]) == (
        "ada",
        ["viewer"],
        ["operator"],
    )
    form = {"groups": Group.objects.get(name="admin").pk}
    administrator.post(f"/admin/auth/user/{find_user('bob').pk}/change/", form)
    assert (last().actor, last().before["groups"], last().after["groups"]) == (
        "admin",
        ["operator"],
        ["admin"],
    )


def test_djangos_own_commands_are_recorded(db, monkeypatch):
    monkeypatch.setattr("getpass.getpass", lambda **_: PASSWORD)
    call_command(CreateSuperuser(), "--noinput", "--username=root", "--email=")
    call_command(ChangePassword(), "root")
    assert [entry[1:] for entry in recorded("user")] == [("user.add", "root"), ("user.edit", "root")]
    assert last().after == {"superuser": True, "password": "new"}


def test_what_goes_with_a_group_is_recorded_too(db):
    api = Api("ada", "admin")
    api.post("/api/v1/groups/", {"name": "shop"})
    api.post("/api/v1/grants/", {"group": "shop", "all_regions": True, "selector": "team=shop"})
    api.post("/api/v1/users/", {"name": "bob", "groups": ["shop"]})
    since = last().pk
    api.ok("DELETE", "/api/v1/groups/shop/")
    actions = AuditEntry.objects.filter(id__gt=since).values_list("action", "subject")
    assert set(actions) == {("group.remove", "shop"), ("grant.remove", "shop"), ("user.edit", "bob")}


def test_a_refused_or_empty_change_records_nothing(db):
    api = Api("ada", "admin")
    count = AuditEntry.objects.count()
    with pytest.raises(NotFound):
        add_user("bob", groups=["nowhere"], actor=SHELL)
    api.ok("PATCH", "/api/v1/users/ada/", {"groups": ["admin"]})
    assert AuditEntry.objects.count() == count


def test_it_has_no_secret(client, db):
    api = Api("ada", "admin")
    api.post("/api/v1/users/", {"name": "bob", "groups": ["viewer"], "password": PASSWORD + "!"})
    api.ok("PATCH", "/api/v1/users/bob/", {"password": PASSWORD})
    assert (last().before["password"], last().after["password"]) == ("set", "new")
    tokens = [
        api.post("/api/v1/tokens/", {"user": "bob"})["token"],
        api.post("/api/v1/grpc-tokens/", {})["token"],
    ]
    for name, password in (PASSWORD, "bob"), ("bob", "a guess"), ("bob", PASSWORD):
        client.post("/admin/login/", {"username": name, "password": password})
    assert recorded("sign_in") == [("anonymous", "sign_in.fail", "bob"), ("bob", "sign_in.succeed", "bob")]
    link = shell("users", "sign-in-link", "bob").strip().rpartition("=")[2]
    audit.record(SHELL, "store.add", "s3://key:hunter2@bucket/", after={"endpoint": "https://a:hunter2@host"})
    exported = shell("audit", "export")
    for secret in *tokens, api.token, link, PASSWORD, "a guess", "hunter2", find_user("bob").password:
        assert secret not in exported


def test_each_interface_finds_and_exports_the_same(region, timeline, administrator, monkeypatch):
    monkeypatch.setattr(audit, "EXPORT_PAGE", 2)
    api = Api("ada", "admin")
    for day in range(5):
        timeline.advance("1d")
        audit.record(
            "bob", "policy.edit", f"<b>rule {day}</b>", region=region, before={"cap": 1}, after={"cap": 2}
        )
        audit.record("eve", "policyless.edit", "rule")
    since = audit.as_record(AuditEntry.objects.filter(actor="bob").order_by("id")[1])["at"]
    query = f"action=policy&by=bob&subject=RULE&since={since}"
    subjects = [f"<b>rule {day}</b>" for day in range(1, 5)]
    assert api.all(f"{CALL}?{query}&region=default&limit=3", "subject") == subjects[::-1]
    page = administrator.get(f"{PAGE}?{query}&in_region=default")
    assert [entry.subject for entry, _ in page.context["rows"]] == subjects[::-1]
    assert "<b>rule" not in page.text and "cap1 2" in text_of(page)
    exports = {
        api.send("GET", f"{CALL}?{query}&output=jsonl").getvalue().decode(),
        administrator.get(page.context["export"]).getvalue().decode(),
        shell("audit", "export", "--action=policy", "--by=bob", f"--since={since}"),
    }
    [exported] = exports
    assert [json.loads(line)["subject"] for line in exported.splitlines()] == subjects
    assert "cap: 1 -> 2" in shell("audit", "list", "--action=policy")


def test_a_bad_search_is_explained(administrator):
    assert Api("ada", "admin").refusal("GET", f"{CALL}?since=soon")["field"] == "since"
    assert "is not a time" in administrator.get(f"{PAGE}?until=soon").text
    with pytest.raises(CommandError, match="--by is empty"):
        shell("audit", "list", "--by=")
