from html import unescape
from itertools import pairwise

import pytest

from journals.catalog.regions import add_region
from journals.spec.trees import read_tree
from tests.admin.conftest import JOURNALS, signed_in, text_of
from tests.support.journals import put, spec


def names(response):
    return [journal.name for journal in response.context["window"].rows]


@pytest.fixture
def shop(region):
    put(
        region,
        spec("shop/Orders/pivot=00", env="prod", tenant="acme"),
        spec("shop/clicks/100%_done", env="qa"),
        spec("tenant-list", env="prod"),
    )


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("env=prod, !tenant", ["tenant-list"]),
        (" env in (qa) ", ["shop/clicks/100%_done"]),
        ("prefix=shop/clicks/", ["shop/clicks/100%_done"]),
        ("tenant", ["shop/Orders/pivot=00"]),
        ("tenant-", ["tenant-list"]),
        ("orders", ["shop/Orders/pivot=00"]),
        ("pivot=00", ["shop/Orders/pivot=00"]),
        ("%_", ["shop/clicks/100%_done"]),
        ("evn=prod", []),
    ],
)
def test_the_search_box_takes_a_selector_or_part_of_a_name(typed, found, shop, operator):
    assert names(operator.get(JOURNALS, {"q": typed})) == found


def test_a_wrong_selector_is_pointed_at_and_lists_nothing(shop, operator):
    page = operator.get(JOURNALS, {"q": "env=prod; tenant"}).text
    assert "env=prod<mark>;</mark> tenant" in page
    assert "shop/" not in page


def test_a_label_narrows_the_search_that_it_is_clicked_in(shop, operator):
    page = unescape(operator.get(JOURNALS, {"q": "env in (prod, qa)", "state": "active"}).text)
    assert 'href="?selector=env=qa&state=active"' in page


def test_pages_lead_on_and_back_without_gap_or_repeat(region, operator):
    expected = [f"paged/{number:03}%2F+" for number in range(120)]
    put(region, *map(spec, expected))
    pages = [operator.get(JOURNALS)]
    while link := pages[-1].context["window"].next:
        pages.append(operator.get(JOURNALS + link))
    assert [name for page in pages for name in names(page)] == expected
    for earlier, later in pairwise(pages):
        assert names(operator.get(JOURNALS + later.context["window"].previous)) == names(earlier)


def test_a_large_count_is_capped_until_it_is_asked_for(region, operator):
    put(region, *(spec(f"many/{number}") for number in range(1002)))
    assert "1,000+ journals" in text_of(operator.get(JOURNALS))
    assert operator.get(f"{JOURNALS}count/").text == "1,002"


def test_the_region_is_carried_by_links_and_one_that_is_unknown_is_not_replaced(shop, operator):
    put(add_region("eu"), spec("europe/one", env="prod"))
    page = operator.get(JOURNALS, {"region": "eu"})
    assert names(page) == ["europe/one"]
    assert "/admin/journals/policy/?region=eu" in page.text
    assert operator.get(JOURNALS, {"region": "ue"}).status_code == 404


def test_an_export_holds_the_ticked_journals_or_else_every_match(shop):
    viewer, address = signed_in("viewer"), f"{JOURNALS}export/?selector=env=prod"

    def exported(**ticks):
        return [edit.name for edit in read_tree(viewer.post(address, ticks).content)]

    assert exported(journal="tenant-list") == ["tenant-list"]
    assert exported(journal="tenant-list", all="on") == exported() == ["shop/Orders/pivot=00", "tenant-list"]


def test_a_saved_selector_is_counted_as_journals_come(shop, region, operator):
    operator.post("/admin/journals/selector/add/", {"name": "live", "selector": "env = prod"})
    assert "live env=prod 2" in text_of(operator.get("/admin/journals/selector/"))
    put(region, spec("one/more", env="prod"))
    assert "live3" in text_of(operator.get("/admin/journals/selector/panel/"))


@pytest.mark.parametrize(
    ("query", "saved"),
    [
        ("selector=env=prod&prefix=shop/", "env=prod,name:prefix=shop/"),
        ("selector=env=prod&name=orders", None),
        ("selector=env=prod&state=frozen", None),
        ("selector=env=prod&where=replication>1", None),
        ("selector=prefix=other/&prefix=shop/", None),
    ],
)
def test_only_a_selector_that_matches_just_the_list_can_be_saved(shop, operator, query, saved):
    page = operator.get(f"{JOURNALS}?{query}")
    assert page.context["savable"] == saved and ("Save this selector" in page.text) == bool(saved)


@pytest.mark.parametrize("selector", ["", "team=a"])
def test_each_value_s_count_is_that_of_its_list(region, operator, selector):
    teams = [[""], ["a"], ["a", "b"], ["b"], ["b"]]
    put(region, *(spec(f"part/{n}", [("team", team) for team in each]) for n, each in enumerate(teams)))
    values = operator.get(f"{JOURNALS}labels/values/", {"label": "team", "selector": selector}).context[
        "values"
    ]
    assert {value: count for value, count, _ in values} == {"": 1, "a": 2, "b": 3}
    for _, count, query in values:
        assert len(names(operator.get(JOURNALS + query))) == count


def test_a_new_search_keeps_the_filters_that_its_box_does_not_show(shop, operator):
    by_link = operator.get(JOURNALS, {"name": "orders", "selector": "env=qa", "sort": "-name"}).context
    assert by_link["typed"] == "env=qa"
    assert names(operator.get(JOURNALS, {**dict(by_link["kept"]), "q": "env=prod"})) == [
        "shop/Orders/pivot=00"
    ]
    by_typing = operator.get(JOURNALS, {"q": "orders", "selector": "env=prod"}).context
    assert names(operator.get(JOURNALS, {**dict(by_typing["kept"]), "q": "t"})) == [
        "shop/Orders/pivot=00",
        "tenant-list",
    ]
