"""An operation acts with the rights that its author has now."""

import pytest

from journals import operations
from journals.access.grants import add_grant
from journals.access.users import actor_for, add_user, edit_user
from journals.control.leavers import adopt, work_of
from tests.support.acting import act, add_tenant, counts, state, stored
from tests.support.journals import TESTER

LOSSES = {
    "is deactivated": lambda user: edit_user(user, active=False, actor=TESTER),
    "is no longer an operator": lambda user: edit_user(user, groups=["viewer"], actor=TESTER),
    "no longer reach": lambda user: add_grant(
        user=user.username, group=None, regions=[], all_regions=True, selector="tenant=other", actor=TESTER
    ),
}


@pytest.fixture
def names(region, timeline, small_batches):
    return add_tenant(region, "acme", 6)


@pytest.fixture
def bob(db):
    return add_user("bob", groups=["operator"], actor=TESTER)


@pytest.mark.parametrize("reason", LOSSES)
def test_it_pauses_in_mid_run_delays_nobody_and_goes_on_once_adopted(region, timeline, names, bob, reason):
    deletion = act(region, "delete", selector="tenant=acme", actor=actor_for(bob)).operation
    operations.lend_a_hand(deletion)
    LOSSES[reason](bob)
    later = act(region, "suspend", journals=names[-1:]).operation
    timeline.advance("5m")
    assert (counts(deletion), deletion.status) == ({"done": 3, "waiting": 3}, "paused")
    assert reason in operations.obstacle(deletion)
    assert counts(later) == {"done": 1}

    adopt(work_of("bob", actor=TESTER), actor=TESTER)
    timeline.settle()
    assert (counts(deletion), deletion.note, state(names[-1])) == ({"done": 6}, "", "deleting")


def test_a_leavers_hold_is_still_placed(region, timeline, names, bob):
    act(region, "hold", selector="tenant=acme", actor=actor_for(bob))
    edit_user(bob, active=False, actor=TESTER)
    timeline.settle()
    assert all(stored(name).is_held for name in names)


def test_an_operation_says_that_its_timers_paused(region, timeline, names, bob):
    deletion = act(region, "delete", selector="tenant=acme", after="1h", actor=actor_for(bob)).operation
    timeline.settle()
    edit_user(bob, active=False, actor=TESTER)
    timeline.advance("2h")
    assert (counts(deletion), state(names[0])) == ({"scheduled": 6}, "active")
    assert "its author bob is deactivated" in operations.obstacle(deletion)
