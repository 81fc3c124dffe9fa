import json

import pytest

from journals.stores.client import Bucket
from journals.stores.credentials import read_credentials
from journals.stores.errors import StoreError, Unreachable
from journals.stores.locations import Access
from tests.support.s3 import CREDENTIALS


def connect(name, endpoint, keys_from=""):
    return Bucket(Access(f"s3://{name}", endpoint, "us-east-1", keys_from=keys_from))


def listed(bucket, folder):
    return {file.path for page in bucket.pages(folder) for file in page}


def test_a_folder_is_listed_at_any_depth_and_deleted_by_its_exact_names(s3):
    name = s3.create_bucket()
    inside = {"a/b%2F+é=/1", "a/b%2F+é=/c/2"}
    for path in [*inside, "a/b%2F+é=-2/1", "a/b/+é=/1"]:
        s3.put(name, path, b"x")
    bucket = connect(name, s3.endpoint)
    assert listed(bucket, "a/b%2F+é=/") == inside
    bucket.delete([*inside, "gone/already"])
    assert s3.paths(name) == {"a/b%2F+é=-2/1", "a/b/+é=/1"}


def test_files_on_a_disk_are_deleted_past_one_that_has_gone(tmp_path):
    (tmp_path / "a%41").mkdir()
    (tmp_path / "a%41/1").write_text("x")
    bucket = Bucket(Access("file://", root=str(tmp_path)))
    assert listed(bucket, "a%41/") == {"a%41/1"}
    bucket.delete(["a%41/0", "a%41/1"])
    assert listed(bucket, "") == set()


def test_a_missing_root_is_not_taken_for_an_empty_one(tmp_path):
    bucket = Bucket(Access("file://", root=str(tmp_path)))
    tmp_path.rmdir()
    with pytest.raises(Unreachable, match="is not a folder"):
        listed(bucket, "a/")


@pytest.mark.parametrize("versioned", [False, True])
def test_a_bucket_says_whether_it_keeps_versions(s3, versioned):
    name = s3.create_bucket(versioned=versioned)
    s3.put(name, "a/1", b"x")
    assert connect(name, s3.endpoint).keeps_versions("a/1") is versioned


def test_a_refusal_is_final_and_shows_no_credential(s3, monkeypatch):
    name = s3.create_bucket()
    s3.put(name, "a/1", b"x")
    for variable, value in s3.credentials_that_cannot_delete().items():
        monkeypatch.setenv(f"LIMITED_{variable}", value)
    monkeypatch.setenv("WRONG_AWS_ACCESS_KEY_ID", name)  # which the answer repeats, as the bucket's name
    monkeypatch.setenv("WRONG_AWS_SECRET_ACCESS_KEY", "not-the-secret")
    for call, cause in [
        (lambda: connect(name, s3.endpoint, "LIMITED").delete(["a/1"]), "AccessDenied"),
        (lambda: listed(connect(name, s3.endpoint, "WRONG"), "a/"), "403 Forbidden: InvalidAccessKeyId"),
        (lambda: listed(connect("missing", s3.endpoint), "a/"), "NoSuchBucket"),
    ]:
        with pytest.raises(StoreError, match=cause) as caught:
            call()
        assert type(caught.value) is StoreError
        assert name not in str(caught.value)
    assert s3.paths(name) == {"a/1"}


def test_a_store_that_throttles_is_asked_again(s3, proxy):
    name = s3.create_bucket()
    s3.put(name, "a/1", b"x")
    answers = [503, 429]
    proxy.before = lambda method: answers.pop() if answers else None
    connect(name, proxy.endpoint).delete(["a/1"])
    assert not answers and not s3.paths(name)


def test_the_environment_changes_neither_the_endpoint_nor_another_stores_keys(s3, proxy, monkeypatch):
    name = s3.create_bucket()
    s3.put(name, "a/1", b"x")
    proxy.before = lambda method: 400
    for variable, value in CREDENTIALS.items():
        monkeypatch.setenv(f"EU_{variable}", value)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "of-another-key")
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", proxy.endpoint)
    assert listed(connect(name, s3.endpoint, "EU"), "a/") == {"a/1"}


@pytest.mark.parametrize(
    ("scheme", "keys_from", "variables"),
    [
        ("s3", "", "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        ("s3", "EU", "EU_AWS_ACCESS_KEY_ID and EU_AWS_SECRET_ACCESS_KEY"),
        ("gs", "", "GOOGLE_APPLICATION_CREDENTIALS"),
        ("azure", "", "AZURE_ACCOUNT_NAME and AZURE_ACCOUNT_KEY"),
        ("azure-ad", "", "AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"),
    ],
)
def test_missing_credentials_are_named(no_cloud_variables, scheme, keys_from, variables):
    with pytest.raises(Unreachable, match=f"set {variables}$"):
        read_credentials(scheme, keys_from)


@pytest.mark.parametrize(
    ("bucket", "settings"),
    [
        ("gs://box", {"bucket": "box"}),
        ("azure://box", {"container_name": "box", "account_name": "named", "credential_type": "access_key"}),
        (
            "azure-ad://tenant/account/box",
            {"container_name": "box", "account_name": "account", "tenant_id": "tenant"},
        ),
    ],
)
def test_clients_of_the_other_clouds_are_set_up_as_brokers_are(
    s3, proxy, monkeypatch, tmp_path, bucket, settings
):
    """No call is made, and each is pointed at loopback all the same."""
    key = dict.fromkeys(["client_email", "private_key", "private_key_id"], "")
    (key_file := tmp_path / "key.json").write_text(
        json.dumps(key | {"gcs_base_url": proxy.endpoint, "disable_oauth": True})
    )
    variables = {
        "GOOGLE_APPLICATION_CREDENTIALS": str(key_file),
        **{"AZURE_ACCOUNT_NAME": "named", "AZURE_ACCOUNT_KEY": "a2V5"},
        **{"AZURE_CLIENT_ID": "client", "AZURE_CLIENT_SECRET": "secret"},
        **dict.fromkeys(["AZURE_STORAGE_ENDPOINT", "AZURE_STORAGE_AUTHORITY_HOST"], proxy.endpoint),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert Bucket(Access(bucket))._store.config.items() >= settings.items()
