"""What needs both a cluster and an interface."""

import pytest

from journals.catalog.regions import add_consumers, edit_region
from journals.content.checkup import check_cluster, check_consumer
from journals.errors import Unavailable
from journals.spec.tokens import Capability
from tests.api.client import Api
from tests.support.gazette import SOURCE_LABELS


@pytest.mark.django_db(transaction=True)
def test_deleting_a_journal_that_a_shard_reads_needs_consent(eu, gazette, shards, timeline, monkeypatch):
    monkeypatch.setenv("SHARD_KEYS", gazette.broker.keys)
    add_consumers(eu.region, [shards.address], keys_from="SHARD_KEYS")
    name = gazette.create("one", **SOURCE_LABELS)[0].name
    shard, _ = shards.add(name, disable=True)
    eu.sync()
    api, path = Api("ada", "admin"), f"/api/v1/regions/eu/journals/{name}"
    assert f"shard {shard} reads it" in api.refusal("DELETE", path)["message"]
    api.ok("DELETE", f"{path}?even_if_used=true")
    assert api.get(path)["state"] == "deleting"


def test_a_check_passes_or_says_what_to_do(fake, eu, gazette, fake_consumer, monkeypatch):
    monkeypatch.setenv("EU_KEYS", fake.keys)
    add_consumers(eu.region, [fake_consumer.address, fake.address])
    consumers = {each.address: each for each in eu.region.consumers.all()}
    assert check_cluster(eu.region) is check_consumer(consumers[fake_consumer.address]) is None
    with pytest.raises(Unavailable, match="That is no consumer"):
        check_consumer(consumers[fake.address])
    monkeypatch.setenv("EU_KEYS", gazette.make_token(Capability.LIST))
    with pytest.raises(Unavailable, match=r"lacks the READ capability.* in EU_KEYS"):
        check_cluster(eu.region)
    with pytest.raises(Unavailable, match=r"not a broker of Gazette.*regions edit eu --gazette"):
        check_cluster(edit_region(eu.region, gazette_address=fake_consumer.address, from_shell=True))
