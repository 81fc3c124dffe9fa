from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, Permission
from django.db import IntegrityError, connection, transaction

from lifecycle.scheduler import Entry, Postpone, Scheduler, keep_going
from tests.lifecycle.scheduler.conftest import keys, recording


def effects():
    return sorted(Group.objects.filter(name__regex="^.$").values_list("name", flat=True))


def schedule(scheduler, handler, names, **options):
    scheduler.schedule_many(Entry(name, scheduler.clock.now(), handler, **options) for name in names)


def test_a_failing_handler_backs_off_then_stays_failed_until_retried(scheduler):
    start, tried_at = scheduler.clock.now(), []

    @scheduler.handler("flaky", max_attempts=4)
    def flaky(_):
        tried_at.append((scheduler.clock.now() - start).seconds)
        if len(tried_at) <= 4:
            raise ValueError("no luck \0 \ud800")

    scheduler.after("k", 1, flaky)
    for _ in range(20):
        scheduler.advance_and_settle(1)
    assert tried_at == [1, 2, 4, 8]
    assert scheduler.transitions.failed().get().error.startswith("ValueError: no luck")
    assert (scheduler.pending_count(), scheduler.run_now(["k"]), scheduler.retry(["k", "other"])) == (0, 0, 1)
    scheduler.settle()
    assert (len(tried_at), scheduler.transitions.count()) == (5, 0)


def test_a_failed_transition_can_be_replaced_or_cancelled(scheduler):
    schedule(scheduler, scheduler.handler("fail", max_attempts=1)(lambda _: 1 / 0), "ab")
    scheduler.settle()
    assert scheduler.transitions.failed().count() == 2
    scheduler.after("a", 1, "record")
    assert scheduler.cancel("b")
    assert list(scheduler.transitions.values_list("key", "state", "attempts", "error")) == [
        ("a", "pending", 0, "")
    ]


def test_run_now_brings_a_pending_transition_forward(scheduler):
    scheduler.after("k", timedelta(days=30), "record")
    assert (scheduler.retry(["k"]), scheduler.run_now(["k"])) == (0, 1)
    scheduler.settle()
    assert keys(scheduler.ran) == ["k"]


def raises():
    raise ValueError


def breaks_a_constraint():
    Group.objects.create(name="b")


def hides_a_database_error():
    with pytest.raises(IntegrityError):
        Group.objects.create(name="b")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("fault", [raises, breaks_a_constraint, hides_a_database_error])
def test_a_failure_undoes_its_own_effects_and_no_others(scheduler, fault):
    called, committed = [], []

    @scheduler.handler("write")
    def write(transition):
        called.append(transition.key)
        Group.objects.create(name=transition.key)
        transaction.on_commit(lambda: committed.append(transition.key))
        if transition.key == "b":
            fault()

    schedule(scheduler, write, "abc")
    scheduler.settle()
    assert (called, committed, effects()) == (["a", "b", "c"], ["a", "c"], ["a", "c"])
    assert list(scheduler.transitions.values_list("key", "state", "attempts")) == [("b", "pending", 1)]


@pytest.mark.django_db(transaction=True)
def test_a_deferred_constraint_fails_only_the_transition_that_broke_it(scheduler):
    @scheduler.handler("write", max_attempts=1)
    def write(transition):
        Group.objects.create(name=transition.key)
        if transition.key == "b":
            Permission.objects.create(codename="dangling", content_type_id=10**6)

    schedule(scheduler, write, "abc")
    scheduler.settle()
    assert (effects(), keys(scheduler.transitions.failed())) == (["a", "c"], ["b"])


def test_a_handler_that_this_process_lacks_is_kept_for_one_that_has_it(scheduler):
    newer = Scheduler(scheduler.name, scheduler.clock)
    schedule(newer, newer.handler("new")(scheduler.ran.append), "a")
    schedule(scheduler, "record", "b")
    scheduler.advance_and_settle(timedelta(days=1))
    assert (keys(scheduler.ran), scheduler.transitions.get().attempts) == (["b"], 0)
    newer.settle()
    assert keys(scheduler.ran) == ["b", "a"]


@pytest.mark.parametrize("options", [{}, {"batch": 10}, {"lease": 2}])
def test_a_handler_that_ends_its_worker_fails_in_the_end_and_spares_the_rest(scheduler, options):
    @scheduler.handler("exit", max_attempts=2, **options)
    def exit_on_b(given):
        names = keys(given) if "batch" in options else [given.key]
        if "b" in names:
            raise SystemExit
        Group.objects.bulk_create(Group(name=name) for name in names)

    schedule(scheduler, exit_on_b, "abc")
    for _ in range(2):
        with pytest.raises(SystemExit):
            scheduler.advance_and_settle(60)
    scheduler.advance_and_settle(60)
    assert effects() == ["a", "c"]
    assert scheduler.transitions.failed().get(key="b").error.startswith("Interrupted")


def test_a_batch_holds_one_regions_due_transitions_up_to_its_size(scheduler):
    batches = []
    handler = scheduler.handler("batch", batch=3)(lambda given: batches.append(keys(given)))
    schedule(scheduler, handler, "ac", region="eu")
    schedule(scheduler, handler, "xy", region="us")
    schedule(scheduler, handler, "de", region="eu")
    scheduler.after("later", 1, handler, region="eu")
    scheduler.settle()
    assert batches == [["a", "c", "d"], ["x", "y"], ["e"]]


