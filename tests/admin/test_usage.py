import re
from datetime import timedelta
from html import unescape
from itertools import pairwise

import pytest

from journals import clock
from journals.catalog.approvals import threshold_of
from journals.catalog.regions import add_region, edit_region
from journals.content.sweeping import sweep_region
from journals.control.demo import load_demo
from journals.models import Journal
from journals.models.usage import Consumer, Reading
from tests.admin.conftest import JOURNALS, signed_in, text_of
from tests.admin.test_journal_list import names
from tests.link.conftest import eu, fake, gazette  # noqa: F401
from tests.support.journals import put, spec

# ruff: noqa: F811


@pytest.fixture
def demo(region):
    load_demo()


def link_to(response, text):
    return unescape(re.search(rf'href="([^"]*)"[^>]*>{re.escape(text)}<', response.text)[1])


def test_a_heading_sorts_the_list_and_pages_lead_both_ways_past_the_unknown(demo, region, operator):
    put(region, *map(spec, unknown := [f"unswept/{number:03}" for number in range(110)]))
    pages = [operator.get(JOURNALS + link_to(operator.get(JOURNALS), "Size"))]
    while link := pages[-1].context["window"].next:
        pages.append(operator.get(JOURNALS + link))
    largest = Reading.objects.order_by("-bytes").values_list("journal_name", flat=True)
    assert [name for page in pages for name in names(page)] == [*largest, *unknown]
    for earlier, later in pairwise(pages):
        assert names(operator.get(JOURNALS + later.context["window"].previous)) == names(earlier)
    assert names(operator.get(JOURNALS + link_to(pages[0], "Size")))[0] == largest.last()
    assert "made up for the demo" in pages[0].text and "0 B" not in pages[-1].text


@pytest.mark.parametrize(
    "query", ["sort=bytes&after=x&after=y", "sort=replication&after=x&after=y", "sort=size"]
)
def test_a_malformed_sorted_address_is_explained(demo, operator, query):
    assert operator.get(f"{JOURNALS}?{query}").status_code == 400


def test_conditions_narrow_the_list_and_a_mistake_keeps_what_was_typed(demo, operator):
    assert names(operator.get(JOURNALS, {"where": "idle>20d, bytes>1GiB", "q": "load"})) == [
        "scratch/load-test"
    ]
    mistaken = operator.get(JOURNALS, {"where": "idle>20", "q": "load"})
    assert "The conditions are not valid: idle: '20' is not a duration" in text_of(mistaken)
    assert 'value="idle&gt;20"' in mistaken.text and 'value="load"' in mistaken.text
    assert "use the box for conditions" in operator.get(JOURNALS, {"q": "replication=1"}).text


def test_each_total_leads_to_just_its_journals(demo, region, operator):
    put(region, spec("odd/empty", tenant=""), spec("odd/both", [("tenant", "alder"), ("tenant", "birch")]))
    groups = operator.get(f"{JOURNALS}usage/?by=tenant").context["groups"]
    assert {group.key: group.journals for group, _ in groups} == {
        "alder": 6,
        "birch": 6,
        "cedar": 5,
        None: 4,
        "": 1,
    }
    for group, address in groups:
        assert len(names(operator.get(address))) == group.journals
    inside = operator.get(f"{JOURNALS}usage/" + link_to(operator.get(f"{JOURNALS}usage/"), "odd/"))
    assert re.search(r"odd/both unknown ?unknown 1 \(1 unknown\) unknown", text_of(inside))


def test_the_dashboard_s_lists_keep_to_the_reader_s_grants(demo, operator):
    lists = {each["title"]: each for each in operator.get(f"{JOURNALS}usage/leaders/").context["lists"]}
    folders = {title: each["journals"][0][0].name.split("/")[1] for title, each in lists.items()}
    assert folders == {"Largest": "alder", "Longest idle": "cedar", "No retention": "billing"}
    birch = signed_in("viewer", "tenant=birch")
    for address in ("usage/leaders/", "usage/", "usage/?by=tenant"):
        page = birch.get(JOURNALS + address).text
        assert not re.search("alder|cedar|billing|Size on each day", page), address


def test_a_journal_s_panel_shows_its_fragments_over_time_and_what_is_not_stored(fake, eu, gazette, operator):
    name = gazette.prefix + "one"
    gazette.plant(name, 0, b"x" * 2048, clock.now() - timedelta(days=100))
    (journal := gazette.spec("one")).suspend.offset = 2048
    gazette.put(journal)
    gazette.append(name, b"hello")
    eu.sync()
    address = f"{JOURNALS}{eu.journal(name).pk}/usage/?region=eu"
    assert "Unknown: it has not been swept yet" in text_of(operator.get(address))

    sweep_region(eu.region)
    panel = operator.get(address)
    assert re.search(r"2.0 KiB in 2 fragments Not stored yet ?5 B", text_of(panel))
    bars = [[part[:2] for part in bar["parts"]] for bar in panel.context["chart"]["bars"]]
    assert (bars[0], bars[-1], any(bars[1:-1])) == ([("stored", 2048)], [("unstored", 5)], False)
    fake.stop()
    assert "cannot be shown now: the cluster could not be asked" in text_of(operator.get(address))


def test_a_journal_s_panel_shows_its_shards(demo, operator):
    journal = Journal.objects.get(name="tenants/alder/orders/part-001")
    panel = text_of(operator.get(f"{JOURNALS}{journal.pk}/usage/"))
    assert "example" in panel and "shard-001 Reads it 48.0 MiB" in panel


def test_a_region_s_page_offers_only_what_would_work(administrator):
    put(region := add_region("eu"), spec("own/journal"))
    edit_region(region, gazette_address="broker.invalid:1")
    Consumer.objects.create(region=region, address="consumer.invalid:1")
    address = f"/admin/journals/region/{region.pk}/"
    page = administrator.get(f"{address}change/").text
    assert (
        ">Accept<" in page and ">Pause<" in page and "Retry" not in page and "has not been asked yet" in page
    )
    assert ">Pause<" not in signed_in("operator", "team=a").get(f"{address}change/").text
    administrator.post(f"{address}consumers/remove/", {"consumer": "consumer.invalid:1"})
    assert not Consumer.objects.exists()


def test_all_matches_of_conditions_are_just_the_listed_journals(demo, operator, timeline):
    query = operator.get(JOURNALS, {"where": "idle>20d, bytes>1GiB"}).context["query"]
    page = operator.post(f"{JOURNALS}action/{query}", {"all": "on", "action": "suspend"})
    assert "Every match: 2 journals" in text_of(page)


def test_a_region_s_form_tightens_approvals_and_cannot_loosen_them(region, administrator):
    address = f"/admin/journals/region/{region.pk}/change/"
    assert administrator.post(address, {"approval_over": "0"}).status_code == 302
    assert "Only a shell can raise the approval" in administrator.post(address, {"approval_over": "9"}).text
    assert threshold_of(region) == 0


def test_resume_does_not_say_that_lifecycle_runs_while_the_scheduler_is_paused(region, operator):
    clock.scheduler.pause()
    page = operator.post(f"/admin/journals/region/{region.pk}/resume/", follow=True)
    assert "nothing runs until an admin resumes the whole Scheduler" in page.text
