import gc
import time
import weakref
from datetime import timedelta

import pytest

from lifecycle.scheduler import Scheduler
from lifecycle.testing import MockClock, advance_and_settle_all, forget
from tests.lifecycle.scheduler.conftest import keys, recording

MODULE_LEVEL = Scheduler("module level")


def test_settling_leaves_what_handlers_schedule_or_replace_meanwhile(scheduler):
    @scheduler.handler("again")
    def again(transition):
        scheduler.ran.append(transition)
        scheduler.after(transition.key, 0, again)
        scheduler.after("replaced", 0, "record")

    scheduler.after("k", 1, again)
    scheduler.after("replaced", 2, "record")
    scheduler.advance_and_settle(60)
    assert (keys(scheduler.ran), scheduler.pending_count()) == (["k"], 2)
    scheduler.settle()
    assert keys(scheduler.ran) == ["k", "k"]


def test_settling_never_sleeps_on_a_mock_clock(scheduler, monkeypatch):
    monkeypatch.delattr(time, "sleep")
    scheduler.after("due", timedelta(days=1), "record")
    scheduler.after("not due", timedelta(days=3), "record")
    scheduler.advance_and_settle(timedelta(days=2))
    assert keys(scheduler.ran) == ["due"]


def test_settling_waits_the_delays_out_on_the_real_clock(real):
    @real.handler("spawn")
    def spawn(_):
        real.after("spawned", 3600, "record")
        real.cancel("cancelled")

    real.after("cancelled", 3600, "record")
    real.after("first", 0.05, spawn)
    real.after("second", 0.1, "record")
    real.settle()
    assert (keys(real.ran), keys(real.transitions)) == (["second"], ["spawned"])
    assert real.ran[0].due_at <= real.clock.now()


def test_only_a_mock_clock_advances_and_only_forwards(real):
    with pytest.raises(TypeError, match="real clock"):
        real.advance_and_settle(1)
    with pytest.raises(ValueError, match="backwards"):
        MockClock().advance(-1)


def test_advancing_a_clock_settles_all_its_schedulers_and_no_others(db):
    clock = MockClock()
    first, second = (recording(Scheduler(name, clock)) for name in ("first", "second"))
    elsewhere = recording(Scheduler("elsewhere", MockClock()))
    first.after("k", 1, first.handler("pass on")(lambda _: second.after("passed on", 0, "record")))
    second.after("k", 1, "record")
    elsewhere.after("k", 0, "record")
    advance_and_settle_all(clock, 1)
    assert (keys(second.ran), elsewhere.ran) == (["k"], [])
    advance_and_settle_all(clock, 0)
    assert keys(second.ran) == ["k", "passed on"]


def test_a_clock_keeps_its_schedulers_until_they_are_forgotten():
    clock = MockClock()
    reference = weakref.ref(Scheduler("kept", clock))
    gc.collect()
    assert reference()
    forget(clock)
    assert reference() is None
    later = Scheduler("later", clock)
    assert clock.schedulers == [later]


def test_the_fixture_swaps_the_clock_of_a_module_level_scheduler(request):
    assert not isinstance(MODULE_LEVEL.clock, MockClock)
    assert request.getfixturevalue("mock_clock") is MODULE_LEVEL.clock
