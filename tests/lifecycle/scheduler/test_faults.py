"""Real workers, PostgreSQL and Redis: nothing is lost, nothing is repeated and nothing cancelled runs."""

import json
import random
import signal
import subprocess
import sys
import time

import psycopg
import pytest
from redis import Redis

from lifecycle.scheduler.lanes import CALLS_PER_DESTINATION
from tests.lifecycle.scheduler.deployment import SUBJECT, deployed, with_wrong_clock
from tests.support.servers import wait_until


@pytest.fixture(scope="module")
def shared_deployment(tmp_path_factory):
    with deployed(tmp_path_factory.mktemp("faults")) as deployment:
        yield deployment


@pytest.fixture
def live(shared_deployment):
    shared_deployment.reset()
    return shared_deployment


@pytest.fixture
def gate(tmp_path):
    """A handler given this folder makes the file "entered", then waits for the file "open"."""
    yield tmp_path
    (tmp_path / "open").touch()


def load(live, count, seconds, prefix="k"):
    """Timers spread over some seconds, for both kinds of handler. Returns those that were not cancelled."""
    start = time.time() + 0.2
    timers = [(f"{prefix}{n:04}", start + seconds * n / count, {}) for n in range(count)]
    live.call("schedule", timers[::2])
    live.call("schedule", timers[1::2], "batch")
    cancelled = live.call("cancel", [key for key, _, _ in timers[::7]])
    return sorted({key for key, _, _ in timers} - set(cancelled))


def hold_a_shared_commit(live, gate):
    """Leaves a worker inside the handler of "b", with "a" done but not committed, and "c" and "d" in line."""
    now = time.time()
    live.call("schedule", [(key, now, {"gate": str(gate)} if key == "b" else {}) for key in "abcd"])
    wait_until((gate / "entered").exists)


@pytest.mark.slow
def test_kill_9_in_a_burst(live, gate):
    hold_a_shared_commit(live, gate)
    expected = load(live, 2000, seconds=0)
    wait_until(lambda: len(live.effects()) > 100)
    for worker in live.workers:
        worker.kill()
    (gate / "open").touch()
    live.workers = [live.start_worker(), live.start_worker()]
    assert live.final_effects() == [*"abcd", *expected]


def test_flushall(live):
    expected = load(live, 300, seconds=1.5)
    with Redis(port=live.redis.port, host="127.0.0.1") as redis:
        wait_until(lambda: redis.flushall() and len(live.effects()) > 100, interval=0.1)
    assert live.final_effects() == expected


def test_redis_restarts_while_workers_hold_alarms_and_calls_return_while_it_is_down(live):
    before = load(live, 200, seconds=2, prefix="before")
    wait_until(live.effects)
    live.redis.stop()
    try:
        during = load(live, 100, seconds=0, prefix="during")
    finally:
        live.redis.start()
    assert live.final_effects() == before + during
    assert [worker.process.poll() for worker in live.workers] == [None, None]


def test_calls_return_while_redis_hangs(live):
    live.redis.process.send_signal(signal.SIGSTOP)
    try:
        expected = load(live, 100, seconds=0)
    finally:
        live.redis.process.send_signal(signal.SIGCONT)
    assert live.final_effects() == expected


def test_postgres_restarts(live, gate):
    hold_a_shared_commit(live, gate)
    expected = load(live, 600, seconds=1)
    wait_until(live.effects)
    live.postgres.restart()
    (gate / "open").touch()
    assert live.final_effects() == [*"abcd", *expected]


def test_a_delay_far_past_the_visibility_timeout_is_never_held_by_the_broker(live):
    now = time.time()
    live.call("schedule", [("soon", now + 3, {}), *((f"far{n}", now + 3600 + n, {}) for n in range(500))])
    wait_until(live.effects, interval=0.1)
    with Redis(port=live.redis.port, host="127.0.0.1") as redis:
        wait_until(lambda: redis.hlen("unacked") + redis.llen("celery") == 0)
    assert len(live.call("cancel", [f"far{n}" for n in range(500)])) == 500
    assert live.final_effects() == ["soon"]


def test_cancel_and_replace_race_the_due_instant(live):
    chance, cancelled, replaced, everything = random.Random(1), [], [], []
    for round in range(40):
        keys, due = [f"{round}.{n}" for n in range(12)], time.time() + 0.03
        live.call("schedule", [(key, due, {}) for key in keys], chance.choice(["record", "record", "batch"]))
        everything += keys
        time.sleep(max(due - time.time() + chance.uniform(-0.008, 0.002), 0))
        for key in chance.sample(keys, 8):
            if chance.random() < 0.5:
                cancelled += live.call("cancel", [key])
            else:
                live.call("schedule", [(key, due, {"suffix": " again"})])
                replaced.append(key)
    effects = live.final_effects()
    assert len(effects) == len(set(effects))
    # A replacement that came after the start leaves the first call to finish.
    certain = set(everything) - set(cancelled) - set(replaced) | {f"{key} again" for key in replaced}
    assert set(effects) - set(replaced) == certain


