"""`serve worker`, and a stock worker on both pools, each signalled as a whole process group."""

import os
import signal
import sys

import pytest
from celery import Celery

from tests.project.drills import (
    DRILL,
    HOOK,
    SHORT_GRACE,
    begin_shutdown,
    committed_keys,
    notes,
    release,
    wait_for_note,
)
from tests.support.servers import wait_until
from tests.support.serving import Child, Serving

every_worker = pytest.mark.parametrize("kind", ["serve", "prefork", "threads"])


def worker(installation, kind, **variables):
    if kind == "serve":
        return Serving(installation, "worker", **DRILL, **variables, ALMANAC_WORKER_CONCURRENCY="1")
    command = f"-m celery -A project worker -P {kind} -c 1 --without-mingle --without-gossip"
    return Child(installation, [sys.executable, *command.split()], **DRILL, **variables)


@pytest.fixture
def broker(redis):
    with Celery(broker=redis.url(), set_as_current=False) as app:
        yield app


def queued_work(broker):
    """The drill's tasks that wait in Redis."""
    with broker.connection_for_read() as connection:
        return sum(
            b"drill.work" in message for message in connection.default_channel.client.lrange("celery", 0, -1)
        )


@every_worker
def test_a_busy_worker_runs_the_hook_finishes_its_task_and_hands_back_the_next(production, broker, kind):
    broker.send_task("drill.work", ["held"])
    broker.send_task("drill.work", ["next"])
    with worker(production, kind, **HOOK) as child:
        wait_for_note(production, "started held")
        os.killpg(child.pid, signal.SIGTERM)
        wait_for_note(production, "hook received SIGTERM")
        release(production)
        assert child.wait() == 0
    assert notes(production) == ["started held", "hook received SIGTERM", "finished held"]
    assert queued_work(broker) == 1


@every_worker
@pytest.mark.slow
def test_a_stalled_worker_exits_1_at_the_deadline_and_hands_its_task_back(production, broker, kind):
    broker.send_task("drill.work", ["held"])
    with worker(production, kind, **SHORT_GRACE) as child:
        wait_for_note(production, "started held")
        assert child.stop() == 1
    assert queued_work(broker) == 1


@pytest.mark.parametrize("kind", ["serve", "prefork"])
@pytest.mark.slow
def test_a_second_signal_ends_a_busy_worker_at_once(production, broker, kind):
    broker.send_task("drill.work", ["held"])
    with worker(production, kind, HUMUS_SHUTDOWN_GRACE_PERIOD="5m") as child:
        wait_for_note(production, "started held")
        begin_shutdown(child)
        assert child.stop() == -signal.SIGTERM


@pytest.mark.slow
def test_a_transition_cut_off_by_the_deadline_commits_once_elsewhere(production):
    with Serving(production, "web", "worker", **DRILL, **HOOK, **SHORT_GRACE) as first:
        assert first.get("/drill/schedule/held")[0] == 200
        wait_for_note(production, "started held")
        assert first.stop() == 1
    release(production)
    with worker(production, "serve") as second:
        wait_until(lambda: committed_keys(production))
        assert second.stop() == 0
    assert committed_keys(production) == ["held"]


def test_a_failing_hook_fails_an_idle_stock_worker(production, broker):
    broker.send_task("drill.work", ["first"])
    with worker(production, "prefork", ALMANAC_DRAIN_HOOK="tests.project.drill.work.failing_hook") as child:
        wait_for_note(production, "finished first")
        with broker.connection_for_read() as connection:  # it is idle once its pool has reported back
            wait_until(lambda: not connection.default_channel.client.exists("unacked"))
        assert child.stop() == 1
        assert [line["error"] for line in child.events("process.failed")] == ["the balancer is down"]


def test_serve_trims_history(installation):
    with Serving(installation, "worker"):
        next_trim = "SELECT 1 FROM lifecycle_transition WHERE key = 'trim' AND id > 1"
        wait_until(lambda: installation.query(next_trim))
