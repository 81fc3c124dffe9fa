"""From the journal list's parameters to a Search, and back."""

import re
from dataclasses import replace
from typing import Any

from journals.admin.navigation import encode_query
from journals.admin.pages import Page
from journals.catalog.browsing import Search
from journals.models import JournalState
from journals.spec.conditions import BY_NAME, FIELDS, NO_CONDITIONS, parse_conditions, parse_sort
from journals.spec.errors import SpecError, show
from journals.spec.names import JOURNAL_NAME
from journals.spec.selectors import EVERYTHING, Selector, Term, parse_selector

_COULD_BE_A_NAME = re.compile(f"{JOURNAL_NAME.character}+")


def read_search(page: Page) -> Search:
    """`q` is what was typed: a selector or part of a name. Links say which, with `selector` and `name`."""
    text, name_part, state = page.query("q"), page.query("name"), page.query("state")
    if state and state not in JournalState.values:
        raise SpecError(
            f"{show(state)} is not allowed; expected {', '.join(JournalState.values)}", field="state"
        )
    if _is_part_of_a_name(page, text):
        text, name_part = "", text
    selector = parse_selector(text or page.query("selector"))
    where, sort = parse_conditions(page.query("where")), parse_sort(page.query("sort"))
    return Search(page.region, page.actor, selector, name_part, state, page.query("prefix"), where, sort)


def _is_part_of_a_name(page: Page, text: str) -> bool:
    """`tenant` and `pivot=00` could be either. Such text is a selector if it starts with a label in use."""
    label, equals, _ = text.partition("=")
    if not _COULD_BE_A_NAME.fullmatch(text) or (equals and label in ("name", "prefix", *FIELDS)):
        return False
    return not Search(page.region, page.actor).has_label(label)


def query_of(search: Search, **changes: Any) -> str:
    """The query string, from its `?`, that reads back as the search with these changes."""
    return "?" + encode_query(**parameters_of(replace(search, **changes)))


def parameters_of(search: Search) -> dict[str, str]:
    return {
        "region": search.region.name,
        "selector": search.selector.text,
        "name": search.name_part,
        "state": search.state,
        "prefix": search.prefix,
        "where": search.where.text,
        "sort": "" if search.sort == BY_NAME else str(search.sort),
    }


def filters_of(search: Search) -> list[tuple[str, str, str]]:
    """Each with the query string of the search without it."""
    filters = [
        ("Selector", search.selector.text, query_of(search, selector=EVERYTHING)),
        ("Name contains", search.name_part, query_of(search, name_part="")),
        ("Under", search.prefix, query_of(search, prefix="")),
        ("Where", search.where.text, query_of(search, where=NO_CONDITIONS)),
    ]
    return [found for found in filters if found[1]]


def as_selector(search: Search) -> Selector | None:
    """The selector that matches just these journals, if there is one."""
    selector = search.selector
    if search.name_part or search.state or search.where:
        return None
    if not search.prefix:
        return selector
    # A selector would read a second prefix as an alternative to the first.
    if any(term.name in ("name", "prefix") for term in selector.include) or not _COULD_BE_A_NAME.fullmatch(
        search.prefix
    ):
        return None
    return Selector(tuple(sorted([*selector.include, Term("name", search.prefix, True)])), selector.exclude)


def without_label(selector: Selector, name: str) -> Selector:
    return Selector(tuple(term for term in selector.include if term.name != name), selector.exclude)


def with_label(selector: Selector, name: str, value: str) -> Selector:
    """Other values of the label are dropped, since a selector would read them as alternatives."""
    others = without_label(selector, name).include
    return Selector(tuple(sorted([*others, Term(name, value, False)])), selector.exclude)
