from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from journals.actions.timers import FIRE
from journals.catalog.history import restore
from journals.catalog.regions import add_region, remove_region
from journals.clock import chores, scheduler
from journals.control.cancelling import cancel
from journals.control.explaining import explain
from journals.control.pausing import is_paused, pause_region
from journals.control.scheduling import create_pending
from journals.control.upcoming import list_timers, run_now
from journals.errors import Refused
from journals.models import Journal, Policy, PolicyMatch
from journals.policies import build_policy, delete_policy, resume_policy, save_policy, set_enabled
from journals.policies.forecasts import simulate
from journals.policies.selectors import delete_selector, save_selector
from journals.spec.errors import SpecError
from journals.spec.labels import CONTENT_TYPE, RECOVERY_LOG
from tests.support.acting import act, add_policy, add_tenant, state, states, stored, waiting
from tests.support.journals import TESTER, put, remove, spec

NAME = "shop/orders"
DAY = timedelta(days=1)


@pytest.fixture(autouse=True)
def start(region, timeline, small_batches):
    put(region, spec(NAME, env="qa"))
    return timeline.now()


@pytest.fixture
def deadlines(timeline, start):
    """In days from the start."""

    def read():
        timeline.settle()
        return [(due_at - start) / DAY for _, _, due_at in waiting()]

    return read


def edit(policy, **fields):
    return save_policy(policy.region, fields, actor=TESTER, policy=policy)


def test_a_new_policy_only_previews_until_it_is_enabled(region, timeline):
    add_tenant(region, "acme", 10, env="qa")
    policy = save_policy(region, {"name": "cold", "selector": "env=qa", "action": "freeze"}, actor=TESTER)
    timeline.advance("1d")
    assert (policy.status, states()) == ("preview", {"active"})
    set_enabled(policy, True, actor=TESTER)
    timeline.settle()
    assert states() == {"frozen"}


def test_a_policy_follows_journals_that_come_and_go(region, timeline, deadlines):
    add_policy(region, selector="tenant=acme", action="freeze", after="3d")
    names = add_tenant(region, "acme", 10)
    put(region, spec("acme/extra", tenant="acme"))
    timeline.clock.advance(DAY)  # no worker is up, yet the delay counts from the write
    assert deadlines() == [3] * 11
    put(region, *(spec(name, tenant="other") for name in names[:5]))
    remove(region, *names[5:])
    assert (deadlines(), PolicyMatch.objects.count()) == ([3], 1)


@pytest.mark.parametrize(
    ("since", "at_first", "after_edit", "after_rematch"),
    [("matched", 11, 11, 13), ("created", 10, 10, 10), ("modified", 10, 12, 13)],
)
def test_a_deadline_moves_only_with_what_it_counts_from(
    region, timeline, deadlines, since, at_first, after_edit, after_rematch
):
    timeline.advance("1d")
    add_policy(region, selector="env=qa", action="delete", after="10d", since=since)
    timeline.advance("1d")
    put(region, spec(NAME, env="qa"))
    for action in "freeze", "hold", "release", "unfreeze":
        act(region, action, NAME)
        timeline.settle()
    act(region, "update", NAME, update={"replication": 2})
    assert deadlines() == [at_first]
    put(region, spec(NAME, env="qa", note="edited"))
    assert deadlines() == [after_edit]
    timeline.advance("1d")
    put(region, spec(NAME, env="prod"))
    put(region, spec(NAME, env="qa"))
    assert deadlines() == [after_rematch]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["7d"], 7 * DAY),
        (["7d", "2w"], 14 * DAY),
        (["2150-01-02"], datetime(2150, 1, 2, tzinfo=UTC)),
        (["21500102T030405Z"], datetime(2150, 1, 2, 3, 4, 5, tzinfo=UTC)),
        *(([bad], None) for bad in ["never", "0", "30", "", "-1d", "0001-01-01", "1970-01-01", "9999-12-31"]),
        (["7d", "never"], None),
        ([], None),
    ],
)
def test_a_label_gives_a_lifetime_or_a_date_and_nothing_else_deletes(region, start, values, expected):
    put(region, spec(NAME, [("ttl", value) for value in values], env="qa"))
    add_policy(region, selector="env=qa", action="delete", since="label:ttl")
    (step,) = explain(region, NAME, actor=TESTER)
    assert step.due_at == (start + expected if isinstance(expected, timedelta) else expected)
    assert len(waiting()) == bool(expected) != bool(step.obstacle)


