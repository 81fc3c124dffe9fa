import os
import signal
import threading
import uuid
from contextlib import ExitStack

import pytest

from benchmarks.harness import resident_megabytes
from journals.client import Client
from journals.spec.documents import spec_to_dict
from journals.spec.edits import Edit
from tests.project.drills import frozen_with_the_lock
from tests.support.grpc_stub import make_token
from tests.support.installation import Installation
from tests.support.journals import spec
from tests.support.rest import Rest, admin_token
from tests.support.servers import Postgres, wait_until
from tests.support.serving import Serving
from tests.system.load import Load, as_stored
from tests.system.outsiders import Outsiders

# Each round brings about every fault in FAULTS.
ROUNDS = int(os.environ.get("ALMANAC_TEST_SOAK_ROUNDS", "1"))
CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"


class Site:
    """One process that has every role and is never touched, beside a sidecar and a worker that are."""

    def __init__(self, folder, redis, stack):
        self.stack, self.redis = stack, redis
        self.postgres, self.outsiders = stack.enter_context(Postgres()), Outsiders(stack)
        self.installation = Installation(
            folder,
            DATABASE_URL=self.postgres.url(),
            REDIS_URL=redis.url(),
            ALMANAC_IDLE_TRANSACTION_TIMEOUT="5s",
            **self.outsiders.variables,
        )
        self.installation.run("migrate")
        store = self.outsiders.store
        self.installation.run("stores", "add", f"{store.url}?endpoint={store.endpoint}")
        # So few threads that one call which hung on them would stop every timer.
        self.installation.environment["ALMANAC_WORKER_CONCURRENCY"] = "1"
        self.steady = self.serve("web", "grpc", "worker", "link", ALMANAC_WEB_THREADS="2")
        self.sidecar, self.worker = self.serve("grpc"), self.serve("worker")
        addresses = [self.steady.grpc_address, self.sidecar.grpc_address]
        self.clients = [stack.enter_context(Client(address, make_token())) for address in addresses]
        token = admin_token(self.installation)
        self.rest = Rest(self.steady.url, token)
        self.load = Load(self.installation, self.steady.url, token, addresses)

    def serve(self, *roles, **variables):
        return self.stack.enter_context(Serving(self.installation, *roles, **variables))

    def goes_on(self):
        self.load.wait_for_more(30)
        self.load.wait_for_timers()


def kill_processes(site):
    site.worker.kill()
    site.sidecar.kill()
    site.worker = site.serve("worker")
    site.sidecar = site.serve("grpc", ALMANAC_GRPC_ADDRESS=site.sidecar.grpc_address)


def freeze_processes(site):
    for process in site.worker, site.sidecar:
        process.signal(signal.SIGSTOP)
    with frozen_with_the_lock(site.installation, "default"):
        site.goes_on()
    for process in site.worker, site.sidecar:
        process.signal(signal.SIGCONT)


def restart_redis(site):
    site.redis.restart()


def fail_redis_over(site):
    site.redis.demote()
    site.goes_on()
    site.redis.promote()


def restart_postgres(site):
    site.postgres.restart()


def fail_postgres_over(site):
    site.postgres.fail_over()


def hang_the_webhook_and_the_store(site):
    store, name = site.outsiders.store, f"pruned/{uuid.uuid4().hex}"
    wait_until(site.steady.is_ready)
    site.rest.post("apply/", journals=[spec_to_dict(store.journal(name))])
    expired = store.plant(name, 0, 10, 20)
    newest = store.plant(name, 20, 30)
    site.outsiders.hang()
    site.installation.run("journals", "schedule", name, "prune", "--after", "1ms", "--yes")
    wait_until(lambda: site.outsiders.hanging == {"webhook", "store"})
    site.goes_on()
    site.outsiders.answer()
    wait_until(lambda: store.paths().isdisjoint(expired), timeout=180, interval=0.2)
    assert newest <= store.paths()


FAULTS = [
    kill_processes,
    freeze_processes,
    restart_redis,
    fail_redis_over,
    restart_postgres,
    fail_postgres_over,
    hang_the_webhook_and_the_store,
]


@pytest.mark.slow
def test_nothing_is_lost_repeated_or_early_while_every_part_fails_in_turn(tmp_path, redis):
    with ExitStack() as stack:
        site = Site(tmp_path, redis, stack)
        query, load, views = site.installation.query, site.load, []
        watcher = threading.Thread(target=watch_until_the_end, args=(site.clients[1], views), daemon=True)
        watcher.start()

        with load:
            load.wait_for_more(100)
            assert not load.failures
            memory, connections = resident_megabytes(site.steady.pid), query(CONNECTIONS)[0][0]
            for fault in FAULTS * ROUNDS:
                fault(site)
                site.goes_on()
        wait_until(lambda: all(each.is_ready() for each in (site.steady, site.sidecar, site.worker)))
        load.check()
        site.clients[0].apply([Edit("the/end", spec("the/end"), 0)])

        stored = load.check()
        watcher.join(60)
        assert [as_stored(client.list().journals) for client in site.clients] == [stored, stored]
        assert views == [stored]
        wait_until(
            lambda: not query("SELECT 1 FROM lifecycle_transition WHERE handler = 'deliver'"), 180, 0.2
        )
        reported = [
            event for event in site.outsiders.events.values() if event["event"] == "operation.finished"
        ]
        assert (
            len(reported)
            == query("SELECT count(*) FROM journals_operation WHERE finished_at IS NOT NULL")[0][0]
        )
        # Threads connect when they are first needed, so a few more may have by now.
        assert query(CONNECTIONS)[0][0] <= connections + 12
        # The libraries that reach a store are loaded meanwhile.
        assert resident_megabytes(site.steady.pid) < memory + 60


def watch_until_the_end(client, views):
    for update in client.watch():
        if "the/end" in update.journals:
            views.append(as_stored(update.journals.values()))
            return


@pytest.mark.slow
def test_on_sqlite_concurrent_writers_wait_their_turn(standalone):
    with Serving(standalone) as server, Client(server.grpc_address, make_token()) as client:
        load = Load(standalone, server.url, admin_token(standalone), [server.grpc_address] * 2)
        with load:
            load.wait_for_more(250 * ROUNDS)

        assert load.check() == as_stored(client.list().journals)
        assert not load.failures
        assert "locked" not in server.log
