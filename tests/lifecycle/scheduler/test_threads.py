"""Cancelling, settling and stopping while a handler runs on another connection."""

import threading
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakKeyDictionary

import pytest
from django.db import connection

from lifecycle.scheduler import Scheduler, core, stop_all
from tests.lifecycle.scheduler.conftest import keys, recording


@pytest.fixture
def running(transactional_db, monkeypatch):
    """A scheduler whose transition "slow" is running, until `scheduler.finish` is set."""
    monkeypatch.setattr(core, "_live", WeakKeyDictionary())
    scheduler = recording(Scheduler("threads"))
    started, scheduler.finish = threading.Event(), threading.Event()

    @scheduler.handler("slow")
    def slow(transition):
        started.set()
        assert scheduler.finish.wait(60)
        scheduler.ran.append(transition)
        scheduler.after("next", 0, "record")

    def run():
        scheduler.after("slow", 0, slow)
        connection.close()

    with ThreadPoolExecutor() as threads:
        result = threads.submit(run)
        assert started.wait(60)
        yield scheduler
        scheduler.finish.set()
        result.result()


def finish_soon(scheduler):
    threading.Timer(0.05, scheduler.finish.set).start()


def test_a_running_transition_is_not_pending_and_cancel_neither_waits_nor_interrupts(running):
    assert (running.pending_count(), running.cancel("slow"), running.ran) == (0, False, [])
    finish_soon(running)
    running.settle()
    assert keys(running.ran) == ["slow", "next"]


def test_stop_waits_for_what_runs_up_to_its_timeout_and_starts_nothing_more(running):
    assert not running.stop(0.01)
    finish_soon(running)
    assert running.stop(60)
    running.after("inline", 0, "record")
    running.settle()
    assert keys(running.ran) == ["slow"]

    successor = recording(Scheduler(running.name))
    successor.settle()
    assert keys(successor.ran) == ["next", "inline"]


def test_stop_all_stops_every_scheduler_before_it_waits_for_any(running):
    idle = Scheduler("idle")
    assert not stop_all(0)
    assert idle.activity.stopped
    finish_soon(running)
    assert stop_all(60)


def test_stop_with_cancel_pending_keeps_to_its_timeout(running):
    assert not running.stop(0.01, cancel_pending=True)
    finish_soon(running)
    assert running.stop(60)
    assert (keys(running.ran), running.transitions.count()) == (["slow"], 0)


def test_stop_with_cancel_pending_leaves_nothing_and_ignores_later_calls(real):
    real.after("pending", 60, "record")
    assert real.stop(cancel_pending=True)
    real.after("later", 60, "record")
    real.after("inline", 0, "record")
    assert (real.ran, real.pending_count()) == ([], 0)


def test_a_stop_in_the_middle_of_a_shared_commit_gives_the_rest_back(scheduler):
    scheduler.after("first", 1, scheduler.handler("stop")(lambda _: scheduler.stop()))
    scheduler.after("second", 2, "record")
    scheduler.advance_and_settle(2)
    assert list(scheduler.transitions.values_list("key", "state", "attempts")) == [("second", "pending", 0)]
