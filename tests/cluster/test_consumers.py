from contextlib import closing

import pytest

from journals.cluster.consumers import ConsumerClient, recovery_log, source_journal
from journals.cluster.errors import ClusterError
from tests.support.gazette import SOURCE_LABELS
from tests.support.servers import wait_until


def test_shards_name_their_sources_and_logs_and_say_how_far_they_have_read(gazette, shards, monkeypatch):
    name = gazette.create("events", **SOURCE_LABELS)[0].name
    gazette.append(name, b'{"N":1}\n')
    (running, log), (disabled, _) = shards.add(f"{name};suffix"), shards.add(name, disable=True)
    monkeypatch.setenv("EU_KEYS", gazette.broker.keys)
    with closing(ConsumerClient(shards.address, "EU_KEYS")) as consumer:
        listed = {shard.id: shard for shard in consumer.list_shards()}
        assert recovery_log(listed[running]) == log
        assert [source_journal(source) for source in listed[running].sources] == [name]
        assert listed[disabled].disable
        wait_until(lambda: consumer.read_through([running, disabled], 2) == {running: {f"{name};suffix": 8}})


def test_a_token_that_would_hide_shards_is_refused(gazette, shards, monkeypatch):
    monkeypatch.setenv("EU_KEYS", gazette.token)
    with (
        closing(ConsumerClient(shards.address, "EU_KEYS")) as consumer,
        pytest.raises(ClusterError, match="hides"),
    ):
        consumer.list_shards()
