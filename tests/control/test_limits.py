"""An actor who is limited to one tenant neither changes nor learns of another's journals."""

import pytest

from journals import operations
from journals.access.actors import EVERYWHERE, Actor, Role, Scope
from journals.catalog.history import list_changes, restore
from journals.catalog.regions import add_region
from journals.control.cancelling import cancel, cancel_timers
from journals.control.explaining import explain
from journals.control.pausing import pause_region
from journals.control.upcoming import list_timers, run_now
from journals.errors import Forbidden, NotFound, Refused
from journals.policies import list_policies, save_policy, set_enabled
from journals.policies.forecasts import simulate
from journals.policies.selectors import list_selectors, save_selector
from journals.spec.selectors import EVERYTHING
from tests.support.acting import act, add_policy, add_tenant, counts, limited_to, state, states, waiting
from tests.support.journals import TESTER, put, remove, spec

ACME = limited_to("tenant=acme")
OWN, OTHER = "acme/part-000", "rival/part-000"


@pytest.fixture(autouse=True)
def tenants(region, timeline):
    add_tenant(region, "acme", 2, env="qa")
    add_tenant(region, "rival", 2, env="qa")


def test_an_operation_stays_within_its_authors_reach_to_the_end(region, timeline):
    receipt = act(region, "freeze", selector="env=qa", after="1h", actor=ACME)
    timeline.settle()
    put(region, spec(OWN, tenant="rival"))
    timeline.advance("1h")
    assert (receipt.count, counts(receipt.operation)) == (2, {"done": 1, "refused": 1})
    assert (state(OWN), states("rival/")) == ("active", {"active"})


def test_a_policy_stays_within_its_authors_reach_whoever_edits_it(region, timeline):
    policy = add_policy(region, selector="env=qa", action="freeze", enabled=False, actor=ACME)
    assert simulate(policy, actor=ACME).matched == 2
    set_enabled(policy, True, actor=TESTER)
    put(region, spec("rival/new", tenant="rival", env="qa"))
    timeline.settle()
    assert (states("acme/"), states("rival/")) == ({"frozen"}, {"active"})


def test_an_update_cannot_move_a_journal_out_of_reach(region):
    with pytest.raises(Forbidden):
        act(region, "update", OWN, update={"labels": {"tenant": "rival"}}, actor=ACME)


def test_other_peoples_wider_work_is_hidden_and_out_of_bounds(region):
    operation = act(region, "freeze", selector="env=qa", preview=True).operation
    save_selector(region, "theirs", f"name={OTHER}", actor=TESTER)
    save_selector(region, "ours", "env=qa", actor=ACME)
    policy = add_policy(region, saved_selector="ours", action="freeze", after="1d")

    assert not operations.list_operations(actor=ACME) and not list_policies(actor=ACME)
    assert [saved.name for saved in list_selectors(actor=limited_to("tenant=acme", "colleague"))] == ["ours"]
    for attempt in [
        lambda: operations.confirm(operation, actor=ACME),
        lambda: operations.stop(operation, actor=ACME),
        lambda: operations.undo(operation, actor=ACME),
        lambda: operations.sample(operation, actor=ACME),
        lambda: simulate(policy, actor=ACME),
        lambda: save_policy(region, {"after": "0s"}, actor=ACME, policy=policy),
        lambda: save_selector(region, "theirs", "env=qa", actor=ACME),
        lambda: save_selector(region, "ours", "tenant=rival", actor=ACME),
        lambda: pause_region(region, actor=ACME),
        lambda: explain(region, OTHER, actor=ACME),
        lambda: act(region, "freeze", journals=[OWN, OTHER], actor=ACME),
    ]:
        with pytest.raises((Forbidden, NotFound, Refused)):
            attempt()


def test_only_the_timers_of_reached_journals_are_listed_or_cancelled(region, timeline):
    act(region, "freeze", selector="env=qa", after="1h")
    timeline.settle()
    assert {timer.journal for timer in list_timers(actor=ACME)} == {OWN, "acme/part-001"}
    assert cancel(region, selector="env=qa", actor=ACME) == 2
    theirs = list_timers(actor=TESTER)
    assert (cancel_timers(theirs, actor=ACME), run_now(theirs, actor=ACME), len(waiting())) == (0, 0, 2)


def test_history_covers_reached_journals_and_their_deletions_but_no_earlier_owners(region):
    put(region, spec("rival/acme", tenant="rival"))
    first = remove(region, OWN, OTHER, "rival/acme")
    put(region, spec(OTHER, tenant="acme"))
    seen = [(change.journal, change.state_after) for change in list_changes(actor=ACME)]
    assert seen == [(OTHER, "active"), (OWN, ""), ("acme/part-001", "active"), (OWN, "active")]
    assert operations.preview_undo_revision(region, first, actor=ACME).total == 1

    restore(region, OWN, actor=ACME)
    assert state(OWN) == "active"
    for name, revision in ("rival/acme", None), (OTHER, first):
        with pytest.raises(NotFound):
            restore(region, name, revision, actor=ACME)


def test_a_viewer_and_an_operator_of_another_region_change_nothing(region):
    add_region("other")
    stranger = Actor("stranger", (Scope("other", EVERYTHING),), Role.ADMIN)
    act(region, "freeze", OWN, after="1h")
    for actor in Actor("viewer", EVERYWHERE, Role.VIEWER), stranger:
        with pytest.raises(Forbidden):
            act(region, "freeze", selector="env=qa", actor=actor)
        with pytest.raises(Forbidden):
            add_policy(region, selector="env=qa", action="freeze", actor=actor)
        with pytest.raises(Forbidden):
            cancel(region, journal=OWN, actor=actor)
    assert not list_timers(actor=stranger, region=region) and not list_changes(actor=stranger, region=region)
