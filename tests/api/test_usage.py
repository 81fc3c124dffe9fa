import pytest
from django.core.management import call_command

from journals.control.demo import load_demo
from journals.models.usage import Consumer, Reading
from tests.api.client import Api
from tests.support.journals import put, spec


@pytest.fixture(autouse=True)
def demo(region):
    load_demo()
    put(region, spec("tenants/birch/new", tenant="birch"))


def test_sorted_pages_give_the_largest_first_and_the_unknown_last(api):
    names = api.all("journals/?sort=-bytes&limit=3", "name")
    largest = list(Reading.objects.order_by("-bytes").values_list("journal_name", flat=True))
    assert names == [*largest, "tenants/birch/new"]
    unknown = api.get("journals/tenants/birch/new")
    assert unknown["usage"] is None and "standalone" in unknown["usage_unknown"]


def test_a_cursor_belongs_to_its_sort(api):
    following = api.get("journals/?sort=bytes&limit=3")["next"]
    assert api.refusal("GET", following.replace("sort=bytes", "sort=idle"))["field"] == "cursor"


def test_conditions_narrow_lists_and_counts_alike(api):
    query = "where=fragment.retention=unset,bytes>0"
    assert api.all(f"journals/?{query}", "name") == [
        f"recovery/billing/shard-00{number}" for number in (0, 1)
    ]
    assert api.get(f"counts/?{query}")["total"] == api.get(f"usage/?{query}")["total"]["journals"] == 2
    assert api.refusal("GET", "journals/?where=idle>30")["field"] == "where"
    assert "use `where`" in api.get("journals/?selector=replication=1")["hint"]


def test_a_journal_that_was_read_with_its_usage_can_be_sent_back(api):
    journal = api.get("journals/scratch/load-test")
    assert journal["usage"]["example"]
    assert api.ok("PUT", "journals/scratch/load-test", journal)["mod_revision"] == journal["mod_revision"]


def test_totals_keep_to_the_reader_s_grants(api):
    birch = Api("birch", "viewer", selector="tenant=birch")
    everyone = {each["key"]: each for each in api.get("usage/totals/?by=tenant")["results"]}
    assert birch.get("usage/totals/?by=tenant")["results"] == [everyone["birch"]]
    assert (everyone["birch"]["journals"], everyone["birch"]["unknown"]) == (6, 1)
    assert birch.get("usage/")["total"]["bytes"] == everyone["birch"]["bytes"]
    assert birch.all("journals/?sort=-bytes&limit=2", "name")[0].startswith("tenants/birch/")
    assert len(api.get("usage/daily/?days=7")["results"]) == 7 and not birch.get("usage/daily/")["results"]
    assert birch.refusal("GET", "usage/journals/tenants/alder/orders/part-001")["status"] == 404


def test_a_journal_shows_its_shards_with_their_lag(api):
    [shard] = api.get("usage/journals/tenants/alder/orders/part-001")["shards"]
    assert (shard["id"], shard["role"], shard["lag"]) == ("shard-001", "source", 48 * 2**20)


def test_a_consumer_can_be_seen_and_removed_but_not_added(api, region):
    api.ok("PATCH", "", {"gazette_address": "broker.invalid:1"})
    Consumer.objects.create(region=region, address="consumer.invalid:1")
    assert [each["address"] for each in api.get("")["consumers"]] == ["consumer.invalid:1"]
    assert api.refusal("PATCH", "", {"consumers": ["other.invalid:1"]})["status"] == 400
    assert api.ok("PATCH", "", {"remove_consumers": ["consumer.invalid:1"]})["consumers"] == []


def test_approvals_can_be_tightened_here_and_ended_only_in_a_shell(api):
    assert api.ok("PATCH", "", {"approval_over": 5})["approval_over"] == 5
    assert api.refusal("PATCH", "", {"approval_over": None})["status"] == 403
    call_command("regions", "edit", "default", "--approval-over", "off")
    assert api.get("")["approval_over"] is None