def test_cancel_tells_the_started_from_those_in_line_without_waiting(live, gate):
    hold_a_shared_commit(live, gate)
    assert live.call("cancel", ["a", "b"]) == []
    cancelled = live.call("cancel", ["c"])
    wait_until(lambda: "d" in live.effects(), interval=0.1)  # the other worker takes over what is in line
    (gate / "open").touch()
    assert (cancelled, live.final_effects()) == (["c"], ["a", "b", "d"])


def test_a_handler_that_kills_its_worker_ends_up_failed_and_the_rest_run(live):
    now = time.time()
    live.call("schedule", [(key, now, {"die": key == "b"}) for key in "abc"], "fragile")
    assert live.final_effects() == ["a", "c"]
    assert live.query("SELECT key, state, attempts FROM transition") == [("b", "failed", 2)]


def test_waiting_for_a_lock_costs_no_attempt_and_holds_up_no_other(live):
    with psycopg.connect(live.postgres.url()) as holder:
        holder.execute("SELECT pg_advisory_xact_lock(1)")
        live.call(
            "schedule",
            [("a", time.time(), {"sql": "SELECT pg_advisory_xact_lock(1)"}), ("b", time.time(), {})],
            "fragile",
        )
        wait_until(lambda: live.effects() == ["b"])
        wait_until(lambda: (live.postgres.folder / "log").read_text().count("due to lock timeout") > 2)
    assert live.final_effects() == ["a", "b"]


def test_after_sigterm_what_runs_finishes_and_nothing_else_starts(live, gate):
    hold_a_shared_commit(live, gate)
    for worker in live.workers:
        worker.signal()
    wait_until(lambda: all("Warm shutdown" in worker.log for worker in live.workers))
    live.call("schedule", [("late", time.time(), {})])
    (gate / "open").touch()
    assert [worker.wait() for worker in live.workers] == [0, 0]
    left = [key for (key,) in live.query("SELECT key FROM transition WHERE state = 'pending'")]
    assert ("b" in live.effects(), "late" in left) == (True, True)
    assert sorted(live.effects() + left) == [*"abcd", "late"]


def test_a_destination_that_hangs_holds_up_neither_timers_nor_other_destinations(live, gate):
    now = time.time()
    hung = [(f"hung{n:02}", now, {"gate": str(gate), "group": "hung"}) for n in range(20)]
    live.call("schedule", hung, "outside")
    wait_until((gate / "entered").exists)
    live.call("schedule", [("healthy", now + 0.1, {"group": "healthy"})], "outside")
    live.call("schedule", [("timer", now + 0.1, {})])
    wait_until(lambda: live.effects() == ["healthy", "timer"], timeout=20)
    [(running,)] = live.query("SELECT count(*) FROM transition WHERE state = 'running' AND key LIKE 'hung%'")
    assert running <= CALLS_PER_DESTINATION * len(live.workers)
    (gate / "open").touch()
    assert live.final_effects() == ["healthy", *(key for key, _, _ in hung), "timer"]


@pytest.mark.slow
def test_after_sigterm_an_outside_call_finishes(live, gate):
    live.call("schedule", [("call", time.time(), {"gate": str(gate)})], "outside")
    wait_until((gate / "entered").exists)
    for worker in live.workers:
        worker.signal()
    wait_until(lambda: any(worker.process.poll() is not None for worker in live.workers))
    (gate / "open").touch()
    assert [worker.wait() for worker in live.workers] == [0, 0]
    assert live.final_effects() == ["call"]


@pytest.mark.slow
@pytest.mark.parametrize("skew", ["+1h", "-1h"])
def test_a_worker_whose_clock_is_wrong_goes_by_the_databases(live, skew):
    for worker in live.workers:
        worker.kill()
    with live.start_worker(*with_wrong_clock(skew)):
        now = time.time()
        live.call("schedule", [("due", now + 1, {}), ("grace", now + 1800, {})])
        wait_until(lambda: "due" in live.effects())
        assert live.call("cancel", ["grace"]) == ["grace"]
        assert live.final_effects() == ["due"]


@pytest.mark.slow
def test_a_caller_whose_clock_is_behind_does_not_shorten_a_delay(live):
    command = [*with_wrong_clock("-1h"), sys.executable, "-m", SUBJECT]
    call = json.dumps(["after", "grace", 1800])
    subprocess.run(command, env=live.installation.environment, input=call, text=True, check=True)
    assert live.query("SELECT due_at > now() + '25 minutes' FROM transition") == [(True,)]


@pytest.mark.slow
@pytest.mark.parametrize(("begin", "end"), [("demote", "promote"), ("fill", "make_room")])
def test_a_redis_that_refuses_writes_ends_no_worker_and_stops_none_on_threads(live, begin, end):
    with live.start_worker(pool="threads") as threaded:
        wait_until(lambda: " ready." in threaded.log)
        before = load(live, 100, seconds=2, prefix="before")
        wait_until(live.effects)
        getattr(live.redis, begin)()
        try:
            during = load(live, 50, seconds=3, prefix="during")
            assert live.final_effects() == before + during
        finally:
            getattr(live.redis, end)()
        assert threaded.stop() == 0
    later = load(live, 50, seconds=0, prefix="later")
    assert live.final_effects() == before + during + later
    assert [worker.process.poll() for worker in live.workers] == [None, None]
