import signal
import socket

import psycopg

from tests.project.drills import HOOK, begin_shutdown, notes
from tests.support.servers import wait_until
from tests.support.serving import Serving


def test_a_link_to_a_silent_cluster_runs_the_hook_and_stops(installation):
    with socket.create_server(("127.0.0.1", 0)) as cluster:
        cluster.settimeout(60)
        installation.run("regions", "add", "east", "--gazette", f"127.0.0.1:{cluster.getsockname()[1]}")
        with Serving(installation, "link", **HOOK) as server, cluster.accept()[0]:
            assert server.stop() == 0
    assert notes(installation) == ["hook received SIGTERM"]


def test_a_second_signal_ends_a_link_that_waits_for_the_database(production):
    with (
        Serving(production, "link", HUMUS_SHUTDOWN_GRACE_PERIOD="5m") as server,
        psycopg.connect(production.environment["DATABASE_URL"]) as database,
    ):
        database.execute("LOCK journals_region")
        wait_until(lambda: production.query("SELECT 1 FROM pg_locks WHERE NOT granted"))
        begin_shutdown(server)
        assert server.stop() == -signal.SIGTERM
