from datetime import timedelta

import pytest

from journals.clock import scheduler
from journals.control.cancelling import cancel, cancel_timers
from journals.control.explaining import explain
from journals.control.pausing import pause_region, resume_region
from journals.control.scheduling import create_pending
from journals.control.upcoming import due_by_day, list_timers, overdue, run_now
from journals.errors import Conflict, NotFound, Refused
from journals.models import Change
from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import JournalSpec
from tests.support.acting import act, state, stored, waiting
from tests.support.journals import TESTER, put, remove, spec

NAME = "shop/orders"


@pytest.fixture(autouse=True)
def journal(region, timeline):
    put(region, spec(NAME, env="prod"))


def test_flags_and_suspension_are_independent(region):
    seen = []
    for action in "freeze", "suspend", "unfreeze", "freeze", "resume", "unfreeze":
        act(region, action, NAME)
        current = stored(NAME).spec
        seen.append((state(NAME), current.flags == JournalSpec.O_RDONLY, bool(current.suspend.level)))
    assert seen == [
        ("frozen", True, False),
        ("suspended", True, True),
        ("suspended", False, True),
        ("suspended", True, True),
        ("frozen", True, False),
        ("active", False, False),
    ]
    assert stored(NAME).spec == spec(NAME, env="prod")


@pytest.mark.parametrize(
    ("first", "action", "reason"),
    [
        (None, "activate", "only a pending journal"),
        (None, "unfreeze", "is not frozen"),
        (None, "resume", "is not suspended"),
        (None, "release", "is not held"),
        ("freeze", "freeze", "already frozen"),
        ("suspend", "suspend", "already suspended"),
        ("hold", "hold", "already held"),
        ("hold", "delete", "is held"),
        ("delete", "delete", "already being deleted"),
        ("delete", "unfreeze", "is being deleted"),
    ],
)
def test_an_action_that_makes_no_sense_is_refused_with_the_reason(region, first, action, reason):
    if first:
        act(region, first, NAME)
    changes, timers = Change.objects.count(), waiting()
    with pytest.raises(Refused, match=reason):
        act(region, action, NAME)
    assert (Change.objects.count(), waiting()) == (changes, timers)


@pytest.mark.parametrize(
    ("action", "options", "field"),
    [
        ("thaw", {}, "action"),
        ("remove", {}, "action"),
        ("freeze", {"after": "7"}, "after"),
        ("freeze", {"after": "-1s"}, "after"),
        ("freeze", {"after": "50000d"}, "after"),
        ("freeze", {"at": "tomorrow"}, "at"),
        ("freeze", {"at": "9999-12-31T23:59:59-10:00"}, "at"),
        ("delete", {"at": "2020-01-01"}, "at"),
        ("freeze", {"at": "2150-01-01", "after": "1s"}, "at"),
        ("freeze", {"grace": "1h"}, "grace"),
        ("freeze", {"after": "1h", "reason": "a\0b"}, "reason"),
        ("freeze", {"selector": "env=prod"}, "journal"),
        ("freeze", {"update": {"replication": 2}}, "update"),
        ("update", {}, "update"),
        ("update", {"after": "1h", "update": {"replication": 9}}, "update"),
        ("update", {"after": "1h", "update": {"labels": {"tier": "a b"}}}, "update"),
        ("update", {"update": {"labels": {"almanac/hold": None}}}, "update"),
        ("update", {"update": {"suspend": {"level": 2}}}, "update"),
    ],
)
def test_bad_input_names_its_field_and_stores_nothing(region, action, options, field):
    with pytest.raises(SpecError) as caught:
        act(region, action, NAME, **options)
    assert (caught.value.field, waiting(), Change.objects.count()) == (field, [], 1)


@pytest.mark.parametrize("at", ["2150-03-04T05:00Z", "2150-03-04 05:00", " 2150-03-04t07:00:00+02:00 "])
def test_a_time_is_in_utc_unless_it_has_a_zone(region, at):
    assert act(region, "freeze", NAME, at=at).due_at.isoformat() == "2150-03-04T05:00:00+00:00"


@pytest.mark.parametrize("name", ["shop/missing", "a\0b", "\ud800"])
def test_an_unknown_journal_is_not_found(region, name):
    with pytest.raises(NotFound):
        act(region, "freeze", name)


def test_a_stale_revision_is_a_conflict(region):
    with pytest.raises(Conflict):
        act(region, "delete", NAME, expected_revision=1)
    act(region, "delete", NAME, expected_revision=stored(NAME).mod_revision)
    assert state(NAME) == "deleting"


def test_a_preview_shows_the_diff_and_changes_nothing(region):
    (effect,) = act(region, "delete", NAME, after="1h", preview=True).sample
    assert (effect.state_after, [change.after for change in effect.diff]) == ("deleting", ["O_RDONLY"])
    assert (state(NAME), waiting()) == ("active", [])


def test_an_update_sets_only_what_it_names_and_is_no_modification(region, timeline):
    modified_at = stored(NAME).modified_at
    update = {"labels": {"tier": ["cold", "007"], "env": None}, "fragment": {"retention": "1d"}}
    act(region, "update", NAME, after="1h", update=update)
    act(region, "update", NAME, after="2h", update={"replication": 3})
    act(region, "update", NAME, after="3h", update={"replication": 2})
    assert len(waiting()) == 2

    timeline.advance("3h")
    expected = spec(NAME, [("tier", "cold"), ("tier", "007")])
    expected.replication, expected.fragment.retention.seconds = 2, 86400
    assert (stored(NAME).spec, stored(NAME).modified_at) == (expected, modified_at)


