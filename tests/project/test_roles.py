import pytest
from django.core.exceptions import ImproperlyConfigured

from lifecycle.process import with_telemetry
from lifecycle.testing import RecordedTelemetry, start, with_app
from project.roles import Roles
from tests.lifecycle.process.fakes import Api


@pytest.mark.parametrize(
    ("named", "drain", "grace"),
    [
        ("web", 5, 10),
        ("grpc", 5, 15),
        ("worker", 0, 20),
        ("link", 0, 20),
        ("", 0, 20),
        ("web worker", 5, 10),
        ("grpc web", 5, 15),
    ],
)
def test_each_role_has_its_drain_and_grace_period(named, drain, grace):
    api = Api()

    async def init(setup):
        return [api]

    options = Roles(named.split(), "default").options
    with start(init, with_app(*options, with_telemetry(RecordedTelemetry().builder))) as process:
        process.signal()
        assert process.wait().code == 0
    assert (api.shutdown_at, api.deadline) == (drain, drain + grace)


@pytest.mark.parametrize(
    "variables",
    [
        {"ALMANAC_HTTP_ADDRESS": "8000"},
        {"ALMANAC_GRPC_ADDRESS": "localhost:99999"},
        {"ALMANAC_WORKER_CONCURRENCY": "0"},
        {"ALMANAC_WEB_THREADS": "many"},
        {"FORWARDED_ALLOW_IPS": "10.0.0.0/8, 10.0.0.1/8"},
        {"ALMANAC_DRAIN_HOOK": "os.sep"},
        {"ALMANAC_DRAIN_HOOK": "os.getpid"},
        {"ALMANAC_GRPC_TLS_CLIENT_CA": __file__, "ALMANAC_GRPC_TLS_CERT": ""},
        {"ALMANAC_GRPC_TLS_KEY": __file__, "ALMANAC_GRPC_TLS_CERT": "missing.pem"},
        {"ALMANAC_GRPC_TLS_KEY": __file__, "ALMANAC_GRPC_TLS_CERT": __file__},
    ],
)
def test_a_bad_variable_is_refused_by_name(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=name):
        Roles([], "default")
