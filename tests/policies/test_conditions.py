"""`where` in a standalone region. test_use.py has the conditions on usage."""

import pytest

from journals.control.explaining import explain
from journals.policies import build_policy, save_policy
from journals.policies.forecasts import simulate
from journals.spec.errors import SpecError
from tests.support.acting import act, add_policy, state, stored, waiting
from tests.support.journals import TESTER, put, spec

NAME = "shop/orders"


@pytest.fixture(autouse=True)
def journal(region, timeline):
    put(region, spec(NAME, env="qa"))


def test_a_condition_on_the_spec_is_followed_like_a_selector(region, timeline):
    add_policy(region, selector="env=qa", where="replication>1", action="freeze", after="2d")
    timeline.advance("5d")
    act(region, "update", NAME, update={"replication": 2})
    timeline.clock.advance(86400)  # no worker is up, yet the delay counts from the write
    timeline.advance("23h")
    assert state(NAME) == "active"
    timeline.advance("1h")
    assert state(NAME) == "frozen"


@pytest.mark.parametrize(("since", "days"), [("matched", 32), ("created", 30)])
def test_a_journal_comes_to_match_as_it_ages_with_no_write(region, timeline, since, days):
    policy = add_policy(region, selector="env=qa", where="age>30d", action="freeze", after="2d", since=since)
    forecast = simulate(policy, 40, actor=TESTER)
    assert (forecast.matched, forecast.days[days].count) == (0, 1)
    timeline.advance(f"{days * 24 - 1}h")
    assert state(NAME) == "active"
    timeline.advance("1h")
    assert state(NAME) == "frozen"


@pytest.mark.parametrize(("after", "expected"), [("6d", "frozen"), ("8d", "active")])
def test_a_journal_that_will_have_grown_too_old_gets_no_timer(region, timeline, after, expected):
    add_policy(region, selector="env=qa", where="age<7d", action="freeze", after=after)
    assert len(waiting()) == len(explain(region, NAME, actor=TESTER)) == (expected == "frozen")
    timeline.advance("9d")
    assert state(NAME) == expected


@pytest.mark.parametrize("where", ["state=frozen", "state=frozen, flags=O_RDONLY, held=false, age<3d"])
def test_a_deletion_does_not_call_itself_off_by_changing_the_state(region, timeline, where):
    add_policy(region, selector="env=qa", where=where, action="delete", after="1d", grace="7d")
    timeline.advance("1d")
    act(region, "freeze", NAME)
    timeline.advance("1d")
    assert state(NAME) == "deleting"
    timeline.advance("7d")
    assert state(NAME) == "gone"


def test_narrower_conditions_call_off_a_deletion_in_its_grace(region, timeline):
    policy = add_policy(region, selector="env=qa", action="delete")
    timeline.advance("1h")
    save_policy(region, {"where": "replication=3"}, actor=TESTER, policy=policy)
    timeline.advance("5d")
    assert (state(NAME), stored(NAME).spec.flags) == ("active", 0)


@pytest.mark.parametrize(
    ("fields", "field", "message"),
    [
        ({"where": "replicaton<3"}, "where", "did you mean replication"),
        ({"where": "age=30d"}, "where", "expected < or >"),
        ({"where": "age>200y"}, "where", "age"),
        ({"where": "age>90000d"}, "where", "out of range"),
        ({"where": ["age>1d"]}, "where", "expected text"),
        ({"where": "idle>30d"}, "where", "standalone"),
        ({"since": "written", "after": "30d"}, "since", "standalone"),
        ({"quiet_for": "1d", "action": "freeze"}, "quiet_for", "applies to delete and erase"),
        ({"even_if_used": True, "action": "freeze"}, "even_if_used", "applies to delete and erase"),
        ({"even_if_used": True, "quiet_for": "1d"}, "quiet_for", "just one"),
        ({"cron": "0 3 * *"}, "cron", "five fields"),
        ({"cron": "* * * * * *"}, "cron", "five fields"),
        ({"cron": "0 25 * * *"}, "cron", "bad hour"),
        ({"cron": "0 3 30 2 *"}, "cron", "bad day"),
        ({"cron": "0 3 * * *", "zone": "Berlin"}, "zone", "Europe/Berlin"),
        ({"cron": "0 3 * * *", "zone": "../../etc/passwd"}, "zone", "not a time zone"),
        ({"zone": "Europe/Berlin"}, "zone", "applies to cron"),
        ({"action": "prune", "byte_cap": "10M"}, "byte_cap", "not a size"),
        ({"action": "prune", "byte_cap": 0}, "byte_cap", "above zero"),
    ],
)
def test_an_option_that_makes_no_sense_is_named(region, fields, field, message):
    with pytest.raises(SpecError, match=message) as caught:
        build_policy(region, {"name": "p", "selector": "env=qa", "action": "delete"} | fields, actor=TESTER)
    assert caught.value.field == field
