from datetime import UTC, datetime, timedelta, timezone

import pytest
from django.contrib.auth.models import Group
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

from lifecycle.scheduler import Entry, Scheduler, scoped_key
from tests.lifecycle.scheduler.conftest import keys, recording


def test_a_transition_runs_once_when_due_and_never_early(scheduler):
    arguments = {"text": "é%s'\\", "numbers": [1, 2.5, None, True], "nested": {"a": {}}}
    scheduler.after("k", timedelta(hours=1), "record", arguments)
    scheduler.advance_and_settle(timedelta(hours=1, microseconds=-1))
    assert (scheduler.ran, scheduler.pending_count()) == ([], 1)
    scheduler.advance_and_settle(timedelta(microseconds=1))
    scheduler.advance_and_settle(timedelta(days=1))
    assert [each.arguments for each in scheduler.ran] == [arguments]
    assert scheduler.pending_count() == 0


def test_overdue_transitions_run_in_due_order(scheduler):
    for key, delay in {"c": 3, "a": 1, "b": 2}.items():
        scheduler.after(key, delay, "record")
    scheduler.at("old", datetime(1999, 1, 1, tzinfo=timezone(timedelta(hours=5))), "record")
    scheduler.advance_and_settle(3)
    assert keys(scheduler.ran) == ["old", "a", "b", "c"]
    assert scheduler.ran[0].due_at == datetime(1998, 12, 31, 19, tzinfo=UTC)


def test_after_replaces_the_pending_transition_of_its_key(scheduler):
    scheduler.after("k", 1, "record", {"n": 1})
    scheduler.after("k", 5, "record", {"n": 2})
    scheduler.advance_and_settle(4)
    assert (scheduler.ran, scheduler.pending_count()) == ([], 1)
    scheduler.advance_and_settle(1)
    assert [each.arguments for each in scheduler.ran] == [{"n": 2}]


def test_a_zero_delay_runs_inline_on_the_real_clock(real):
    real.after("k", 60, "record", {"n": 1})
    real.after("k", 0, "record", {"n": 2})
    assert [each.arguments for each in real.ran] == [{"n": 2}]
    assert not real.transitions.exists()


def test_a_zero_delay_stays_pending_on_a_mock_clock(scheduler):
    scheduler.after("k", 0, "record")
    assert (scheduler.ran, scheduler.pending_count()) == ([], 1)
    scheduler.advance_and_settle(0)
    assert keys(scheduler.ran) == ["k"]


def test_an_inline_failure_is_kept_for_retry_and_spares_the_callers_transaction(real):
    @real.handler("clash")
    def clash(_):
        Group.objects.create(name="taken")

    with transaction.atomic():
        Group.objects.create(name="taken")
        real.after("k", 0, clash)
    assert "IntegrityError" in real.transitions.pending().get().error
    assert Group.objects.filter(name="taken").count() == 1


def test_a_handler_that_schedules_itself_with_no_delay_does_not_recurse(real):
    @real.handler("again")
    def again(transition):
        real.after("other", 0, "record")
        real.after(transition.key, 0, again)

    real.after("k", 0, again)
    assert keys(real.ran) == ["other"]
    assert keys(real.transitions.pending()) == ["k"]


def test_cancel_says_whether_it_stopped_anything(scheduler):
    scheduler.after("k", 1, "record")
    scheduler.after("done", 0, "record")
    scheduler.settle()
    scheduler.clock.advance(5)
    assert [scheduler.cancel(key) for key in ("k", "k", "done", "unknown")] == [True, False, False, False]
    scheduler.settle()
    assert keys(scheduler.ran) == ["done"]


def test_a_transition_that_a_worker_has_in_line_can_still_be_cancelled_or_replaced(scheduler):
    answers = []

    @scheduler.handler("meddle")
    def meddle(transition):
        answers.extend([scheduler.cancel("cancelled"), scheduler.cancel(transition.key)])
        scheduler.after("replaced", 60, "record")

    scheduler.after("first", 1, meddle)
    for key in "cancelled", "replaced", "kept":
        scheduler.after(key, 2, "record")
    scheduler.advance_and_settle(2)
    assert answers == [True, False]
    assert (keys(scheduler.ran), keys(scheduler.transitions)) == (["kept"], ["replaced"])


def test_scheduling_and_cancelling_roll_back_with_the_caller(scheduler):
    scheduler.after("cancelled", 1, "record")
    scheduler.after("replaced", 1, "record")
    with transaction.atomic():
        scheduler.after("new", 1, "record")
        scheduler.after("replaced", 60, "record")
        assert scheduler.cancel("cancelled")
        transaction.set_rollback(True)
    scheduler.advance_and_settle(1)
    assert keys(scheduler.ran) == ["cancelled", "replaced"]


