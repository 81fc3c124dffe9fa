import os
import threading
from contextlib import ExitStack

from benchmarks.harness import resident_megabytes
from journals.client import Client
from journals.spec.edits import Edit
from tests.support.grpc_stub import make_token
from tests.support.installation import Installation
from tests.support.journals import spec
from tests.support.rest import admin_token
from tests.support.servers import Postgres, wait_until
from tests.support.serving import Serving
from tests.system.load import Load, as_stored

# Each round kills a worker and a sidecar, and restarts Redis and PostgreSQL.
ROUNDS = int(os.environ.get("ALMANAC_TEST_SOAK_ROUNDS", "1"))
CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"


def test_nothing_acknowledged_is_lost_while_every_part_fails_in_turn(tmp_path, redis):
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        installation = Installation(tmp_path, DATABASE_URL=postgres.url(), REDIS_URL=redis.url())
        installation.run("migrate")

        def serve(*roles, **variables):
            return stack.enter_context(Serving(installation, *roles, **variables))

        steady = serve("web", "grpc", "worker", "link", ALMANAC_WEB_THREADS="2")
        sidecar, worker = serve("grpc"), serve("worker")
        addresses = [steady.grpc_address, sidecar.grpc_address]
        clients = [stack.enter_context(Client(address, make_token())) for address in addresses]
        views = []
        watcher = threading.Thread(target=watch_until_the_end, args=(clients[1], views), daemon=True)
        watcher.start()

        load = Load(installation, steady.url, admin_token(installation), addresses)
        with load:
            load.wait_for_more(100)
            assert not load.failures
            memory, connections = resident_megabytes(steady.pid), installation.query(CONNECTIONS)[0][0]
            for _ in range(ROUNDS):
                worker.kill()
                sidecar.kill()
                worker, sidecar = serve("worker"), serve("grpc", ALMANAC_GRPC_ADDRESS=addresses[1])
                for server in (redis, postgres):
                    load.wait_for_more(30)
                    server.restart()
                load.wait_for_more(30)
        wait_until(lambda: all(each.is_ready() for each in (steady, sidecar, worker)))
        load.check()
        clients[0].apply([Edit("the/end", spec("the/end"), 0)])

        stored = load.check()
        watcher.join(60)
        assert [as_stored(client.list().journals) for client in clients] == [stored, stored]
        assert views == [stored]
        # Threads connect when they are first needed, so a few more may have by now.
        assert installation.query(CONNECTIONS)[0][0] <= connections + 8
        assert resident_megabytes(steady.pid) < memory + 30


def watch_until_the_end(client, views):
    for update in client.watch():
        if "the/end" in update.journals:
            views.append(as_stored(update.journals.values()))
            return


def test_on_sqlite_concurrent_writers_wait_their_turn(standalone):
    with Serving(standalone) as server, Client(server.grpc_address, make_token()) as client:
        load = Load(standalone, server.url, admin_token(standalone), [server.grpc_address] * 2)
        with load:
            load.wait_for_more(250 * ROUNDS)

        assert load.check() == as_stored(client.list().journals)
        assert not load.failures
        assert "locked" not in server.log
