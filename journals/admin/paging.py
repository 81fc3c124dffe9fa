"""Pages that start from a row's key instead of an offset, so that the last costs what the first does."""

from collections.abc import Sequence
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


def paginate(page: Page, rows: QuerySet[Any], *ordering: str) -> Window:
    """The fields of `ordering` all run the same way, and together identify a row."""
    rows = rows.order_by(*ordering)
    fields = [field.removeprefix("-") for field in ordering]
    backwards = fields if ordering[0].startswith("-") else [f"-{field}" for field in fields]
    after, before = page.request.GET.getlist("after"), page.request.GET.getlist("before")

    def link(direction: str, row: object) -> str:
        query = page.request.GET.copy()
        query.setlist("after", [])
        query.setlist("before", [])
        query.setlist(direction, [str(getattr(row, field)) for field in fields if row])
        return f"?{query.urlencode(safe='/')}"

    if before:
        found = list(_beyond(rows, backwards, before)[: PAGE_SIZE + 1])
        # With less than a page and a row to go back over, the first page is shown whole.
        if len(found) > PAGE_SIZE:
            found = found[PAGE_SIZE - 1 :: -1]
            return Window(found, link("before", found[0]), link("after", found[-1]))
    found = list((_beyond(rows, ordering, after) if after else rows)[: PAGE_SIZE + 1])
    return Window(
        found[:PAGE_SIZE],
        link("before", found[0] if found else None) if after else "",
        link("after", found[PAGE_SIZE - 1]) if len(found) > PAGE_SIZE else "",
    )


def _beyond(rows: QuerySet[Any], order: Sequence[str], key: list[str]) -> QuerySet[Any]:
    try:
        return beyond(rows, order, key)
    except (ValueError, ValidationError):
        raise SpecError("the address does not name a page of this list; start from its first") from None
