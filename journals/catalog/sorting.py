"""A search's journals in the order of a field, a page at a time. A page starts after a key, not an offset."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from journals.catalog.browsing import Search, beyond
from journals.catalog.conditions import HELD, known_readings, specs_of
from journals.models import Journal
from journals.spec.conditions import USAGE_FIELDS, Sort, is_in_spec, values_of

_ROWS_AT_ONCE = 2_000
# A duration is stored as the time at which it began, so its column runs the other way.
_TIMES = {"age": "created_at", "idle": "idle_since"}


class Place(NamedTuple):
    """A journal's id, and its key: the value and the name, or the name alone if it has no value."""

    id: int
    key: list[str]


def places(
    search: Search, sort: Sort, after: Sequence[str] = (), limit: int | None = None, backwards: bool = False
) -> list[Place]:
    """Journals with no value, unset or unknown, follow all the others in name order.

    A key that is not of this sort raises ValueError or ValidationError.
    """
    if sort.field == "name":
        return _in_sql(search.journals, "id", ["name"], sort.descending != backwards, after, limit)
    is_in_sql = sort.field != "held" and not is_in_spec(sort.field)
    order = (_ByColumn if is_in_sql else _ByScan)(search, sort, backwards)
    parts = [order.unvalued, order.valued] if backwards else [order.valued, order.unvalued]
    if after and (len(after) == 1) != backwards:
        parts.pop(0)
    found: list[Place] = []
    for part in parts:
        if limit is None or len(found) < limit:
            found += part(after, limit and limit - len(found))
        after = ()
    return found


def sorted_rows(
    search: Search,
    columns: Callable[[QuerySet[Journal]], QuerySet[Journal, Any]],
    after: Sequence[str],
    limit: int,
    backwards: bool = False,
) -> list[tuple[list[str], Any]]:
    """A page of rows, each after its key. `columns` picks what a row has, with its `id` and `name`."""
    if (sort := search.sort).field == "name":  # one query will do
        order = ["-" * (sort.descending != backwards) + "name"]
        rows = beyond(search.journals, order, after) if after else search.journals.order_by(*order)
        return [([row.name], row) for row in columns(rows)[:limit]]
    found = places(search, sort, after, limit, backwards)
    keys = dict(found)
    return [(keys[row.id], row) for row in rows_at(found, columns(Journal.objects.all()))]


def rows_at(found: Sequence[Place], rows: QuerySet[Journal, Any]) -> Iterator[Any]:
    """From `rows`, which have an `id`, in the places' order. One that has gone since is left out."""
    for start in range(0, len(found), _ROWS_AT_ONCE):
        ids = [place.id for place in found[start : start + _ROWS_AT_ONCE]]
        by_id = {row.id: row for row in rows.filter(id__any_of=ids).order_by()}
        yield from (by_id[pk] for pk in ids if pk in by_id)


class _ByColumn:
    def __init__(self, search: Search, sort: Sort, backwards: bool) -> None:
        self._journals, self._backwards = search.journals, backwards
        self._column = _TIMES.get(sort.field, sort.field)
        self._descending = (sort.descending != backwards) != (sort.field in _TIMES)
        self._readings = known_readings(search.region) if sort.field in USAGE_FIELDS else None

    def valued(self, after: Sequence[str], limit: int | None) -> list[Place]:
        if self._readings is None:
            return _in_sql(self._journals, "id", [self._column, "name"], self._descending, after, limit)
        readings = self._readings.filter(Exists(self._journals.filter(id=OuterRef("journal_id"))))
        return _in_sql(readings, "journal_id", [self._column, "journal_name"], self._descending, after, limit)

    def unvalued(self, after: Sequence[str], limit: int | None) -> list[Place]:
        if self._readings is None:
            return []
        unknown = self._journals.filter(~Exists(self._readings.filter(journal_id=OuterRef("id"))))
        return _in_sql(unknown, "id", ["name"], self._backwards, after, limit)


class _ByScan:
    """For what has no column to order by. Of several values, the least counts."""

    def __init__(self, search: Search, sort: Sort, backwards: bool) -> None:
        self._backwards, self._descending = backwards, sort.descending != backwards
        self._valued: list[tuple[Any, str, int]] = []
        self._unvalued: list[tuple[str, int]] = []
        for pk, name, values in _values(search.journals, sort.field):
            if values:
                self._valued.append((min(values), name, pk))
            else:
                self._unvalued.append((name, pk))

    def valued(self, after: Sequence[str], limit: int | None) -> list[Place]:
        key = (type(self._valued[0][0])(after[0]), *after[1:]) if after and self._valued else ()
        return _in_memory(self._valued, self._descending, key, limit)

    def unvalued(self, after: Sequence[str], limit: int | None) -> list[Place]:
        return _in_memory(self._unvalued, self._backwards, tuple(after), limit)


def _values(journals: QuerySet[Journal], field: str) -> Iterable[tuple[int, str, Any]]:
    if field == "held":
        held = set(journals.filter(HELD).values_list("id", flat=True))
        return ((pk, name, (int(pk in held),)) for pk, name in journals.values_list("id", "name"))
    return ((pk, name, values_of(field, spec)) for pk, name, spec in specs_of(journals))


def _in_sql(
    rows: QuerySet[Any],
    pk: str,
    columns: list[str],
    descending: bool,
    after: Sequence[str],
    limit: int | None,
) -> list[Place]:
    order = ["-" * descending + column for column in columns]
    rows = beyond(rows, order, after) if after else rows.order_by(*order)
    return [Place(found, list(map(str, key))) for found, *key in rows.values_list(pk, *columns)[:limit]]


def _in_memory(
    rows: Sequence[Any], descending: bool, after: tuple[Any, ...], limit: int | None
) -> list[Place]:
    if after:
        rows = [row for row in rows if (row[:-1] < after if descending else row[:-1] > after)]
    return [Place(pk, list(map(str, key))) for *key, pk in sorted(rows, reverse=descending)[:limit]]