@pytest.mark.parametrize("labels", [{"env": "prod"}, {"env": "qa", "note": "edited"}])
def test_a_timer_checks_again_even_if_no_worker_has_followed_the_last_write(region, timeline, labels):
    add_policy(region, selector="env=qa", action="delete", after="1d", since="modified", grace="0s")
    timeline.clock.advance(DAY)
    put(region, spec(NAME, **labels))
    assert scheduler.run_next()
    assert state(NAME) == "active"


def test_editing_a_policy_or_its_saved_selector_plans_again(region, deadlines):
    add_tenant(region, "acme", 7)
    saved = save_selector(region, "leaving", "env=qa", actor=TESTER)
    policy = add_policy(region, saved_selector="leaving", action="freeze", after="3d")
    assert deadlines() == [3]
    edit(policy, after="5d", action="suspend")
    assert (deadlines(), waiting()[0][0]) == ([5], "suspend")
    save_selector(region, "leaving", "tenant=acme", actor=TESTER)
    assert deadlines() == [5] * 7
    with pytest.raises(SpecError, match="policy rule uses it"):
        save_selector(region, "leaving", "tenant=", actor=TESTER)
    with pytest.raises(Refused, match="is used by"):
        delete_selector(saved, actor=TESTER)
    delete_policy(policy, actor=TESTER)
    assert deadlines() == []


def test_the_earlier_of_two_policies_wins_and_an_operators_timer_stands(region, timeline, deadlines):
    act(region, "freeze", NAME, after="9d")
    add_policy(region, "slow", selector="env=qa", action="freeze", after="5d")
    fast = add_policy(region, "fast", selector="env=qa", action="freeze", after="2d")
    assert [(step.because, step.obstacle) for step in explain(region, NAME, actor=TESTER)] == [
        ("policy fast: freeze 2d after matched", ""),
        ("policy slow: freeze 5d after matched", "an earlier freeze comes first"),
        ("scheduled by tester", ""),
    ]
    timeline.advance("2d")
    set_enabled(fast, False, actor=TESTER)
    assert (state(NAME), deadlines()) == ("frozen", [5, 9])


def test_a_policy_acts_once_and_does_not_fight_an_operator(region, timeline):
    policy = add_policy(region, selector="env=qa", action="freeze", after="1d")
    timeline.advance("1d")
    act(region, "unfreeze", NAME)
    put(region, spec(NAME, env="qa", note="edited"))
    edit(policy, after="2d")
    timeline.advance("5d")
    assert state(NAME) == "active"


@pytest.mark.parametrize("when", ["unfollowed", "armed", "in grace", "restored in grace"])
def test_an_operators_cancel_is_not_armed_again(region, timeline, when):
    policy = add_policy(region, selector="env=dev", action="delete", after="1d", since="modified")
    put(region, spec(NAME, env="dev"))
    if when != "unfollowed":
        timeline.advance("1h" if when == "armed" else "25h")
    if when == "restored in grace":
        restore(region, NAME, actor=TESTER)
    else:
        assert cancel(region, "delete", journal=NAME, actor=TESTER) == 1
    put(region, spec(NAME, env="dev", note="edited"))
    for fields in {"after": "2d"}, {"enabled": False}, {"enabled": True}:
        edit(policy, **fields)
    timeline.advance("9d")
    assert state(NAME) == "active"
    assert "cancelled it" in explain(region, NAME, actor=TESTER)[0].obstacle

    remove(region, NAME)
    put(region, spec(NAME, env="dev"))
    timeline.advance("3d")
    assert state(NAME) == "gone"


@pytest.mark.parametrize(
    "fields",
    [{"enabled": False}, {"selector": "env=dev"}, {"after": "30d"}, {"action": "hold", "after": "30d"}, None],
)
def test_a_deletion_in_its_grace_is_called_off_when_its_policy_changes(region, timeline, fields):
    policy = add_policy(region, selector="env=qa", action="delete")
    timeline.advance("1h")
    assert state(NAME) == "deleting"
    edit(policy, **fields) if fields else delete_policy(policy, actor=TESTER)
    timeline.advance("5d")
    assert (state(NAME), stored(NAME).spec.flags) == ("active", 0)


def test_disabling_a_policy_does_not_call_off_an_operators_own_delete(region, timeline):
    act(region, "delete", NAME, after="2h")
    policy = add_policy(region, selector="env=qa", action="delete", after="1h")
    timeline.advance("3h")
    set_enabled(policy, False, actor=TESTER)
    timeline.advance("22h")
    assert state(NAME) == "deleting"
    timeline.advance("1h")
    assert state(NAME) == "gone"


