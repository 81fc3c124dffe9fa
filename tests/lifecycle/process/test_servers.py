"""The HTTP and gRPC Services on the fake host."""

import asyncio
import http.client

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from lifecycle.process import Address, ExitStatus, Health
from lifecycle.process.grpc import GrpcService, grpc_defaults
from lifecycle.process.http import HttpService, http_defaults, send_text, serve_probes, with_probes
from lifecycle.testing import with_app
from tests.lifecycle.process.fakes import Consumer

ADDRESS = Address("127.0.0.1", 80)


def send(process, path):
    connection = http.client.HTTPConnection("app")
    connection.sock = process.app.host.dial(ADDRESS)
    connection.request("GET", path)
    process.advance(0)
    return connection


def get(process, path):
    return process.call(send(process, path).getresponse)


async def sleeper(scope, receive, send):
    await asyncio.sleep(float(scope["path"][1:]))
    await send_text(send, 200, b"awake")


async def web(setup):
    health = Health()
    return [health, HttpService(setup, ADDRESS, with_probes(setup, health, sleeper))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("localhost:80", "localhost:80"), (" [::1]:80 ", "[::1]:80"), (":80", "0.0.0.0:80")],
)
def test_addresses_are_read_as_people_write_them(text, expected):
    assert str(Address.parse(text)) == expected


@pytest.mark.parametrize("text", ["80", "host", "host:", "host:0", "host:65536", "::1:80", "http://host:80"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(ValueError, match="HOST:PORT"):
        Address.parse(text)


def test_readiness_fails_at_the_signal_while_requests_are_served_through_the_drain(run):
    process = run(web, with_app(http_defaults))
    assert get(process, "/readyz").status == 200
    process.signal()
    assert get(process, "/readyz").status == 503
    process.advance(4)
    assert get(process, "/healthz").status == 200
    response = get(process, "/0")
    assert (response.status, response.getheader("connection")) == (200, "close")
    assert process.wait() == ExitStatus(0)
    assert 5 <= process.now < 6


@pytest.mark.parametrize(("seconds", "code"), [(12, 0), (100, 1)])
def test_an_open_request_gets_the_grace_period_and_no_more(run, seconds, code):
    process = run(web, with_app(http_defaults))
    connection = send(process, f"/{seconds}")
    process.signal()
    assert process.wait().code == code
    assert process.now == pytest.approx(min(seconds, 15), abs=0.3)
    if code == 0:
        assert connection.getresponse().read() == b"awake"


def test_probes_name_a_failing_check_and_outlast_the_work_in_flight(run):
    health = Health()

    async def init(setup):
        serve_probes(setup, ADDRESS, health)
        return [health, Consumer(in_flight=3)]

    process = run(init, with_app(http_defaults))
    health.checks["queue"] = lambda: False
    assert get(process, "/readyz").read() == b"not ready: queue\n"
    process.signal()
    process.advance(2)
    assert get(process, "/healthz").status == 200
    assert process.wait() == ExitStatus(0)
    assert process.now < 4


def test_an_address_in_use_fails_init(run):
    async def twice(setup):
        return await web(setup) + await web(setup)

    assert run(twice).status == ExitStatus(1, "init: cannot listen on 127.0.0.1:80: Address already in use")


def test_grpc_health_fails_at_the_signal_and_its_watch_ends_after_the_drain(run):
    async def init(setup):
        health = Health()
        return [health, GrpcService(setup, ADDRESS, [], health=health)]

    process = run(init, with_app(grpc_defaults))
    with grpc.insecure_channel(process.app.host.grpc_target(ADDRESS)) as channel:
        stub, request = HealthStub(channel), HealthCheckRequest()
        watch = process.call(lambda: stub.Watch(request, wait_for_ready=True))
        assert process.call(lambda: next(watch)).status == HealthCheckResponse.SERVING
        process.signal()
        assert process.call(lambda: stub.Check(request)).status == HealthCheckResponse.NOT_SERVING
        assert process.wait() == ExitStatus(0)
        assert 5 <= process.now < 20
        assert next(watch).status == HealthCheckResponse.NOT_SERVING
        assert watch.code() == grpc.StatusCode.UNAVAILABLE
