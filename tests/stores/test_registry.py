import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from journals.catalog.regions import add_region
from journals.models.store import Store
from tests.support.s3 import CREDENTIALS, KEY_ID, SECRET


def stores(*arguments):
    call_command("stores", *map(str, arguments), stdout=(out := StringIO()))
    return out.getvalue()


def test_a_store_is_added_listed_and_removed_and_its_credentials_are_not_kept(region, s3, monkeypatch):
    bucket = s3.create_bucket()
    for name, value in CREDENTIALS.items():
        monkeypatch.setenv(f"EU_{name}", value)
    url = f"s3://{bucket}/team/?Endpoint={s3.endpoint}/&profile=brokers"
    printed = stores("add", url) + stores("add", f" {url}\n", "--keys-from", "EU") + stores("list")
    listed = json.loads(stores("list", "-o", "json"))
    assert (listed["url"], listed["endpoint"], listed["keys_from"]) == (
        f"s3://{bucket}/team/",
        s3.endpoint,
        "EU",
    )
    assert all(secret not in printed + str(list(Store.objects.values())) for secret in (KEY_ID, SECRET))
    assert "untouched" in stores("remove", url)
    with pytest.raises(CommandError, match="has no store"):
        stores("remove", url)


def test_the_shells_endpoint_is_kept_for_the_workers(region, s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint)
    stores("add", f"s3://{s3.create_bucket()}/")
    assert Store.objects.get().endpoint == s3.endpoint


def test_a_store_that_cannot_be_listed_is_not_registered(region, s3):
    with pytest.raises(CommandError, match=r"cannot list store s3://missing/: 404 Not Found: NoSuchBucket"):
        stores("add", f"s3://missing/?endpoint={s3.endpoint}")
    assert not Store.objects.exists()


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["s3://key:hunter2@bucket/?endpoint={endpoint}"], "credentials come from the environment"),
        (["s3://key:hunter2/x@bucket/?endpoint={endpoint}"], "credentials come from the environment"),
        (["s3://bucket/?endpoint={endpoint}&secret=hunter2"], "an option that brokers do not know"),
        (["s3://bucket/?endpoint=http://key:hunter2@127.0.0.1:{port}"], "with no user or query"),
        (["s3://bucket/?endpoint={endpoint}", "--keys-from", "hunter2"], "the upper-case start"),
        (["s3://bucket/?endpoint={endpoint}", "--root", "{root}"], "root: applies only to a file:/// store"),
        (["s3://bucket/path?endpoint={endpoint}"], "a path that ends in /"),
        (["file:///"], "root: is missing"),
        (["file:///", "--root", "{root}/missing"], "is not a folder"),
        (["file:///../", "--root", "{root}"], "expected a plain bucket and path"),
    ],
)
def test_a_bad_store_is_explained_without_its_secret(region, s3, tmp_path, arguments, problem):
    with pytest.raises(CommandError, match=problem) as caught:
        stores("add", *(each.format(endpoint=s3.endpoint, port=s3.port, root=tmp_path) for each in arguments))
    assert "hunter2" not in str(caught.value) and not Store.objects.exists()


def test_the_roots_of_regions_are_the_same_or_apart(region, disk):
    add_region("eu")
    (disk.root / "eu").mkdir()
    with pytest.raises(CommandError, match="the same or apart"):
        stores("add", "file:///", "--region", "eu", "--root", disk.root / "eu")
    stores("add", "file:///eu/", "--region", "eu", "--root", disk.root / "eu/..")
    assert {store.root for store in Store.objects.all()} == {str(disk.root)}
