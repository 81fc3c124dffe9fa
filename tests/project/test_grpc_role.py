import signal
import subprocess
from contextlib import ExitStack

import grpc
import psycopg
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from tests.project.drills import HOOK, NO_DRAIN, SHORT_GRACE, Client, begin_shutdown, count_journals, notes
from tests.support.servers import find_program, wait_until
from tests.support.serving import Serving

JOURNALS = 1500


def health(channel):
    return HealthStub(channel).Check(HealthCheckRequest(service="protocol.Journal"), timeout=60).status


def test_calls_are_served_through_the_drain_until_a_second_signal(installation):
    with (
        Serving(installation, "grpc", HUMUS_SHUTDOWN_DRAIN_DELAY="5m") as server,
        Client(server.grpc_address) as client,
    ):
        assert health(client.channel) == HealthCheckResponse.SERVING
        assert "protocol.Journal" in ProtoReflectionDescriptorDatabase(client.channel).get_services()
        begin_shutdown(server)
        assert health(client.channel) == HealthCheckResponse.NOT_SERVING
        assert (server.get("/readyz")[0], server.get("/healthz")[0]) == (503, 200)
        client.create(3)
        assert count_journals(client.list()) == 3
        assert 'almanac_rpc_seconds_count{code="OK",method="ListV2"} 1.0' in server.get("/metrics")[1]
        server.signal(signal.SIGINT)
        assert server.wait() == -signal.SIGINT


def test_after_the_drain_watches_end_at_once_and_open_listings_finish(installation):
    with (
        Serving(installation, "grpc", **HOOK) as server,
        Client(server.grpc_address) as watcher,
        Client(server.grpc_address) as client,
    ):
        watch = watcher.list(watch=True)
        next(watch)
        client.create(JOURNALS)
        listing = client.list()
        first = next(listing)
        server.signal()
        with pytest.raises(grpc.RpcError):
            list(watch)
        assert watch.code() == grpc.StatusCode.UNAVAILABLE
        assert notes(installation) == ["hook received SIGTERM"]
        with pytest.raises(subprocess.TimeoutExpired):
            server.wait(1.5)  # longer than a server with no open call lingers
        assert server.get("/healthz")[0] == 200
        assert count_journals([first, *listing]) == JOURNALS
        assert server.wait() == 0


def test_a_listing_that_is_not_read_ends_unavailable_at_the_deadline(installation):
    with (
        Serving(installation, "grpc", **NO_DRAIN, **SHORT_GRACE) as server,
        Client(server.grpc_address) as client,
    ):
        client.create(JOURNALS)
        listing = client.list()
        next(listing)
        assert server.stop() == 1
        with pytest.raises(grpc.RpcError):
            list(listing)
        assert listing.code() == grpc.StatusCode.UNAVAILABLE


def test_probes_and_signals_are_answered_while_the_index_loads(production):
    with psycopg.connect(production.environment["DATABASE_URL"]) as database, ExitStack() as stack:
        database.execute("LOCK journals_journal")
        server = stack.push(Serving(production, "grpc", **NO_DRAIN))
        wait_until(lambda: server.get("/readyz") == (503, "not ready: index\n"))
        assert server.stop() == 0


def test_with_a_client_ca_only_a_client_with_a_certificate_is_served(installation, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [find_program("openssl"), *request.split(), "-out", certificate, "-keyout", key], check=True
    )
    files = {"CERT": certificate, "KEY": key, "CLIENT_CA": certificate}
    with Serving(
        installation, "grpc", **{f"ALMANAC_GRPC_TLS_{name}": str(files[name]) for name in files}
    ) as server:
        pem, address = certificate.read_bytes(), server.grpc_address
        with grpc.secure_channel(
            address, grpc.ssl_channel_credentials(pem, key.read_bytes(), pem)
        ) as channel:
            assert health(channel) == HealthCheckResponse.SERVING
        for refused in (
            grpc.secure_channel(address, grpc.ssl_channel_credentials(pem)),
            grpc.insecure_channel(address),
        ):
            with refused, pytest.raises(grpc.RpcError):
                health(refused)
