import subprocess
import sys
from contextlib import closing

import grpc
import pytest

from journals.cluster.address import parse_address
from journals.cluster.client import Cluster
from journals.cluster.errors import ClusterError
from journals.spec.errors import SpecError
from tests.support.fake_broker import FakeBroker
from tests.support.grpc_stub import make_token
from tests.support.servers import ROOT, find_program


@pytest.fixture
def look_up(monkeypatch):
    def look_up(address, secret, name="some/journal"):
        monkeypatch.setenv("EU_KEYS", secret)
        with closing(Cluster(address, "EU_KEYS")) as cluster:
            return cluster.look_up([name])

    return look_up


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("broker:8080", ("broker", 8080, False)),
        ("http://broker_1.svc:8080/", ("broker_1.svc", 8080, False)),
        ("HTTPS://broker", ("broker", 443, True)),
        ("[::1]:8080", ("[::1]", 8080, False)),
    ],
)
def test_an_address_is_read_as_gazctl_users_write_it(text, expected):
    assert parse_address(text) == expected


@pytest.mark.parametrize(
    "text", ["broker", "broker:0", "broker:65536", "unix:///b.sock", "b:1/path", "b:1\n"]
)
def test_any_other_address_is_refused(text):
    with pytest.raises(SpecError, match="expected HOST:PORT"):
        parse_address(text)


def test_keys_sign_a_token_for_each_call(gazette, look_up):
    one, _ = gazette.create("one", "one-more")
    for keys in (gazette.broker.keys, f" AA==, {gazette.broker.keys}\n"):
        assert list(look_up(gazette.address, keys, one.name).journals) == [one.name]


def test_errors_never_repeat_a_secret(fake, look_up):
    for secret, problem in [
        (make_token(keys=FakeBroker().keys), "does not accept the keys"),
        (FakeBroker().keys, "does not accept the keys"),
        ("not+base64!", "key 1 is not base64"),
    ]:
        with pytest.raises(ClusterError, match=problem) as failed:
            look_up(fake.address, secret)
        assert secret not in str(failed.value) and "eyJ" not in str(failed.value)
    with pytest.raises(ClusterError, match="EU_KEYS is not set"):
        look_up(fake.address, "")


def test_tls_checks_the_broker_and_presents_a_client_certificate(tmp_path, monkeypatch, look_up):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [find_program("openssl"), *request.split(), "-out", certificate, "-keyout", key], check=True
    )
    pair = key.read_bytes(), certificate.read_bytes()
    with FakeBroker(grpc.ssl_server_credentials([pair], pair[1], require_client_auth=True)) as broker:
        address = f"https://{broker.address}"
        for part, path, problem in [
            ("CA", certificate, "certificate is not trusted"),
            ("CERT", certificate, "cannot be reached"),
            ("KEY", key, "needs both"),
        ]:
            with pytest.raises(ClusterError, match=problem):
                look_up(address, broker.keys)
            monkeypatch.setenv(f"ALMANAC_GAZETTE_TLS_{part}", str(path))
        assert look_up(address, broker.keys).revision == broker.revision
        monkeypatch.delenv("ALMANAC_GAZETTE_TLS_CA")
        with pytest.raises(ClusterError, match="cannot be reached"):
            look_up(address, broker.keys)


def test_the_write_path_does_not_load_grpc_since_workers_fork_after_importing_it():
    code = (
        "import django, sys; django.setup(); import journals.catalog.applying; print('grpc' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "False\n"
