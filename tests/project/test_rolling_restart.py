"""Two each of web, grpc and worker, all replaced while clients that follow readiness keep working."""

import contextlib
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.project.drills import DRILL, Client, committed_keys, count_journals
from tests.support.servers import wait_until
from tests.support.serving import Serving

ROLES = ("web", "grpc", "worker")
JOURNALS = 200
DRAIN = {"HUMUS_SHUTDOWN_DRAIN_DELAY": "2s"}


@pytest.mark.slow
def test_a_rolling_restart_fails_no_request_and_runs_each_transition_once(production):
    fleet = {role: [] for role in ROLES}
    finished, choose = threading.Event(), random.Random(0).choice

    def until_finished(role):
        """Picks a ready server for each request, and is slow to act on that, as a load balancer is."""
        while not finished.is_set():
            server = choose([server for server in list(fleet[role]) if server.is_ready()])
            finished.wait(0.03)
            yield server

    def schedule():
        keys = (f"key-{number:05}" for number in itertools.count())
        return {
            key: server.get(f"/drill/schedule/{key}")[0]
            for key, server in zip(keys, until_finished("web"), strict=False)
        }

    def list_journals():
        counts = []
        for server in until_finished("grpc"):
            with Client(server.grpc_address) as client:
                counts.append(count_journals(client.list()))
        return counts

    with contextlib.ExitStack() as stack:

        def add_one_of_each():
            added = [stack.push(Serving(production, role, **DRILL, **DRAIN)) for role in ROLES]
            for role, server in zip(ROLES, added, strict=True):
                server.wait_until_ready()
                fleet[role].append(server)
            return added

        old = [add_one_of_each(), add_one_of_each()]
        with Client(fleet["grpc"][0].grpc_address) as client:
            client.create(JOURNALS)
        clients = stack.enter_context(ThreadPoolExecutor())
        stack.callback(finished.set)
        scheduling, listing = clients.submit(schedule), clients.submit(list_journals)
        for servers in old:
            for server in servers:
                server.signal()
            add_one_of_each()
            assert [server.wait(timeout=25) for server in servers] == [0, 0, 0]
        finished.set()
        statuses, counts = scheduling.result(), listing.result()
        wait_until(
            lambda: not production.query("SELECT 1 FROM lifecycle_transition WHERE scheduler = 'drill'")
        )

    print(f"{len(statuses)} requests and transitions, {len(counts)} listings")
    assert set(statuses.values()) == {200}
    assert set(counts) == {JOURNALS}
    assert committed_keys(production) == list(statuses)