def test_a_batch_has_one_destination(scheduler):
    batches = []
    register = scheduler.handler("batch", batch=3, lease=60, destination="group")
    handler = register(lambda given: batches.append(keys(given)))
    for key, group in zip("abc", "xyx", strict=True):
        schedule(scheduler, handler, key, group=group)
    scheduler.settle()
    assert batches == [["a", "c"], ["b"]]


@pytest.mark.parametrize("lease", [None, 60])
def test_one_bad_transition_does_not_fail_its_batch(scheduler, lease):
    @scheduler.handler("batch", batch=100, lease=lease, max_attempts=1)
    def write(given):
        if "e" in keys(given):
            raise ValueError("e is bad")
        Group.objects.bulk_create(Group(name=name) for name in keys(given))

    schedule(scheduler, write, "abcdefg")
    scheduler.settle()
    assert (effects(), keys(scheduler.transitions.failed())) == (list("abcdfg"), ["e"])


@pytest.mark.parametrize("lease", [None, 60])
def test_a_batch_handler_may_name_those_that_it_could_not_do(scheduler, lease):
    @scheduler.handler("batch", batch=100, lease=lease, max_attempts=1)
    def partly(_):
        scheduler.after("replaced", 60, "record")
        return {"bad": ValueError("why"), "later": Postpone(5, "busy"), "replaced": ValueError()}

    schedule(scheduler, partly, ["bad", "done", "later", "replaced"])
    scheduler.settle()
    left = [
        (t.key, t.state, t.attempts, t.error.partition("\n")[0])
        for t in scheduler.transitions.order_by("key")
    ]
    assert left == [
        ("bad", "failed", 1, "ValueError: why"),
        ("later", "pending", 0, "busy"),
        ("replaced", "pending", 0, ""),
    ]


def test_a_batch_handler_that_returns_something_else_is_told_so(scheduler):
    schedule(scheduler, scheduler.handler("batch", batch=2)(len), "a")
    scheduler.settle()
    assert "must return None or exceptions by key" in scheduler.transitions.get().error


@pytest.mark.django_db(transaction=True)
def test_a_leased_handler_runs_outside_any_transaction_with_its_lease_committed(real):
    seen = []

    @real.handler("call", lease=60)
    def call(transition):
        seen.append((connection.in_atomic_block, real.transitions.get().state, real.cancel(transition.key)))

    with transaction.atomic():
        real.after("k", 0, call)
        assert seen == []
    real.after("k", 0, call)
    assert seen == [(False, "running", False)] * 2
    assert not real.transitions.exists()


def test_a_leased_handler_that_asks_keeps_its_lease_until_it_is_too_late_or_the_worker_stops(scheduler):
    answers = []

    @scheduler.handler("long", lease=60)
    def long(transition):
        for seconds in transition.arguments["steps"]:
            scheduler.clock.advance(seconds)
            scheduler.queue.recover()
            answers.append(keep_going())
        if transition.arguments.get("stop"):
            scheduler.stop(0)
            answers.append(keep_going())

    scheduler.after("k", 0, long, {"steps": [50, 50, 61]})
    scheduler.run_next()
    scheduler.after("k", 0, long, {"steps": [1], "stop": True})
    scheduler.run_next()
    assert answers == [True, True, False, True, False]


def test_postponing_uses_no_attempts(scheduler):
    @scheduler.handler("wait", max_attempts=1)
    def wait(transition):
        scheduler.ran.append(transition)
        raise Postpone(10, "unreachable")

    scheduler.after("k", 0, wait)
    for _ in range(6):
        scheduler.advance_and_settle(5)
    assert len(scheduler.ran) == 3
    assert list(scheduler.transitions.pending().values_list("attempts", "error")) == [(0, "unreachable")]


def test_postponing_a_region_holds_back_only_that_handler_there_and_keeps_its_order(scheduler):
    down, calls = {"eu"}, []

    @scheduler.handler("call", batch=2, lease=60)
    def call(given):
        calls.append("".join(keys(given)))
        if given[0].region in down:
            raise Postpone(30, whole_region=True)

    schedule(scheduler, call, "abcde", region="eu")
    schedule(scheduler, call, "x", region="us")
    schedule(scheduler, "record", "r", region="eu")
    scheduler.settle()
    scheduler.advance_and_settle(29)
    assert (calls, keys(scheduler.ran), scheduler.is_paused("eu")) == (["ab", "x"], ["r"], False)
    scheduler.advance_and_settle(1)
    down.clear()
    scheduler.advance_and_settle(30)
    assert calls == ["ab", "x", "ab", "ab", "cd", "e"]


def test_a_pause_binds_every_process_and_loses_nothing(real):
    Scheduler(real.name).pause()
    other = recording(Scheduler("other"))
    for scheduler in real, other:
        scheduler.after("k", 0, "record", region="eu")
        scheduler.settle()
    assert (real.ran, real.is_paused("eu"), keys(other.ran)) == ([], True, ["k"])
    real.resume()
    real.settle()
    assert keys(real.ran) == ["k"]


def test_a_region_is_paused_and_resumed_by_itself(scheduler):
    scheduler.pause("eu")
    scheduler.pause()
    scheduler.resume()
    for region in "eu", "us", "":
        scheduler.after(f"in {region}", 0, "record", region=region)
    scheduler.settle()
    assert keys(scheduler.ran) == ["in us", "in "]
    assert [scheduler.is_paused(region) for region in (None, "eu", "us")] == [False, True, False]
    scheduler.resume("eu")
    scheduler.settle()
    assert scheduler.ran[-1].key == "in eu"
