"""Pages that start from a row's key instead of an offset, so that the last costs what the first does."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from journals.admin.pages import Page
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
    later, earlier = ("lt", "gt") if ordering[0].startswith("-") else ("gt", "lt")
    after, before = page.request.GET.getlist("after"), page.request.GET.getlist("before")

    def link(direction: str, row: object) -> str:
        query = page.request.GET.copy()
        query.setlist("after", [])
        query.setlist("before", [])
        query.setlist(direction, [str(getattr(row, field)) for field in fields if row])
        return f"?{query.urlencode(safe='/')}"

    if before:
        found = list(_beyond(rows, fields, earlier, before).reverse()[: PAGE_SIZE + 1])
        # With less than a page and a row to go back over, the first page is shown whole.
        if len(found) > PAGE_SIZE:
            found = found[PAGE_SIZE - 1 :: -1]
            return Window(found, link("before", found[0]), link("after", found[-1]))
    found = list((_beyond(rows, fields, later, after) if after else rows)[: PAGE_SIZE + 1])
    return Window(
        found[:PAGE_SIZE],
        link("before", found[0] if found else None) if after else "",
        link("after", found[PAGE_SIZE - 1]) if len(found) > PAGE_SIZE else "",
    )


def _beyond(rows: QuerySet[Any], fields: list[str], way: str, key: list[str]) -> QuerySet[Any]:
    try:
        *leading, (last, value) = zip(fields, key, strict=True)
        condition = Q((f"{last}__{way}", value))
        for field, value in reversed(leading):
            condition = Q((f"{field}__{way}e", value)) & (Q((f"{field}__{way}", value)) | condition)
        return rows.filter(condition)
    except (ValueError, ValidationError):
        raise SpecError("the address does not name a page of this list; start from its first") from None
