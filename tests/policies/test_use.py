"""On a cluster, no policy retires a journal that is in use. These run on real brokers too."""

from datetime import timedelta

import pytest

from journals.catalog.history import restore
from journals.content.sweeping import sweep_region
from journals.control.explaining import explain
from journals.models.usage import Consumer
from journals.policies import build_policy
from journals.policies.forecasts import simulate
from journals.policies.standings import Standing, list_matches
from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import JournalSpec
from tests.support.acting import add_policy, state
from tests.support.gazette import SOURCE_LABELS
from tests.support.journals import TESTER
from tests.support.servers import wait_until

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
LINE = b'{"N":1}\n'


@pytest.fixture
def add(eu, gazette, timeline):
    """A journal whose only content was stored some days ago."""

    def create(short, days=40, size=1, **labels):
        gazette.plant(gazette.prefix + short, 0, LINE * size, timeline.now() - days * DAY)
        [spec] = gazette.create(short, env="qa", **labels)
        gazette.fragments(spec.name)
        eu.sync()
        return spec.name

    return create


@pytest.fixture
def consumer(eu, gazette, shards, monkeypatch):
    monkeypatch.setenv("SHARD_KEYS", gazette.broker.keys)
    return Consumer.objects.create(region=eu.region, address=shards.address, keys_from="SHARD_KEYS")


@pytest.fixture
def goes(gazette, timeline):
    """Waits for a journal's removal, which itself waits for the brokers."""

    def is_gone(name):
        gazette.broker.settle()
        timeline.advance("5s")
        return state(name) == "gone" and name not in gazette.specs()

    return lambda name: wait_until(lambda: is_gone(name))


def obstacle(eu, name):
    return explain(eu.region, name, actor=TESTER)[0].obstacle


def test_an_idle_journal_goes_and_those_in_use_wait_with_their_reasons(
    eu, gazette, timeline, shards, consumer, add, goes
):
    idle, consumed = add("idle"), add("consumed", **SOURCE_LABELS)
    busy, hidden = gazette.create("busy", "hidden", env="qa")
    hidden.flags = JournalSpec.O_WRONLY
    gazette.put(hidden)
    gazette.append(busy.name, LINE)
    shard, _ = shards.add(consumed, disable=True)
    eu.sync()
    sweep_region(eu.region)

    policy = add_policy(eu.region, selector="env=qa", action="delete", since="modified", grace="0s", cap=1)
    forecast = simulate(policy, actor=TESTER)
    assert (forecast.matched, forecast.due_now, forecast.waiting) == (4, 1, 3)
    goes(idle)
    assert [state(name) for name in (busy.name, consumed, hidden.name)] == ["active"] * 3
    assert "written within the last 1d" in obstacle(eu, busy.name)
    assert obstacle(eu, consumed) == f"waiting: shard {shard} reads it"
    assert "write-only" in obstacle(eu, hidden.name)
    assert list_matches(policy, Standing.WAITING, actor=TESTER).count() == 3

    timeline.clock.advance(2 * HOUR)
    timeline.settle()
    shards.remove(shard)
    sweep_region(eu.region)
    goes(consumed)
    timeline.clock.advance(21 * HOUR)
    timeline.settle()
    assert state(busy.name) == "active"
    timeline.clock.advance(HOUR)
    goes(busy.name)
    assert state(hidden.name) == "active"


@pytest.mark.parametrize(
    "fields",
    [
        {"action": "delete", "since": "written", "after": "2m"},
        {"action": "delete", "since": "matched", "after": "2m", "quiet_for": "1m"},
        {"action": "freeze", "since": "written", "after": "2m"},
        {"action": "suspend", "where": "idle>2m"},
    ],
)
def test_the_broker_is_asked_just_before_acting(eu, gazette, timeline, fields):
    name = gazette.create("one", env="qa")[0].name
    eu.sync()
    sweep_region(eu.region)
    add_policy(eu.region, selector="env=qa", **fields)
    timeline.advance("119s")
    gazette.append(name, LINE)  # which no sweep sees
    timeline.advance("60s")
    assert state(name) == "active"
    timeline.advance("62s")
    assert state(name) != "active"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({}, "active"), ({"quiet_for": "1h"}, "deleting"), ({"even_if_used": True}, "deleting")],
)
def test_the_quiet_period_can_be_shortened_or_waived(eu, gazette, timeline, fields, expected):
    name = gazette.create("one", env="qa")[0].name
    gazette.append(name, LINE)
    eu.sync()
    add_policy(eu.region, selector="env=qa", action="delete", **fields)
    timeline.advance("61m")
    assert state(name) == expected


def test_storing_an_old_open_fragment_is_no_write(eu, gazette, timeline, goes):
    name = gazette.create("one", env="qa")[0].name
    for _ in range(3):
        gazette.append(name, LINE)
    eu.sync()
    add_policy(eu.region, selector="env=qa", action="delete", since="written", after="30d", grace="1h")
    timeline.advance("30d")
    assert state(name) == "deleting"
    gazette.wait_until_stored(name)
    sweep_region(eu.region)
    timeline.advance("1h")
    goes(name)
    assert gazette.stored_content(name) == LINE * 3


def test_a_removal_waits_for_a_shard_that_came_during_the_grace(eu, timeline, shards, consumer, add, goes):
    name = add("one", **SOURCE_LABELS)
    add_policy(eu.region, selector="env=qa", action="delete", grace="1h")
    timeline.advance("30m")
    shard, _ = shards.add(name, disable=True)
    timeline.advance("35m")
    assert (state(name), obstacle(eu, name)) == ("deleting", f"waiting: shard {shard} reads it")
    shards.remove(shard)
    goes(name)


def test_nothing_goes_while_a_consumer_cannot_be_asked(eu, timeline, fake, fake_consumer, consumer, add):
    name = add("one")
    sweep_region(eu.region)
    add_policy(eu.region, selector="env=qa", action="delete", after="10s")
    fake_consumer.stop()
    timeline.advance("1m")
    assert state(name) == "active" and "could not be asked" in obstacle(eu, name)
    fake_consumer.start()
    timeline.advance("2m")
    assert state(name) == "deleting"


def test_a_condition_on_size_follows_the_sweep_and_unknown_usage_meets_none(eu, gazette, timeline):
    small, growing, hidden = gazette.create("small", "growing", "hidden", env="qa")
    hidden.flags = JournalSpec.O_WRONLY
    gazette.put(hidden)
    gazette.append(hidden.name, LINE * 20)
    eu.sync()
    add_policy(eu.region, selector="env=qa", where="bytes>100", action="suspend", after="2m")
    timeline.advance("1m")
    gazette.append(growing.name, LINE * 20)
    sweep_region(eu.region)
    timeline.advance("1m")
    assert state(growing.name) == "active"
    timeline.advance("1m")
    assert [state(each.name) for each in (small, growing, hidden)] == ["active", "suspended", "active"]
    assert "usage is unknown" in obstacle(eu, hidden.name)


def test_a_restored_journal_is_not_deleted_again_for_its_old_writes(eu, timeline, add, goes):
    name = add("one")
    add_policy(eu.region, selector="env=qa", action="delete", since="written", after="30d", grace="0s")
    goes(name)
    restore(eu.region, name, actor=TESTER)
    timeline.advance("1h")
    assert state(name) == "active" and obstacle(eu, name).startswith("exempt: tester")


def test_counting_from_the_last_write_needs_a_delay(eu):
    fields = {"name": "p", "selector": "env=qa", "action": "delete", "since": "written"}
    with pytest.raises(SpecError, match="after: is missing"):
        build_policy(eu.region, fields, actor=TESTER)
