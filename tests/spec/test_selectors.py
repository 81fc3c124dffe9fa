import random

import pytest

from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import LabelSelector
from journals.spec.selectors import EVERYTHING, Clause, Selector, SelectorError, parse_selector
from tests.spec.answers import rows

ROWS = rows("selectors")


def wire(include=(), exclude=()):
    def label_set(terms):
        return {"labels": [{"name": name, "value": value, "prefix": prefix} for name, value, prefix in terms]}

    return LabelSelector(include=label_set(include), exclude=label_set(exclude))


def test_what_gazette_accepts_has_the_same_terms_and_canonical_text():
    for row in (row for row in ROWS if row["list_valid"]):
        selector = parse_selector(row["text"])
        assert selector.to_proto() == wire(row["include"], row["exclude"]), row
        assert str(selector) == row["canonical"]
        assert Selector.from_proto(selector.to_proto()) == selector == parse_selector(selector.text)


def test_what_gazette_refuses_is_refused_unless_only_spacing_or_case_is_at_fault():
    accepted = 0
    for row in (row for row in ROWS if not row["list_valid"]):
        try:
            selector = parse_selector(row["text"])
        except SelectorError:
            continue
        tidy = " ".join(row["text"].split()).replace(" IN ", " in ")
        assert not row["valid"] and tidy != row["text"] and parse_selector(tidy) == selector, row
        accepted += 1
    assert accepted == 43


def test_lists_own_checks_apply_on_the_wire_too():
    for row in (row for row in ROWS if row["valid"] and not row["list_valid"]):
        with pytest.raises(SpecError, match="must end in /"):
            Selector.from_proto(wire(row["include"], row["exclude"]))


def test_journals_match_as_in_gazette():
    for row in rows("matches"):
        labels = tuple(map(tuple, row["labels"]))
        assert parse_selector(row["selector"]).matches(row["name"], labels) == row["matches"], row


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        (" \t", ""),
        ("env  NOT  IN ( b ,\ta )\r\n", "env notin (a,b)"),
        ("env\xa0=  a,\n!  tier, ", "env=a,!tier"),
    ],
)
def test_spacing_and_case_do_not_matter(typed, canonical):
    assert str(parse_selector(typed)) == canonical


def test_prefix_joins_the_name_clause():
    assert parse_selector("prefix=a/, name=b/c, name:prefix=d, !env").clauses == (
        Clause("name", False, False, frozenset({"b/c"}), ("a/", "d")),
        Clause("env", True, True, frozenset(), ()),
    )


@pytest.mark.parametrize(
    "text", ["", " ", "tenant=", "name:prefix=", "env=a,tenant in ( )", "tenant!=", "tenant"]
)
def test_what_an_unset_variable_leaves_is_a_wildcard(text):
    assert parse_selector(text).is_wildcard


@pytest.mark.parametrize("text", ["tenant=a", "tenant in (a,)", "prefix=/"])
def test_a_selector_with_every_value_given_is_no_wildcard(text):
    selector = parse_selector(text)
    assert not selector.is_wildcard
    assert not selector.matches("shop/orders", (("tenant", "b"),))


def test_stored_text_keeps_a_value_that_starts_with_an_equals_sign():
    selector = parse_selector("env in (=)")
    assert parse_selector(selector.text) == selector
    assert parse_selector(str(selector)).is_wildcard


def test_equal_selectors_are_one_key():
    assert (
        len({parse_selector("bb=1,aa"), parse_selector("aa, bb in (1)"), parse_selector(""), EVERYTHING}) == 2
    )


@pytest.mark.parametrize(
    ("text", "position", "problem"),
    [
        ("env=prod tier=hot", 9, "found 'tier=hot'; expected a comma"),
        ("env in (a,b", 11, "found the end; expected a comma or )"),
        ("env in ()", 8, "at least one value"),
        ("env=a,,", 6, "a label name"),
        ("env=a, prefix=shop", 7, "'shop' must end in /"),
        ("env in (a, )", 8, "both 'a' and an empty value"),
    ],
)
def test_an_error_says_where_and_what_was_expected(text, position, problem):
    with pytest.raises(SelectorError) as caught:
        parse_selector(text)
    assert problem in str(caught.value)
    assert caught.value.position == position


def test_unsorted_wire_labels_are_refused():
    with pytest.raises(SpecError, match=r"selector.exclude.labels\[1\]: aa='x' is out of order"):
        Selector.from_proto(wire(exclude=[("bb", "x", False), ("aa", "x", False)]))


@pytest.mark.parametrize(("term", "limit"), [("env=v{}", 10_000), ("k{}", 100), ("prefix={}/", 500)])
def test_a_selector_may_reach_each_limit_but_not_pass_it(term, limit):
    terms = [term.format(number) for number in range(limit + 1)]
    assert len(parse_selector(",".join(terms[1:])).include) == limit
    with pytest.raises(SelectorError, match=f"at most {limit:,}"):
        parse_selector(",".join(terms))


def test_any_text_gives_a_selector_that_reads_back_or_a_clear_error():
    chance = random.Random(1)
    pieces = [*"==!,, ()aé\0\ud800", "env", "prefix", ":prefix", " in (", " notin (", "b/"]
    for _ in range(5000):
        text = "env" + "".join(chance.choices(pieces, k=chance.randrange(7)))
        try:
            selector = parse_selector(text)
        except SelectorError as error:
            assert 0 <= error.position <= len(text) and str(error).isprintable()
        else:
            assert parse_selector(selector.text) == selector
