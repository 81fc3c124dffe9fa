"""SQL, the index and the selector itself must agree on every match."""

from itertools import groupby

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from journals.catalog.reads import select
from journals.models import Region
from journals.rpc.entries import make_entry
from journals.rpc.index import Index
from journals.spec.errors import SpecError
from journals.spec.labels import labels_of
from journals.spec.selectors import parse_selector
from tests.spec.answers import rows
from tests.support.journals import TESTER, put, spec

NAMES = st.builds(
    "/".join, st.lists(st.sampled_from(["ab", "aB", "a%", "a_", "é東", "abc"]), min_size=2, max_size=3)
)
VALUES = st.sampled_from(["a", "A", "ab", "a%", "a_", "%", "a/b", "𠀀", "a𠀀"])
LABELS = st.dictionaries(st.sampled_from(["env", "Env", "tier"]), st.just({""}) | st.sets(VALUES, min_size=1))
EXPRESSIONS = st.one_of(
    st.sampled_from(["env", "!env", "tier=", "!Env", "name", "prefix=ab/", "prefix!=a%/"]),
    st.builds(
        "{}{} {} ({})".format,
        st.sampled_from(["env", "tier", "name"]),
        st.sampled_from(["", ":prefix"]),
        st.sampled_from(["in", "notin"]),
        st.lists(VALUES | NAMES, min_size=1, max_size=3).map(",".join),
    ),
)


def entry(journal):
    return make_entry(journal.name, journal.SerializeToString(), 1, 1, b"")


def selected(index, selector):
    return [each.name for run in index.select(selector.clauses) for each in run]


@settings(max_examples=60)
@given(
    batches=st.lists(st.dictionaries(NAMES, st.none() | LABELS, max_size=12), min_size=1, max_size=4),
    texts=st.lists(st.lists(EXPRESSIONS, max_size=3).map(",".join), min_size=4, max_size=8),
)
def test_sql_and_the_index_select_what_the_selector_matches(db, small_pages, batches, texts):
    selectors = []
    for text in texts:
        try:
            selectors.append(parse_selector(text))
        except SpecError:
            continue
    index, catalog = Index([]), {}
    for batch in batches:
        specs = {
            name: None
            if labels is None
            else spec(name, [(k, v) for k, values in labels.items() for v in values])
            for name, labels in batch.items()
        }
        index = index.updated({name: each and entry(each) for name, each in specs.items()})
        catalog = {name: each for name, each in sorted((catalog | specs).items()) if each}
        expected = [[n for n, each in catalog.items() if s.matches(n, labels_of(each))] for s in selectors]
        assert [selected(index, selector) for selector in selectors] == expected

    with transaction.atomic():
        region = Region.objects.get()
        put(region, *catalog.values())
        assert [
            [j.name for j in select(region, selector, actor=TESTER)] for selector in selectors
        ] == expected
        transaction.set_rollback(True)


@pytest.mark.slow
def test_sql_and_the_index_give_gazettes_answers(db):
    journal_of = lambda row: (row["name"], row["labels"] or [])  # noqa: E731
    region = Region.objects.get()
    for (name, labels), group in groupby(sorted(rows("matches"), key=journal_of), journal_of):
        journal = spec(name, map(tuple, labels))
        put(region, journal)
        for row in group:
            selector = parse_selector(row["selector"])
            assert bool(selected(Index.of([entry(journal)]), selector)) == row["matches"], row
            assert select(region, selector, actor=TESTER).filter(name=name).exists() == row["matches"], row


def test_sparse_and_dense_matches_come_in_name_order():
    specs = [spec(f"shop/{n:04}", rare=str(n % 100), common=str(n % 3)) for n in range(2500)]
    index = Index.of(map(entry, specs))

    assert selected(index, parse_selector("rare=7")) == [each.name for each in specs[7::100]]
    assert selected(index, parse_selector("common=1")) == [each.name for each in specs[1::3]]


def test_a_write_leaves_the_old_index_alone_and_shares_its_other_pages():
    old = Index.of(entry(spec(f"shop/{n:04}", env="dev")) for n in range(2500))
    assert not selected(old, parse_selector("env=prod"))

    new = old.updated({"shop/0001": entry(spec("shop/0001", env="prod"))})

    assert selected(new, parse_selector("env=prod")) == ["shop/0001"]
    assert not selected(old, parse_selector("env=prod"))
    assert new.pages[1:] == old.pages[1:]


def test_the_largest_selector_runs_in_sql(region):
    put(region, spec("shop/a", k0="p7x"), spec("shop/b", k0="other"))
    prefixes, values = (
        ",".join(f"{letter}{n}" for n in range(count)) for letter, count in [("p", 500), ("v", 9400)]
    )
    selector = parse_selector(
        f"k0:prefix in ({prefixes}), k1 notin ({values})," + ",".join(f"!k{n}" for n in range(2, 100))
    )

    assert [journal.name for journal in select(region, selector, actor=TESTER)] == ["shop/a"]