@pytest.mark.parametrize("held_after", ["1h", "25h"])
def test_a_hold_puts_a_policys_delete_off_until_its_release(region, timeline, held_after):
    add_policy(region, selector="env=qa", action="delete", after="1d")
    timeline.advance(held_after)
    act(region, "hold", NAME)
    timeline.advance("9d")
    assert (state(NAME), waiting()) == ("active", [])
    act(region, "release", NAME)
    timeline.advance("1d")
    assert state(NAME) == "gone"


def test_recovery_logs_are_skipped_unless_the_selector_names_them(region, timeline):
    policy = add_policy(region, selector="env=qa", action="freeze")
    put(region, spec("logs/shard", [(CONTENT_TYPE, RECOVERY_LOG)], env="qa"))
    for selector, expected in (CONTENT_TYPE, "active"), (f"{CONTENT_TYPE}={RECOVERY_LOG}", "frozen"):
        timeline.settle()
        edit(policy, selector=selector, allow_wildcard=True)
        timeline.settle()
        assert state("logs/shard") == expected


def test_only_an_activating_policy_sees_pending_journals(region, timeline):
    add_policy(region, "expire", selector="env=dev", action="delete", after="1h", grace="0s")
    add_policy(region, "open", selector="env=dev", action="activate", after="1d")
    create_pending(region, spec("shop/new", env="dev"), actor=TESTER)
    for delay, expected in ("23h", "pending"), ("1h", "active"), ("1h", "gone"):
        timeline.advance(delay)
        assert state("shop/new") == expected


def test_a_policy_about_to_pass_its_cap_deletes_nothing_until_it_is_resumed(region, timeline):
    add_tenant(region, "acme", 10)
    policy = add_policy(region, selector="tenant=acme", action="delete", after="1h", grace="0s", cap=9)
    timeline.advance("1d")
    policy.refresh_from_db()
    assert (policy.status, Journal.objects.count()) == ("paused", 11)
    assert "about to delete 10" in policy.paused_reason
    assert explain(region, "acme/part-000", actor=TESTER)[0].obstacle.startswith("the policy is paused")

    resume_policy(policy, actor=TESTER)
    timeline.settle()
    assert Journal.objects.count() == 1
    add_tenant(region, "acme", 10)
    timeline.advance("1d")
    assert Journal.objects.count() == 11


@pytest.mark.parametrize(("gap", "status"), [("30m", "paused"), ("62m", "enabled")])
def test_the_cap_counts_the_last_hour(region, timeline, gap, status):
    add_policy(region, selector="tenant=acme", action="delete", grace="0s", cap=3)
    for _ in range(2):
        add_tenant(region, "acme", 2)
        timeline.advance(gap)
    assert Policy.objects.get().status == status


def test_a_simulation_writes_nothing_and_comes_true(region, timeline):
    for tenant, count in ("old", 2), ("mid", 3), ("new", 1):
        add_tenant(region, tenant, count, env="dev")
        timeline.advance("4d")
    act(region, "hold", "mid/part-000")
    fields = {"name": "ttl", "selector": "env=dev", "action": "delete", "after": "10d", "since": "created"}
    with CaptureQueriesContext(connection) as queries:
        forecast = simulate(build_policy(region, fields | {"cap": 1}, actor=TESTER), 3, actor=TESTER)
    assert all(query["sql"].startswith("SELECT") for query in queries)
    assert (forecast.matched, forecast.due_now, forecast.blocked, forecast.later) == (6, 2, 1, 1)
    assert ([day.count for day in forecast.days], forecast.pauses_on) == ([2, 0, 2, 0], timeline.now().date())

    add_policy(region, **fields, grace="0s")
    left = Journal.objects.count()
    for offset, day in enumerate(forecast.days):
        timeline.advance("1d" if offset else "0s")
        left -= day.count
        assert Journal.objects.count() == left


def test_an_idle_system_has_no_work_and_a_write_costs_the_same_with_many_policies(region, timeline):
    def statements(label):
        with CaptureQueriesContext(connection) as queries:
            put(region, spec(NAME, env=label))
        timeline.settle()
        return len(queries)

    add_policy(region, selector="env=dev", action="freeze", after="1d")
    with_one = statements("a")
    for number in range(20):
        add_policy(region, f"rule-{number}", selector=f"env=e{number}", action="freeze", after="1d")
    assert statements("b") == with_one
    assert (chores.pending_count(), scheduler.pending_count()) == (0, 0)


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"name": "a/b"}, "name"),
        ({"selector": None}, "selector"),
        ({"selector": ""}, "allow_wildcard"),
        ({"selector": "tenant="}, "allow_wildcard"),
        ({"saved_selector": "unknown"}, "saved_selector"),
        ({"since": "yesterday"}, "since"),
        ({"since": "label:"}, "since"),
        ({"after": 7}, "after"),
        ({"cap": 0}, "cap"),
        ({"enabled": "maybe"}, "enabled"),
        ({"colour": "red"}, None),
    ],
)
def test_a_bad_policy_names_its_field(region, fields, field):
    with pytest.raises(SpecError) as caught:
        add_policy(region, **{"selector": "env=qa", "action": "delete"} | fields)
    assert (caught.value.field, Policy.objects.count()) == (field, 0)


