"""Pages that start from a row's key instead of an offset, so that the last costs what the first does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from journals.admin.pages import Page
from journals.catalog.browsing import beyond
from journals.spec.errors import SpecError

PAGE_SIZE = 50


@dataclass
class Window:
    rows: list[Any]
    previous: str
    next: str


# The rows that follow a key, each with its own. It takes the key, a limit and the direction.
Fetch = Callable[[Sequence[str], int, bool], list[tuple[list[str], Any]]]


def paginate(page: Page, rows: QuerySet[Any], *ordering: str) -> Window:
    """The fields of `ordering` all run the same way, and together identify a row."""
    fields = [field.removeprefix("-") for field in ordering]
    reverse = fields if ordering[0].startswith("-") else [f"-{field}" for field in fields]

    def fetch(key: Sequence[str], limit: int, backwards: bool) -> list[tuple[list[str], Any]]:
        order = reverse if backwards else ordering
        found = beyond(rows, order, key) if key else rows.order_by(*order)
        return [([str(getattr(row, field)) for field in fields], row) for row in found[:limit]]

    return window_of(page, fetch)


def window_of(page: Page, fetch: Fetch) -> Window:
    after, before = page.request.GET.getlist("after"), page.request.GET.getlist("before")

    def link(direction: str, key: list[str]) -> str:
        query = page.request.GET.copy()
        query.setlist("after", [])
        query.setlist("before", [])
        query.setlist(direction, key)
        return f"?{query.urlencode(safe='/')}"

    try:
        # With less than a page and a row to go back over, the first page is shown whole.
        if before and len(found := fetch(before, PAGE_SIZE + 1, True)) > PAGE_SIZE:
            found = found[PAGE_SIZE - 1 :: -1]
            return Window([row for _, row in found], link("before", found[0][0]), link("after", found[-1][0]))
        found = fetch(after, PAGE_SIZE + 1, False)
    except (ValueError, ValidationError):
        raise SpecError("the address does not name a page of this list; start from its first") from None
    return Window(
        [row for _, row in found[:PAGE_SIZE]],
        link("before", found[0][0] if found else []) if after else "",
        link("after", found[PAGE_SIZE - 1][0]) if len(found) > PAGE_SIZE else "",
    )
