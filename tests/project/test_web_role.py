import http.client
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from project.asgi import MAX_BODY_BYTES
from tests.project.drills import (
    DRILL,
    HOOK,
    NO_DRAIN,
    SHORT_GRACE,
    begin_shutdown,
    notes,
    release,
    wait_for_note,
)
from tests.support.serving import Serving


def open_request(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection(server.http_address, timeout=60)
    connection.request(method, path, headers=headers)
    return connection.getresponse()


def test_requests_are_served_through_the_drain_until_a_second_signal(installation):
    with Serving(installation, "web", **DRILL, HUMUS_SHUTDOWN_DRAIN_DELAY="5m") as server:
        begin_shutdown(server)
        assert server.get("/readyz") == (503, "not ready: stopping\n")
        assert server.get("/healthz", Host="10.1.2.3")[0] == 200
        assert server.get("/drill/work/a")[0] == 200
        assert server.stop() == -signal.SIGTERM


def test_a_request_in_flight_finishes_after_the_hook(installation):
    with ThreadPoolExecutor() as pool, Serving(installation, "web", **DRILL, **HOOK) as server:
        answer = pool.submit(server.get, "/drill/work/held")
        wait_for_note(installation, "started held")
        server.signal()
        wait_for_note(installation, "hook received SIGTERM")
        release(installation)
        assert (answer.result()[0], server.wait()) == (200, 0)


def test_a_stuck_view_and_a_client_that_does_not_read_cannot_outlast_the_deadline(installation):
    with (
        ThreadPoolExecutor() as pool,
        Serving(installation, "web", **DRILL, **NO_DRAIN, **SHORT_GRACE) as server,
    ):
        answer = pool.submit(server.get, "/drill/work/held")
        wait_for_note(installation, "started held")
        with open_request(server, "/drill/endless"):
            assert server.stop() == 1
        assert answer.result()[0] != 200


def test_one_thread_outlives_whatever_clients_do_and_records_only_routes(installation):
    with Serving(installation, "web", **DRILL, ALMANAC_WEB_THREADS="1") as server:
        with open_request(server, "/drill/endless") as response:
            assert response.readline().startswith(b"0 of ")
            assert server.get("/readyz")[0] == 200
        wait_for_note(installation, "stream closed")
        with open_request(server, "/", "POST", **{"Content-Length": MAX_BODY_BYTES + 1}) as response:
            assert response.status == 413
        with open_request(server, "/private-name", "PURGE") as response:
            assert response.status == 404
        assert "body" in server.get("/static/admin/css/base.css")[1]
        assert server.get("/drill/work/private-name?token=private-token")[0] == 200
        assert "finished private-name" in notes(installation)

        metrics = server.get("/metrics")[1]
        assert 'seconds_count{method="GET",route="/drill/work/<name>",status="200"} 1.0' in metrics
        assert "private-" not in metrics + server.log
        assert "PURGE" not in metrics


@pytest.mark.slow
def test_slow_readers_of_a_stream_keep_no_thread_and_still_get_all_of_it(installation):
    with Serving(installation, "web", **DRILL, ALMANAC_WEB_THREADS="2") as server:
        slow = [open_request(server, "/drill/large") for _ in range(4)]
        assert server.get("/drill/work/other")[0] == 200
        assert [len(response.read()) for response in slow] == [20_000_000] * 4

        with open_request(server, "/drill/broken") as response, pytest.raises(http.client.IncompleteRead):
            response.read()
