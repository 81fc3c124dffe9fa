"""From the journal list's parameters to a Search, and back."""

import re
from dataclasses import replace
from typing import Any

from journals.admin.navigation import encode_query
from journals.admin.pages import Page
from journals.catalog.browsing import Search
from journals.models import JournalState
from journals.spec.errors import SpecError, show
from journals.spec.names import JOURNAL_NAME
from journals.spec.selectors import Selector, Term, parse_selector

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
    return Search(page.region, page.actor, selector, name_part, state, page.query("prefix"))


def _is_part_of_a_name(page: Page, text: str) -> bool:
    """`tenant` and `pivot=00` could be either. Such text is a selector if it starts with a label in use."""
    label, equals, _ = text.partition("=")
    if not _COULD_BE_A_NAME.fullmatch(text) or (equals and label in ("name", "prefix")):
        return False
    return not Search(page.region, page.actor).has_label(label)


def query_of(search: Search, **changes: Any) -> str:
    """The query string, from its `?`, that reads back as the search with these changes."""
    search = replace(search, **changes)
    return "?" + encode_query(
        region=search.region,
        selector=search.selector.text,
        name=search.name_part,
        state=search.state,
        prefix=search.prefix,
    )


def with_label(selector: Selector, name: str, value: str) -> Selector:
    """Other values of the label are dropped, since a selector would read them as alternatives."""
    others = (term for term in selector.include if term.name != name)
    return Selector(tuple(sorted([*others, Term(name, value, False)])), selector.exclude)
