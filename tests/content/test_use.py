from datetime import timedelta

import pytest

from journals import clock
from journals.content.shards import ask_consumers, shards_of
from journals.content.sweeping import sweep_region
from journals.content.usage import changed, usage_of
from journals.content.use import Why, count_uses, in_use
from journals.models.usage import Consumer, ShardUse
from journals.spec.journal_pb2 import JournalSpec
from tests.support.gazette import SOURCE_LABELS
from tests.support.journals import put, spec
from tests.support.servers import wait_until

DAY = timedelta(days=1)
LINE = b'{"N":1}\n'


@pytest.fixture
def consumer(eu, gazette, shards, monkeypatch):
    monkeypatch.setenv("SHARD_KEYS", gazette.broker.keys)
    return Consumer.objects.create(region=eu.region, address=shards.address, keys_from="SHARD_KEYS")


def test_each_journal_in_use_says_why(eu, gazette, shards, consumer):
    for short in ("idle", "consumed"):
        gazette.plant(gazette.prefix + short, 0, LINE, clock.now() - 2 * DAY)
    idle, empty, busy, consumed, hidden = gazette.create(
        "idle", "empty", "busy", "consumed", "hidden", **SOURCE_LABELS
    )
    hidden.flags = JournalSpec.O_WRONLY
    gazette.put(hidden)
    for each in (idle, empty, busy, consumed):
        gazette.fragments(each.name)
    gazette.append(busy.name, LINE)
    gazette.append(hidden.name, LINE)
    shard, log = shards.add(consumed.name, disable=True)
    eu.sync()

    uses = in_use(eu.region, list(eu.specs()), ask=True)
    assert {name: use.why for name, use in uses.items()} == {
        busy.name: Why.WRITTEN,
        consumed.name: Why.SHARD,
        log: Why.SHARD,
        hidden.name: Why.UNKNOWN,
    }
    assert uses[consumed.name].reason == f"shard {shard} reads it"
    assert uses[log].reason == f"shard {shard} keeps its recovery log in it"
    assert uses[busy.name].quiet_at == usage_of(eu.region, [busy.name])[busy.name].written_at + DAY
    assert in_use(eu.region, list(eu.specs())) == uses
    assert count_uses(eu.region, list(eu.specs())) == {Why.WRITTEN: 1, Why.SHARD: 2, Why.UNKNOWN: 1}
    assert list(in_use(eu.region, [idle.name, empty.name], 3 * DAY)) == [idle.name]
    shards.remove(shard)
    assert not in_use(eu.region, [consumed.name], ask=True)


def test_asking_finds_a_write_that_no_sweep_has_seen(eu, gazette, mock_clock):
    name = gazette.create("one")[0].name
    gazette.append(name, LINE)
    eu.sync()
    sweep_region(eu.region)
    mock_clock.advance(2 * DAY)
    assert "last checked at" in in_use(eu.region, [name])[name].reason
    assert not in_use(eu.region, [name], ask=True)
    gazette.append(name, LINE)
    assert in_use(eu.region, [name], ask=True)[name].why == Why.WRITTEN


def test_use_is_unknown_until_every_consumer_has_answered_lately(
    eu, gazette, fake_consumer, shards, consumer, mock_clock
):
    name, signalled = gazette.create("one")[0].name, []
    eu.sync()
    changed.connect(receiver := lambda names, **_: signalled.append(names))
    assert "has not been asked yet" in in_use(eu.region, [name])[name].reason
    assert not in_use(eu.region, [name], ask=True)
    mock_clock.advance(timedelta(hours=1))
    assert "has not been asked lately" in in_use(eu.region, [name])[name].reason
    fake_consumer.stop()
    use = in_use(eu.region, [name], ask=True)[name]
    assert use.why == Why.UNKNOWN and f"consumer {consumer} could not be asked" in use.reason
    fake_consumer.start()
    assert not in_use(eu.region, [name], ask=True)
    _, log = shards.add(name)
    ask_consumers(eu.region)
    assert signalled == [None, [name], None, [log, name]]
    changed.disconnect(receiver)


def test_a_shard_that_keeps_up_has_no_lag(eu, gazette, shards, consumer):
    name = gazette.create("one", **SOURCE_LABELS)[0].name
    gazette.append(name, LINE * 3)
    shards.add(name)
    eu.sync()
    sweep_region(eu.region)
    usage = usage_of(eu.region, [name])[name]
    wait_until(lambda: ask_consumers(eu.region) or shards_of(eu.region, [name])[name][0].lag(usage) == 0)


def test_lag_is_what_is_left_to_read_and_unknown_for_a_shard_that_is_not_running(
    eu, gazette, fake_consumer, shards, consumer
):
    name = gazette.create("one", **SOURCE_LABELS)[0].name
    gazette.append(name, LINE * 3)
    (slow, _), (disabled, _) = shards.add(f"{name};a", f"{name};b"), shards.add(name, disable=True)
    fake_consumer.stuck_at[slow] = len(LINE)
    eu.sync()
    sweep_region(eu.region)
    usage, rows = usage_of(eu.region, [name])[name], set(ShardUse.objects.values_list())
    lags = {shard.id: shard.lag(usage) for shard in shards_of(eu.region, [name])[name]}
    assert lags == {slow: 2 * len(LINE), disabled: None}
    ask_consumers(eu.region)
    ask_consumers(eu.region, with_lag=False)
    assert set(ShardUse.objects.values_list()) == rows


def test_nothing_in_a_standalone_region_is_in_use(region):
    put(region, spec("local"))
    assert in_use(region, ["local"], ask=True) == {}
