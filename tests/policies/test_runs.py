"""Recurring policies."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from journals.clock import scheduler
from journals.control.cancelling import cancel
from journals.control.explaining import explain
from journals.control.pausing import pause_region, resume_region
from journals.models import Journal, Operation
from journals.policies import delete_policy, resume_policy, save_policy, set_enabled
from journals.policies.calendars import key_of, run_after
from journals.policies.forecasts import simulate
from tests.support.acting import act, add_policy, add_tenant, state, states, waiting
from tests.support.journals import TESTER

BERLIN = ZoneInfo("Europe/Berlin")
NIGHTLY = {"selector": "tenant=acme", "cron": "0 3 * * *", "zone": "Europe/Berlin"}


@pytest.fixture
def names(region, timeline, small_batches):
    timeline.clock.advance(datetime(2150, 1, 1, 12, tzinfo=BERLIN) - timeline.now())
    return add_tenant(region, "acme", 7)


def runs(field="counts"):
    return list(Operation.objects.exclude(policy_id=None).order_by("id").values_list(field, flat=True))


def test_it_keeps_one_timer_and_each_run_is_an_operation(region, timeline, names):
    policy = add_policy(region, action="freeze", **NIGHTLY)
    timeline.settle()
    first = datetime(2150, 1, 2, 3, tzinfo=BERLIN)
    assert (scheduler.pending_count(), states()) == (1, {"active"})
    assert explain(region, names[0], actor=TESTER)[0].due_at == first
    assert [day.count for day in simulate(policy, 2, actor=TESTER).days] == [0, 7, 0]

    timeline.advance("1d")
    for name in names[:2]:
        act(region, "unfreeze", name)
    cancel(region, "freeze", journal=names[0], actor=TESTER)
    timeline.advance("1d")
    assert runs() == [{"done": 7}, {"done": 1, "unchanged": 5}]
    assert runs("started_at") == [first, first + timedelta(days=1)]
    assert (state(names[0]), scheduler.pending_count()) == ("active", 1)


def test_after_an_outage_or_a_pause_it_runs_once(region, timeline, names):
    add_policy(region, action="freeze", **NIGHTLY)
    timeline.clock.advance(timedelta(days=9))
    timeline.settle()
    pause_region(region, actor=TESTER)
    timeline.advance("9d")
    assert len(runs()) == 1
    resume_region(region, actor=TESTER)
    timeline.advance("1h")
    assert len(runs()) == 2


def test_it_never_runs_beside_its_last_run(region, timeline, names):
    policy = add_policy(region, action="freeze", **NIGHTLY)
    timeline.settle()
    for _ in range(3):
        timeline.clock.advance(timedelta(days=1))
        assert scheduler.run_next(key_of(policy))
    assert runs("state") == ["running"]
    timeline.advance("1h")
    assert runs("state") == ["finished"] * 2


@pytest.mark.parametrize("day", [datetime(2031, 3, 30), datetime(2031, 10, 26)])  # noqa: DTZ001
@pytest.mark.parametrize("cron", ["30 2 * * *", "0 2 * * *", "0 3 * * *"])
def test_it_runs_once_on_a_day_when_the_clocks_change(day, cron):
    start = day.replace(tzinfo=BERLIN).astimezone(UTC)
    moments = [start + timedelta(minutes=minutes) for minutes in range(0, 6 * 60, 10)]
    following = {run_after(cron, "Europe/Berlin", moment) for moment in moments}
    assert all(run_after(cron, "Europe/Berlin", moment) > moment for moment in moments)
    assert sorted(run.astimezone(BERLIN).day for run in following) == [day.day, day.day + 1]


def test_a_run_takes_only_what_is_due_and_its_deletions_can_be_called_off(region, timeline, names):
    policy = add_policy(region, action="delete", after="2d", since="created", grace="2d", **NIGHTLY)
    timeline.advance("1d")
    add_tenant(region, "acme", 9)
    timeline.advance("2d")
    assert (runs(), state("acme/part-008")) == ([{"done": 7}], "active")
    timeline.advance("2d")
    assert (Journal.objects.count(), states()) == (2, {"deleting"})
    set_enabled(policy, False, actor=TESTER)
    timeline.advance("9d")
    assert (states(), scheduler.pending_count()) == ({"active"}, 0)


def test_a_run_past_the_cap_deletes_nothing_and_a_resume_runs_it(region, timeline, names):
    policy = add_policy(region, action="delete", grace="0s", cap=6, **NIGHTLY)
    timeline.advance("3d")
    assert (runs(), Journal.objects.count()) == ([], 7)
    resume_policy(policy, actor=TESTER)
    timeline.settle()
    assert (runs(), Journal.objects.count(), scheduler.pending_count()) == ([{"done": 7}], 0, 1)


@pytest.mark.parametrize(
    "fields", [{"enabled": False}, {"action": "suspend"}, {"selector": "tenant=x"}, None]
)
def test_a_run_leaves_the_rest_once_its_policy_has_changed(region, timeline, names, fields):
    policy = add_policy(region, action="freeze", **NIGHTLY)
    timeline.settle()
    timeline.clock.advance(timedelta(days=1))
    assert scheduler.run_next() and scheduler.run_next()
    save_policy(region, fields, actor=TESTER, policy=policy) if fields else delete_policy(
        policy, actor=TESTER
    )
    timeline.settle()
    assert runs() == [{"done": 3, "skipped": 4}]


def test_a_run_does_not_go_on_with_a_grace_that_has_been_edited(region, timeline, names):
    policy = add_policy(region, action="delete", grace="0s", **NIGHTLY)
    timeline.settle()
    timeline.clock.advance(timedelta(days=1))
    assert scheduler.run_next() and scheduler.run_next()
    save_policy(region, {"grace": "7d"}, actor=TESTER, policy=policy)
    timeline.settle()
    assert runs() == [{"done": 3, "skipped": 4}]


def test_a_calendar_takes_the_place_of_the_journals_timers_and_gives_them_back(region, timeline, names):
    policy = add_policy(region, selector="tenant=acme", action="freeze", after="9d")
    for cron, timers in ("0 3 * * *", 0), (None, 7):
        save_policy(region, {"cron": cron}, actor=TESTER, policy=policy)
        timeline.settle()
        assert (len(waiting()), scheduler.pending_count()) == (timers, timers or 1)