def test_consent_to_one_wildcard_does_not_carry_over_to_another(region):
    policy = add_policy(region, selector="env=qa, !keep", action="delete", after="9d", allow_wildcard=True)
    assert edit(policy, after="10d").allow_wildcard
    with pytest.raises(SpecError, match="allow_wildcard"):
        edit(policy, selector="env=, !keep")


def test_a_removed_region_leaves_nothing_for_a_new_one_of_its_name(timeline):
    region = add_region("eu")
    names = add_tenant(region, "acme", 2)
    save_selector(region, "all", "tenant=acme", actor=TESTER)
    add_policy(region, saved_selector="all", action="freeze", after="1d")
    act(region, "delete", selector="tenant=acme", after="1d")
    pause_region(region, actor=TESTER)
    remove(region, *names)
    remove_region(region)
    assert (scheduler.pending_count(), chores.pending_count(), is_paused(add_region("eu"))) == (0, 0, False)


@pytest.mark.parametrize(("since", "after"), [("created", "7d"), ("modified", "7d"), ("label:ttl", "0s")])
def test_time_spent_pending_does_not_count(region, timeline, since, after):
    add_policy(region, selector="env=dev", action="delete", after=after, since=since, grace="0s")
    create_pending(region, spec("shop/new", env="dev", ttl="7d"), actor=TESTER, after="30d")
    for delay, expected in ("36d", "active"), ("1d", "gone"):
        timeline.advance(delay)
        assert state("shop/new") == expected


def test_enabling_a_policy_again_leaves_the_journals_that_it_had_finished_with(region, timeline):
    policy = add_policy(region, selector="env=qa", action="freeze")
    timeline.settle()
    act(region, "unfreeze", NAME)
    set_enabled(policy, False, actor=TESTER)
    put(region, spec("shop/new", env="qa"))
    timeline.advance("1d")
    set_enabled(policy, True, actor=TESTER)
    timeline.advance("1d")
    assert (state(NAME), state("shop/new")) == ("active", "frozen")


def test_resuming_runs_the_removals_that_the_pause_kept_waiting(region, timeline):
    policy = add_policy(region, selector="env=qa", action="delete", grace="30m", cap=1)
    timeline.advance("1m")
    put(region, spec("shop/new", env="qa"))
    timeline.advance("30m")
    assert (state(NAME), state("shop/new")) == ("deleting", "active")
    resume_policy(policy, actor=TESTER)
    timeline.settle()
    assert (state(NAME), state("shop/new")) == ("gone", "deleting")


def test_resuming_goes_on_with_the_timers_that_an_operator_had_hurried(region, timeline):
    names = add_tenant(region, "acme", 5)
    policy = add_policy(region, selector="tenant=acme", action="delete", after="9d", grace="0s", cap=1)
    timeline.settle()
    run_now([timer for timer in list_timers(actor=TESTER) if timer.journal in names[:2]], actor=TESTER)
    timeline.advance("1h")
    assert states("acme") == {"active"}
    assert resume_policy(policy, actor=TESTER).allowance == 2
    timeline.settle()
    assert [state(name) for name in names] == ["gone"] * 2 + ["active"] * 3


def test_a_refused_action_shows_in_explain(region, timeline):
    act(region, "delete", NAME, grace="9d")
    add_policy(region, selector="env=qa", action="freeze")
    timeline.settle()
    obstacles = [step.obstacle for step in explain(region, NAME, actor=TESTER)]
    assert obstacles == ["refused: is being deleted; cancel that first", ""]


def test_the_cap_counts_all_hurried_timers_and_one_resume_agrees_to_them_all(region, timeline, monkeypatch):
    monkeypatch.setitem(scheduler.queue.handlers, FIRE, replace(scheduler.queue.handlers[FIRE], batch=3))
    add_tenant(region, "acme", 10)
    policy = add_policy(region, selector="tenant=acme", action="delete", after="9d", cap=4)
    timeline.settle()
    run_now(list_timers(actor=TESTER), actor=TESTER)
    timeline.settle()
    assert states("acme") == {"active"}
    resume_policy(policy, actor=TESTER)
    timeline.settle()
    assert (states("acme"), Policy.objects.get().status) == ({"deleting"}, "enabled")