def test_a_later_request_replaces_the_timer_of_the_same_action(region, timeline):
    act(region, "freeze", NAME, after="1h")
    act(region, "freeze", NAME, after="3h")
    assert waiting() == [("freeze", NAME, timeline.now() + timedelta(hours=3))]
    act(region, "freeze", NAME)
    assert waiting() == []


@pytest.mark.parametrize("way_back", [("delete", "cancel"), ("delete", "hold")])
def test_a_write_only_journal_gets_its_own_flags_back(region, timeline, way_back):
    write_only = spec(NAME)
    write_only.flags = JournalSpec.O_WRONLY
    put(region, write_only)
    for action in way_back:
        cancel(region, "delete", journal=NAME, actor=TESTER) if action == "cancel" else act(
            region, action, NAME
        )
    timeline.advance("2d")
    assert (state(NAME), stored(NAME).spec.flags, waiting()) == ("active", JournalSpec.O_WRONLY, [])


def test_a_deletion_lasts_for_its_grace_and_no_grace_removes_at_once(region, timeline):
    act(region, "delete", NAME, grace="1h")
    assert waiting() == [("remove", NAME, timeline.now() + timedelta(hours=1))]
    act(region, "delete", NAME, grace="0s")
    assert (state(NAME), waiting()) == ("gone", [])


def test_cancel_says_whether_there_was_anything_to_cancel(region, timeline):
    act(region, "freeze", NAME, after="1h")
    act(region, "suspend", NAME, after="1h")
    assert [cancel(region, "freeze", journal=NAME, actor=TESTER) for _ in range(2)] == [1, 0]
    timeline.advance("1h")
    assert (state(NAME), stored(NAME).spec.flags) == ("suspended", 0)


def test_a_hold_outlasts_a_file_and_stops_a_delete_that_was_scheduled(region, timeline):
    act(region, "delete", NAME, after="1h", grace="0s")
    act(region, "hold", NAME)
    put(region, spec(NAME, env="qa"))
    assert explain(region, NAME, actor=TESTER)[0].obstacle == "the journal is held"
    with pytest.raises(Refused, match="is held"):
        act(region, "delete", NAME, after="1d")
    timeline.advance("2d")
    act(region, "release", NAME)
    timeline.advance("2d")
    assert (state(NAME), stored(NAME).labels) == ("active", (("env", "qa"),))


def test_a_timer_never_touches_a_journal_that_was_created_again(region, timeline):
    act(region, "delete", NAME, after="1h", grace="0s")
    taken = scheduler.transitions.update(state="running")  # a worker has it, so it cannot be dropped
    remove(region, NAME)
    put(region, spec(NAME))
    assert scheduler.transitions.update(state="pending") == taken == 1
    timeline.advance("1h")
    assert (state(NAME), waiting()) == ("active", [])


def test_deleting_a_journal_drops_its_timers(region):
    act(region, "freeze", NAME, after="1h")
    remove(region, NAME)
    assert waiting() == []


def test_a_pending_journal_is_activated_at_its_time(region, timeline):
    create_pending(region, spec("shop/new"), after="1h", actor=TESTER)
    with pytest.raises(Refused, match="is pending"):
        act(region, "freeze", "shop/new")
    timeline.advance("1h")
    assert state("shop/new") == "active"


@pytest.mark.parametrize("one_at_a_time", [False, True])
def test_overdue_timers_keep_their_order(region, timeline, one_at_a_time):
    put(region, spec("shop/other"))
    act(region, "unfreeze", "shop/other", after="1m")
    act(region, "freeze", NAME, after="2m")
    act(region, "unfreeze", NAME, after="3m")
    timeline.clock.advance(3600)
    if one_at_a_time:  # as when a second worker gets to the later timer first
        assert scheduler.run_next(list_timers(actor=TESTER).last().key)
    timeline.advance("1s")
    assert [change.action for change in Change.objects.order_by("id")][2:] == ["freeze", "unfreeze"]


def test_a_pause_holds_timers_but_not_what_an_operator_asks_for_meanwhile(region, timeline):
    act(region, "delete", NAME, after="1h", grace="0s")
    pause_region(region, actor=TESTER)
    act(region, "freeze", selector="env=prod")
    timeline.advance("1d")
    assert (state(NAME), overdue(list_timers(actor=TESTER)).count()) == ("frozen", 1)
    assert "paused" in explain(region, NAME, actor=TESTER)[0].obstacle
    resume_region(region, actor=TESTER)
    timeline.settle()
    assert state(NAME) == "gone"


def test_listed_timers_can_be_counted_hurried_and_cancelled(region, timeline):
    act(region, "freeze", NAME, after="1d")
    act(region, "delete", NAME, after="2d")
    act(region, "suspend", NAME, after="9d")
    days = due_by_day(list_timers(actor=TESTER, region=region), 4)
    assert [counts for _, counts in days] == [{}, {"freeze": 1}, {"delete": 1}, {}, {}]

    assert run_now(list_timers(actor=TESTER, action="delete"), actor=TESTER) == 1
    timeline.settle()
    assert state(NAME) == "deleting"
    assert cancel_timers(list_timers(actor=TESTER), actor=TESTER) == 3
    assert (state(NAME), waiting()) == ("active", [])
