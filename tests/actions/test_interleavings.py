"""Requests that meet on one journal: none may delete what was spared, or be dropped without a word."""

import pytest

from journals import operations
from journals.catalog.history import list_changes, restore
from journals.clock import scheduler
from journals.control.cancelling import cancel, cancel_timers
from journals.control.explaining import explain
from journals.control.upcoming import list_timers, run_now
from journals.models import Policy
from journals.policies import set_enabled
from journals.policies.files import import_policies
from journals.policies.selectors import save_selector
from journals.spec.errors import SpecError
from tests.support.acting import act, add_policy, add_tenant, counts, state, states, stored, waiting
from tests.support.journals import TESTER, put, spec

NAME = "shop/orders"


@pytest.fixture(autouse=True)
def journal(region, timeline):
    put(region, spec(NAME, env="qa", expires="2001-01-01"))


@pytest.fixture
def bulk(region, timeline):
    def run(action, **options):
        operation = act(region, action, selector="env=qa", **options).operation
        timeline.settle()
        return operation

    return run


@pytest.fixture
def undo(timeline):
    def run(operation):
        undoing = operations.undo(operation, actor=TESTER)
        timeline.settle()
        return counts(undoing)

    return run


@pytest.mark.parametrize("how", ["by journal", "by timer"])
def test_a_cancel_reaches_a_timer_that_a_dead_worker_had_taken(region, timeline, how):
    act(region, "delete", NAME, after="1h", grace="0s")
    timeline.clock.advance(3600)
    assert scheduler.queue.take({})
    if how == "by journal":
        assert cancel(region, journal=NAME, actor=TESTER) == 1
    else:
        assert cancel_timers(list_timers(actor=TESTER), actor=TESTER) == 1
    timeline.clock.advance(60)
    scheduler.settle()
    assert (state(NAME), waiting()) == ("active", [])


@pytest.mark.parametrize("options", [{"after": "1h", "grace": "0s"}, {"grace": "1h"}])
def test_overdue_deletions_do_not_overtake_a_hold_that_is_under_way(region, timeline, small_batches, options):
    add_tenant(region, "acme", 8)
    act(region, "delete", selector="tenant=acme", **options)
    timeline.settle()
    hold = act(region, "hold", selector="tenant=acme").operation
    timeline.clock.advance(7200)
    timeline.advance("1m")
    assert (counts(hold), states("acme/")) == ({"done": 8}, {"active"})


def test_undoing_a_hold_leaves_a_later_hold(region, bulk, undo):
    first = bulk("hold")
    act(region, "release", NAME)
    act(region, "hold", NAME, reason="litigation")
    assert (undo(first), stored(NAME).is_held) == ({"skipped": 1}, True)


def test_undoing_a_delete_leaves_a_later_delete(region, timeline, bulk, undo):
    first = bulk("delete")
    cancel(region, journal=NAME, actor=TESTER)
    act(region, "delete", NAME)
    assert undo(first) == {}  # since its own deletion was cancelled
    timeline.advance("1d")
    assert state(NAME) == "gone"


def test_a_delete_that_shortens_a_policys_grace_is_not_reported_as_refused(region, timeline):
    add_policy(region, selector="env=qa", action="delete", grace="7d")
    timeline.settle()
    act(region, "delete", NAME, grace="1h")
    timeline.advance("1h")
    assert state(NAME) == "gone"


@pytest.mark.parametrize(("enabled", "expected"), [(True, "deleting"), (False, "active")])
def test_a_delete_that_joined_a_policys_can_be_undone(region, timeline, bulk, undo, enabled, expected):
    policy = add_policy(region, selector="env=qa", action="delete", grace="7d")
    timeline.settle()
    operation = bulk("delete", grace="1h")
    set_enabled(policy, enabled, actor=TESTER)
    timeline.settle()
    assert undo(operation) == {"done": 1}
    timeline.advance("1d")
    assert state(NAME) == expected


def test_a_timer_that_is_refused_stays_with_its_reason_until_it_is_retried(region, timeline):
    act(region, "delete", NAME, after="1h", grace="0s")
    act(region, "hold", NAME)
    timeline.advance("2h")
    act(region, "release", NAME)
    timeline.advance("2h")
    (step,) = explain(region, NAME, actor=TESTER)
    assert step.obstacle.startswith(f"failed: journal {NAME} is held")
    assert run_now([step.timer], actor=TESTER) == 1
    timeline.settle()
    assert state(NAME) == "gone"


@pytest.mark.parametrize("how", ["restore", "undo"])
@pytest.mark.parametrize(("since", "later"), [("label:expires", "active"), ("created", "gone")])
def test_a_policy_does_not_delete_again_at_once_what_is_brought_back(region, timeline, how, since, later):
    add_policy(region, selector="env=qa", action="delete", after="1d", since=since, grace="0s")
    timeline.advance("1d")
    assert state(NAME) == "gone"
    if how == "restore":
        restore(region, NAME, actor=TESTER)
    else:
        revision = list_changes(actor=TESTER, region=region)[0].revision
        operations.confirm(operations.preview_undo_revision(region, revision, actor=TESTER), actor=TESTER)
    timeline.advance("1h")
    assert state(NAME) == "active"
    timeline.advance("1d")
    assert state(NAME) == later


def test_consent_to_one_wildcard_does_not_carry_over_through_a_saved_selector(region):
    save_selector(region, "old", "env=dev, tenant=", actor=TESTER)
    add_policy(region, saved_selector="old", action="delete", allow_wildcard=True)
    with pytest.raises(SpecError, match="policy rule uses it"):
        save_selector(region, "old", "", actor=TESTER)
    entry = "- {name: %s, saved_selector: old, selector: 'tenant=', action: delete, allow_wildcard: true}\n"
    import_policies(region, entry % "other" + entry % "rule", actor=TESTER)
    assert set(Policy.objects.values_list("selector", "allow_wildcard")) == {("tenant", True)}
