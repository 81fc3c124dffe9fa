import base64
import io

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.utils import timezone

from journals.catalog.regions import add_region, edit_region
from journals.errors import Forbidden
from journals.models import Change, Link, Region
from tests.support.grpc_stub import make_token
from tests.support.journals import put, remove, spec

pytestmark = pytest.mark.django_db

KEY = base64.b64encode(b"a cluster's key, long enough to sign with").decode()


def regions(line):
    output = io.StringIO()
    call_command("regions", *line.split(), stdout=output, stderr=output)
    return output.getvalue()


def test_a_region_is_added_edited_listed_unlinked_and_removed(monkeypatch):
    monkeypatch.setenv("EU_KEYS", KEY)
    added = regions("add eu --gazette broker.invalid:8080 --keys-from EU_KEYS")
    assert added == "Added region eu: read-only, linked to broker.invalid:8080.\n"
    regions("edit eu --writable --gazette https://broker.invalid")
    assert regions("list").splitlines()[2].split()[-2:] == ["starting", "never"]
    Link.objects.update(leased_until=timezone.now())
    assert regions("list").splitlines()[2:] == [
        "eu       0         1         https://broker.invalid  writable    unattended  never",
        "eu: no process follows this region; run `almanac serve link`",
    ]
    assert regions("unlink eu") == "Saved region eu: standalone.\n"

    put(region := Region.objects.get(name="eu"), spec("some/journal"))
    with pytest.raises(CommandError, match="not empty"):
        regions("remove eu")
    assert "had 1 journal(s) of its own" in regions("edit eu --gazette broker.invalid:8080")
    with pytest.raises(CommandError, match="accept the link or unlink it"):
        regions("retry eu")
    assert "will take the cluster's journals" in regions("accept eu")
    assert "stopped" not in regions("list")
    regions("unlink eu")
    remove(region, "some/journal")
    regions("remove eu")
    assert [region.name for region in Region.objects.all()] == ["default"]
    assert not Change.objects.exists()


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("add default", "already exists"),
        ("add a/b", "name: 'a/b' is not allowed"),
        ("add eu --writable", "only to a region that has a Gazette address"),
        ("add eu --gazette broker.invalid", "expected HOST:PORT"),
        ("add eu --gazette broker.invalid:1 --keys-from ALMANAC_AUTH_KEYS", "Almanac's own"),
        ("add eu --gazette broker.invalid:1 --keys-from DATABASE_URL", "Almanac's own"),
        ("remove default", "cannot be removed"),
        ("accept default", "no stopped link"),
        ("edit nowhere", "no region 'nowhere'"),
    ],
)
def test_a_bad_request_names_its_cause(line, problem):
    with pytest.raises(CommandError, match=problem):
        regions(line)


@pytest.mark.parametrize(
    "options", [f"--gazette broker.invalid:1 --keys-from {KEY}", f"--gazette http://me:{KEY}@b:1"]
)
def test_a_secret_typed_in_the_wrong_place_is_neither_stored_nor_repeated(options):
    with pytest.raises(CommandError) as refused:
        regions(f"add eu {options}")
    assert KEY[:10] not in str(refused.value)


def test_almanacs_own_secrets_are_refused_under_any_name(monkeypatch):
    for value in (f"{KEY},{settings.ALMANAC_AUTH_KEYS}", settings.SECRET_KEY, make_token()):
        monkeypatch.setenv("EU_KEYS", value)
        with pytest.raises(CommandError, match="Almanac's own secrets"):
            regions("add eu --gazette broker.invalid:1 --keys-from EU_KEYS")


def test_only_a_shell_chooses_where_keys_are_sent():
    with pytest.raises(Forbidden):
        add_region("eu", gazette_address="broker.invalid:1", keys_from="EU_KEYS")
    region = add_region("eu", gazette_address="broker.invalid:1", keys_from="EU_KEYS", from_shell=True)
    for change in ({"gazette_address": "other.invalid:1"}, {"keys_from": "US_KEYS"}):
        with pytest.raises(Forbidden):
            edit_region(region, **change)
    assert edit_region(region, writable=True, gazette_address="broker.invalid:1").writable
    edit_region(region, gazette_address="")
    assert edit_region(region, gazette_address="other.invalid:1").keys_from == ""
