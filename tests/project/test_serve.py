import http.server
import re
import socket
import threading

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from lifecycle.process import Address
from tests.project.drills import DRILL, HOOK, Client, count_journals, notes, wait_for_note
from tests.support.installation import Installation
from tests.support.servers import Postgres, free_port, wait_until
from tests.support.serving import Serving


def only_line(installation, *arguments, **variables):
    """What a command that must fail prints."""
    addresses = {f"ALMANAC_{name}_ADDRESS": f"127.0.0.1:{free_port()}" for name in ("HTTP", "GRPC")}
    installation.environment |= addresses | variables
    result = installation.run(*arguments, check=False)
    [line] = (result.stdout + result.stderr).splitlines()
    return result.returncode, line


def test_the_first_serve_shows_a_password_once_and_every_role_stops_cleanly(standalone):
    standalone.run("users", "add", "robot", "--group=viewer")  # who has no password to sign in with
    with Serving(standalone, "--demo", **HOOK) as server, Client(server.grpc_address) as client:
        assert count_journals(client.list()) > 0
        watch = client.list(watch=True)
        next(watch)
        with socket.create_connection(Address.parse(server.grpc_address)):  # never speaks or hangs up
            assert server.stop() == 0
        [password] = re.findall(r"Sign in as admin with the password (\w{20})", server.log)
        assert server.log.count(password) == 1
        assert f"{server.url}/admin/" in server.log and server.grpc_address in server.log
        assert '"level": "WARNING"' not in server.log
    assert notes(standalone) == ["hook received SIGTERM"]
    with Serving(standalone, "web") as again:
        assert "password" not in again.log


@pytest.mark.parametrize("variable", ["ALMANAC_HTTP_ADDRESS", "ALMANAC_GRPC_ADDRESS"])
def test_a_port_in_use_is_one_line(standalone, variable):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        answer = only_line(standalone, "serve", "grpc", **{variable: address})
    assert answer == (1, f"cannot listen on {address}: Address already in use")


@pytest.mark.parametrize("variable", ["ALMANAC_DRAIN_HOOK", "ALMANAC_AUTH_KEYS"])
def test_a_bad_setting_is_one_line_and_exit_78(standalone, variable):
    code, line = only_line(standalone, "serve", "grpc", **{variable: "no.such.thing"})
    assert code == 78 and variable in line


def test_an_unknown_region_is_one_line(standalone):
    code, line = only_line(standalone, "serve", "grpc", "--region", "mars")
    assert code == 1 and "no region 'mars'" in line


def test_an_unreachable_database_is_one_line_without_its_password(tmp_path, redis):
    url = f"postgres://me:hunter2@127.0.0.1:{free_port()}/almanac"
    code, line = only_line(Installation(tmp_path, DATABASE_URL=url, REDIS_URL=redis.url()), "serve")
    assert code == 1 and "Connection refused" in line and "hunter2" not in line


@pytest.mark.parametrize("command", ["serve", "regions add east"])
def test_an_unmigrated_database_is_one_line(tmp_path, postgres, redis, command):
    installation = Installation(tmp_path, DATABASE_URL=postgres.create_database(), REDIS_URL=redis.url())
    code, line = only_line(installation, *command.split())
    assert code == 1 and "run `almanac migrate`" in line


@pytest.mark.slow
def test_readiness_follows_the_database_and_the_broker_and_everything_heals(tmp_path, redis):
    with Postgres() as postgres:
        installation = Installation(tmp_path, DATABASE_URL=postgres.url(), REDIS_URL=redis.url())
        installation.run("migrate")
        with Serving(installation, **DRILL) as server, Client(server.grpc_address) as client:
            client.create(2)
            assert server.get("/drill/schedule/before")[0] == 200
            wait_for_note(installation, "finished before")
            postgres.stop()
            redis.stop()
            wait_until(lambda: server.get("/readyz") == (503, "not ready: database, worker\n"))
            assert (server.get("/healthz")[0], server.get("/metrics")[0]) == (200, 200)
            postgres.start()
            redis.start()
            server.wait_until_ready()
            assert server.get("/drill/schedule/after")[0] == 200
            wait_for_note(installation, "finished after")
            assert count_journals(client.list()) == 2
            assert server.stop() == 0


@pytest.fixture
def collector():
    spans = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            export = ExportTraceServiceRequest.FromString(
                self.rfile.read(int(self.headers["content-length"]))
            )
            spans.extend(
                span for each in export.resource_spans for scope in each.scope_spans for span in scope.spans
            )
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", spans
        server.shutdown()


def test_a_trace_follows_a_request_into_its_transition_and_is_flushed_at_exit(installation, collector):
    (url, spans), trace_id = collector, "ab" * 16
    otel = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_BSP_SCHEDULE_DELAY": "600000"}
    with Serving(installation, **DRILL, **otel) as server:
        server.get("/drill/schedule/a", traceparent=f"00-{trace_id}-{'cd' * 8}-01")
        wait_for_note(installation, "finished a")
        assert 'lifecycle_scheduler_pending{scheduler="drill"}' in server.get("/metrics")[1]
        assert server.stop() == 0
    lines = server.events("http.request") + server.events("drill.transition")
    assert [line["trace_id"] for line in lines] == [trace_id, trace_id]
    request, transition = sorted(spans, key=lambda span: span.start_time_unix_nano)
    assert (request.name, request.trace_id.hex()) == ("GET /drill/schedule/<key>", trace_id)
    assert transition.parent_span_id == request.span_id
