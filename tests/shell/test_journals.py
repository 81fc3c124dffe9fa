import io
import json
import time

import pytest
from django.core.management import CommandError, call_command

from journals.access.keys import auth_keys
from journals.catalog.regions import add_region, remove_region
from journals.models import Journal
from journals.spec.tokens import verify
from tests.support.journals import put, spec

TREE = """\
name: shop/
replication: 2
fragment: {length: 1024, compression_codec: NONE, refresh_interval: 1m}
children:
  - name: shop/a
    labels: {env: prod, code: 007}
  - name: shop/b
"""


def run(*arguments, out=None):
    out = out or io.StringIO()
    call_command(*map(str, arguments), stdout=out)
    return out.getvalue()


@pytest.fixture
def tree(tmp_path, region):
    path = tmp_path / "tree.yaml"
    path.write_text(TREE)
    return path


def test_apply_then_list_in_each_form(tree):
    assert run("journals", "apply", tree) == "Revision 2: 2 created, 0 updated, 0 deleted, 0 unchanged.\n"

    assert run("journals", "list", "-l", "env=prod").split() == [
        *("NAME", "STATE", "REVISION", "LABELS"),
        *("shop/a", "active", "2", "code=007,env=prod"),
    ]
    lines = [json.loads(line) for line in run("journals", "list", "-o", "json").splitlines()]
    assert [(j["name"], j["replication"], j["mod_revision"]) for j in lines] == [
        ("shop/a", 2, 2),
        ("shop/b", 2, 2),
    ]
    tree.write_text(run("journals", "list", "-o", "yaml"))
    assert "2 unchanged" in run("journals", "apply", tree)


def test_a_listing_of_nothing_applies_back_as_nothing(tree):
    tree.write_text(run("journals", "list", "-o", "yaml"))

    assert run("journals", "apply", tree) == "Revision 1: 0 created, 0 updated, 0 deleted, 0 unchanged.\n"


def test_a_watch_says_when_its_region_is_removed(region, monkeypatch):
    east = add_region("east")
    monkeypatch.setattr(time, "sleep", lambda _: remove_region(east))

    with pytest.raises(CommandError, match="east has been removed"):
        run("journals", "list", "--watch", "--region", "east")


def test_a_plan_shows_fields_counts_and_conflicts_and_writes_nothing(region, tree):
    put(region, spec("shop/a", env="dev", code="007"), spec("shop/b"))
    tree.write_text(TREE.replace("name: shop/a", "name: shop/a\n    revision: 2"))
    out = io.StringIO()

    with pytest.raises(CommandError):
        run("journals", "apply", tree, "--plan", out=out)

    assert out.getvalue().splitlines() == [
        "~ shop/a",
        "    replication: 1 -> 2",
        "    labels.env: dev -> prod",
        "! line 8: journal shop/b already exists, at revision 2",
        "Plan: 0 to create, 1 to update, 0 to delete, 0 unchanged, 1 in conflict.",
    ]
    assert {journal.mod_revision for journal in Journal.objects.all()} == {2}


def test_a_file_without_revisions_replaces_journals_only_when_told_to(region, tree):
    put(region, spec("shop/b"))

    with pytest.raises(CommandError, match=r"line 7: journal shop/b already exists.*--overwrite"):
        run("journals", "apply", tree)
    assert "1 created, 1 updated" in run("journals", "apply", tree, "--overwrite")


def test_commands_keep_to_their_region(tree):
    add_region("eu")
    run("journals", "apply", tree, "--region", "eu")

    assert run("journals", "list", "-o", "json") == ""
    assert "shop/a" in run("journals", "list", "--region", "eu")


def test_a_token_is_read_only_for_thirty_days_unless_told_otherwise(region):
    plain = verify(run("token", "grpc").removesuffix("\n"), auth_keys())
    options = ["--write", "--selector", "team=red", "--region", "default", "--ttl", "1h"]
    narrow = verify(run("token", "grpc", *options).strip(), auth_keys())

    assert (plain.capability, plain.region, round((plain.expires_at - time.time()) / 86400)) == (2, "", 30)
    assert verify(
        run("token", "grpc", "--selector=team", "--allow-wildcard").strip(), auth_keys()
    ).selector.clauses
    assert (narrow.capability, narrow.region, str(narrow.selector)) == (6, "default", "team=red")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["journals", "apply", "missing.yaml"], "cannot read missing.yaml"),
        (["journals", "list", "-l", "env>3"], "selector"),
        (["journals", "list", "--region", "moon"], "no region 'moon'"),
        (["token", "grpc", "--ttl", "soon"], "--ttl"),
        (["token", "grpc", "--selector", ""], "is empty"),
        (["token", "grpc", "--selector", "tenant="], "allow.*wildcard"),
        (["token", "grpc", "--region", ""], "--region is empty"),
    ],
)
def test_bad_arguments_name_their_cause(region, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        run(*arguments)
