import pytest

from journals.access.actors import Actor, Role, Scope
from journals.catalog.history_search import HistorySearch, summarize
from journals.control.scheduling import schedule
from journals.spec.errors import SpecError
from journals.spec.selectors import parse_selector
from tests.support.journals import TESTER, put, remove, spec


@pytest.fixture
def revisions(region):
    first = put(region, spec("shop/Orders", team="shop"), spec("shop/carts", team="shop"), spec("logs/a_b"))
    put(region, spec("shop/Orders", team="shop", env="qa"), actor=Actor.unlimited("Maintainer"))
    schedule(region, "freeze", actor=TESTER, journal="logs/a_b")
    schedule(region, "delete", actor=TESTER, journal="shop/Orders")
    remove(region, "shop/carts")
    return first


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"name_part": "P/ORD"}, [(3, "shop/Orders"), (1, "shop/Orders"), (0, "shop/Orders")]),
        ({"name_part": "_"}, [(2, "logs/a_b"), (0, "logs/a_b")]),
        ({"by": "maintain"}, [(1, "shop/Orders")]),
        ({"kind": "edit"}, [(1, "shop/Orders")]),
        ({"kind": "freeze"}, [(2, "logs/a_b")]),
        ({"kind": "delete"}, [(4, "shop/carts"), (3, "shop/Orders")]),
        ({"selector": parse_selector("team=shop, !env")}, [(4, "shop/carts"), (0, "shop/carts")]),
        ({"selector": parse_selector("!team"), "kind": "create"}, [(0, "logs/a_b")]),
    ],
)
def test_each_filter_finds_its_changes(filters, expected, region, revisions):
    changes = HistorySearch(region, TESTER, **filters).changes
    assert [(change.revision - revisions, change.journal) for change in changes] == expected


def test_a_selector_does_not_widen_a_grant(region, revisions):
    limited = Actor("limited", (Scope(None, parse_selector("prefix=logs/")),), Role.VIEWER)
    assert not HistorySearch(region, limited, selector=parse_selector("team=shop")).changes
    [summary] = summarize(HistorySearch(region, limited).changes, [revisions])
    assert (summary.total, summary.first.journal) == (1, "logs/a_b")


def test_an_unknown_kind_is_refused(region):
    with pytest.raises(SpecError, match="expected create, edit, delete"):
        list(HistorySearch(region, TESTER, kind="rename").changes)


def test_revisions_are_summed_up_newest_first(region, revisions):
    summaries = summarize(HistorySearch(region, TESTER).changes, [revisions, revisions + 1, revisions + 4])
    assert [summary[1:] for summary in summaries] == [(0, 0, 1), (0, 1, 0), (3, 0, 0)]
