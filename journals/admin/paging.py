"""Pages that start from a row's key instead of an offset, so that the last costs what the first does."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from journals.admin.pages import Page

PAGE_SIZE = 50


@dataclass
class Window:
    rows: list[Any]
    previous: str = ""
    next: str = ""


def by_name(page: Page, rows: QuerySet[Any], field: str = "name") -> Window:
    return _window(page, rows.order_by(field), field, page.query("after"), page.query("before"), "gt", "lt")


def newest_first(page: Page, rows: QuerySet[Any], size: int = PAGE_SIZE) -> Window:
    after, before = page.number("after"), page.number("before")
    return _window(page, rows.order_by("-id"), "id", after, before, "lt", "gt", size)


def _window(
    page: Page,
    rows: QuerySet[Any],
    field: str,
    after: object,
    before: object,
    later: str,
    earlier: str,
    size: int = PAGE_SIZE,
) -> Window:
    if before:
        found = list(rows.filter(**{f"{field}__{earlier}": before}).reverse()[: size + 1])
        if len(found) > size:
            found = found[size - 1 :: -1]
            return Window(found, _link(page, "before", found[0], field), _link(page, "after", found[-1], field))
    found = list((rows.filter(**{f"{field}__{later}": after}) if after else rows)[: size + 1])
    return Window(
        found[:size],
        _link(page, "before", found[0] if found else None, field) if after else "",
        _link(page, "after", found[size - 1], field) if len(found) > size else "",
    )


def _link(page: Page, direction: str, row: object, field: str) -> str:
    query = page.request.GET.copy()
    for key in ("after", "before"):
        query.pop(key, None)
    if row is not None:
        query[direction] = getattr(row, field)
    return f"?{query.urlencode(safe='/')}"