def test_regions_cannot_replace_or_cancel_each_others_work(scheduler):
    for region in "eu", "us", "ap":
        scheduler.after_scoped(region, "db", "stop", 1, "record")
    assert scheduler.cancel_scoped("ap", "db", "stop")
    assert not scheduler.cancel_scoped("sa", "db", "stop")
    scheduler.advance_and_settle(1)
    assert [(each.region, each.key) for each in scheduler.ran] == [
        ("eu", scoped_key("eu", "db", "stop")),
        ("us", scoped_key("us", "db", "stop")),
    ]


@given(st.sets(st.tuples(*[st.text(":\\0\0/", max_size=3)] * 3), min_size=2, max_size=40))
def test_no_two_triples_share_a_key_or_a_resources_prefix(triples):
    assert len({scoped_key(*triple) for triple in triples}) == len(triples)
    region, id, _ = min(triples)
    for triple in triples:
        assert scoped_key(*triple).startswith(scoped_key(region, id, "")) == (triple[:2] == (region, id))


def test_schedulers_keep_to_their_own_name(scheduler):
    other = recording(Scheduler("other", scheduler.clock))
    scheduler.after("k", 1, "record")
    other.after("k", 1, "record")
    other.after("only", 1, "record")
    assert (scheduler.pending_count(), scheduler.cancel("only")) == (1, False)
    scheduler.advance_and_settle(1)
    scheduler.stop(cancel_pending=True)
    assert (other.ran, other.pending_count()) == ([], 2)


@pytest.mark.parametrize("prefix", ["a", "a%", "a_", "A", "é", "a/", "\ud7ff", "a\U0010ffff", ""])
def test_a_key_prefix_is_matched_by_bytes(scheduler, prefix):
    stored = ["a", "a%b", "a_b", "ab", "Ab", "a/b", "a0", "b", "éa", "\ud7ffa", "\ue000", "a\U0010ffffz"]
    scheduler.schedule_many(Entry(key, scheduler.clock.now(), "record") for key in stored)
    found = scheduler.transitions.with_key_prefix(prefix).order_by("key")
    assert keys(found) == sorted(key for key in stored if key.startswith(prefix))


def test_bulk_calls_keep_each_entrys_own_values(scheduler):
    now = scheduler.clock.now()
    entries = [
        Entry(
            f'"k{n}\\{{,',
            now + timedelta(microseconds=n),
            "record",
            {"n": f'é"{n}'},
            f"r{n % 3}",
            f"g{n % 2}",
        )
        for n in range(12_000)
    ]
    scheduler.schedule_many([entries[0]._replace(group="superseded"), *entries])
    stored = scheduler.transitions.order_by("due_at").values_list(*Entry._fields)
    assert list(stored) == entries
    unwanted = {entry.key for entry in entries[2:]}
    assert scheduler.cancel_many([*unwanted, "unknown"]) == unwanted
    assert scheduler.pending_count() == 2


def nested(depth):
    return {"a": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"due_at": datetime(2030, 1, 1)}, "naive datetime"),  # noqa: DTZ001
        ({"due_at": "tomorrow"}, "expected a datetime"),
        ({"handler": "unknown"}, "'unknown' is not a registered handler"),
        ({"handler": print}, "not a registered handler"),
        ({"arguments": {"a": [{1}]}}, r"arguments.a\[0\] is not JSON"),
        ({"arguments": {"a": float("nan")}}, "arguments.a is not JSON"),
        ({"arguments": {1: 2}}, "a key of arguments must be text"),
        ({"arguments": {"a": "\0"}}, "arguments.a holds a NUL"),
        ({"arguments": [1]}, "must be a dict"),
        ({"arguments": nested(100)}, "nested more than 64"),
        ({"arguments": {"a": "x" * 2**20}}, "the limit is 1048576"),
        ({"key": "é" * 1025}, "key is 2050 bytes long"),
        ({"key": 7}, "key must be text"),
        ({"key": "\ud800"}, "surrogates not allowed"),
        ({"region": "a\0"}, "region holds a NUL"),
    ],
)
def test_a_bad_entry_is_refused_and_nothing_is_stored(scheduler, change, message):
    good = Entry("good", scheduler.clock.now(), "record")
    with pytest.raises((TypeError, ValueError), match=message):
        scheduler.schedule_many([good, good._replace(**{"key": "bad"} | change)])
    assert scheduler.pending_count() == 0


def test_one_key_is_not_mistaken_for_a_list_of_letters(scheduler):
    with pytest.raises(TypeError, match="a list of keys"):
        scheduler.cancel_many("abc")


def test_a_handler_that_could_never_work_is_refused_when_registered(scheduler):
    async def never_awaited(_):
        pass

    with pytest.raises(TypeError, match="plain function"):
        scheduler.handler("async")(never_awaited)
    with pytest.raises(ValueError, match="a new name"):
        scheduler.handler("record")(print)
    for option in "batch", "lease", "destination", "max_attempts":
        with pytest.raises(ValueError, match=option):
            scheduler.handler("new", **{option: 0})(print)
