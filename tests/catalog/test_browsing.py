import psycopg
import pytest

from journals.access.actors import Actor, Role, Scope
from journals.catalog import browsing
from journals.catalog.browsing import Search
from journals.catalog.regions import add_region
from journals.spec.selectors import parse_selector
from tests.support.journals import TESTER, put, spec

LIMITED = Actor("limited", (Scope(None, parse_selector("team=big")),), Role.ADMIN)


@pytest.fixture(autouse=True)
def catalog(region):
    put(
        region,
        *(spec(f"big/all/{number:03}", team="big", size=str(number % 3)) for number in range(250)),
        spec("big/last/one", team="big", rare="yes"),
        spec("big-brother", team="other", secret="yes"),
        spec("big/all", team="big"),
        spec("small/École", team="small"),
    )
    put(add_region("eu"), spec("elsewhere/one", foreign="yes"))


def test_children_are_prefixes_and_journals_in_order(region):
    assert browsing.children(Search(region, TESTER)) == ["big-brother", "big/", "small/"]
    under = Search(region, TESTER, prefix="big/")
    assert browsing.children(under) == ["big/all", "big/all/", "big/last/"]
    assert browsing.children(under, after="big/all", limit=1) == ["big/all/"]
    assert browsing.children(under, after="big/all/") == ["big/last/"]
    assert len(browsing.children(Search(region, TESTER, prefix="big/all/"), limit=1000)) == 250


def test_a_large_prefix_is_jumped_over(region, django_assert_num_queries):
    with django_assert_num_queries(2):
        browsing.children(Search(region, TESTER))


def test_label_names_are_those_of_the_matches_however_late_they_come(region):
    assert browsing.label_names(Search(region, TESTER)) == ["rare", "secret", "size", "team"]
    assert browsing.label_names(Search(region, TESTER, prefix="big/")) == ["rare", "size", "team"]
    assert browsing.label_names(Search(region, TESTER, prefix="small/")) == ["team"]


def test_label_values_come_commonest_first(region):
    assert browsing.label_values(Search(region, TESTER), "team", limit=2) == [("big", 252), ("other", 1)]


def test_a_limited_actor_learns_nothing_of_other_journals(region):
    search = Search(region, LIMITED)
    assert browsing.children(search) == ["big/"]
    assert browsing.label_names(search) == ["rare", "size", "team"]
    assert browsing.label_values(search, "team") == [("big", 252)]
    assert browsing.state_counts(search)["active"] == 252


@pytest.mark.parametrize("part", ["ÉCOLE", "/École", "SMALL"])
def test_part_of_a_name_ignores_the_case_of_ascii_letters(part, region):
    assert [journal.name for journal in Search(region, TESTER, name_part=part).journals] == ["small/École"]


@pytest.mark.parametrize(("cap", "text"), [(254, "254"), (253, "253+")])
def test_a_count_says_when_it_is_capped(cap, text, region):
    assert str(browsing.capped_count(Search(region, TESTER).journals, cap)) == text


@pytest.mark.slow
def test_migrating_postgresql_indexes_parts_of_names(postgres, migrated_postgres):
    with psycopg.connect(postgres.create_database(migrated_postgres)) as database:
        assert database.execute("SELECT to_regclass('journal_by_name_part')").fetchone()[0]
