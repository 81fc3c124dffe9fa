"""A policy that is due to hold a journal stops its deletion, however far behind the workers are."""

import pytest

from journals.control.explaining import explain
from journals.errors import Refused
from tests.support.acting import act, add_policy, state, stored
from tests.support.journals import TESTER, put, remove, spec

NAME = "shop/orders"


@pytest.fixture(autouse=True)
def hold_policy(region, timeline):
    timeline.overtaking = 1
    return add_policy(region, "legal", selector="case=open", action="hold")


@pytest.mark.parametrize("grace", ["0s", "1h"])
def test_a_journal_that_comes_to_match_both_is_held_until_its_release(region, timeline, grace):
    add_policy(region, selector="env=qa", action="delete", grace=grace)
    add_policy(region, "younger", selector="audit=open", action="hold")
    put(region, spec(NAME, env="qa", audit="open"))
    timeline.advance("1d")
    assert (state(NAME), stored(NAME).is_held) == ("active", True)
    act(region, "release", NAME)
    timeline.advance("1d")
    assert state(NAME) == "gone"


@pytest.mark.parametrize("by", ["policy", "operator"])
@pytest.mark.parametrize(("after", "grace"), [("1h", "0s"), ("0s", "1h")])
def test_a_timer_that_overtakes_the_chores_deletes_nothing(region, timeline, by, after, grace):
    put(region, spec(NAME, env="qa"))
    if by == "policy":
        add_policy(region, selector="env=qa", action="delete", after=after, grace=grace)
    else:
        act(region, "delete", NAME, after=after, grace=grace)
    timeline.advance("59m")
    timeline.clock.advance(120)
    add_policy(region, "now", selector="env=qa", action="hold")
    timeline.advance("1d")
    assert (state(NAME), stored(NAME).is_held) == ("active", True)


@pytest.mark.parametrize("delete", [remove, lambda region, name: act(region, "delete", name)])
def test_no_request_deletes_it_before_a_worker_has_placed_the_hold(region, timeline, delete):
    put(region, spec(NAME, case="open"))
    with pytest.raises(Refused, match="policy legal is about to hold"):
        delete(region, NAME)
    timeline.settle()
    act(region, "release", NAME)
    delete(region, NAME)
    assert state(NAME) in ("gone", "deleting")


def test_a_hold_that_is_not_yet_due_stops_nothing(region, timeline):
    add_policy(region, "later", selector="env=qa", action="hold", after="9d")
    add_policy(region, selector="env=qa", action="delete", after="1d", grace="0s")
    put(region, spec(NAME, env="qa"))
    assert [step.obstacle for step in explain(region, NAME, actor=TESTER)] == ["", ""]
    timeline.advance("2d")
    assert state(NAME) == "gone"
