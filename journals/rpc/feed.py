"""What a sidecar reads from the database: a region's head, its journals and its changes. All of it blocks."""

import gc
from bisect import bisect_left
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby, starmap
from operator import itemgetter
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import QuerySet

from journals.models import Change, Journal, JournalState, Region
from journals.rpc.entries import IndexEntry, make_entry
from journals.rpc.index import Index

# What a watcher that has fallen behind holds at once. The change that passes the size is still read.
CHANGES_PER_READ = 1000
BYTES_PER_READ = 1024 * 1024

_END_OF_REVISION = 2**63 - 1
_UNLISTED = ("", JournalState.PENDING.value)

# These run on every call and every commit, where the ORM would take longer than the database.
_HEADS = f"SELECT id, revision, history_floor, route_revision FROM {Region._meta.db_table}"
_NEXT_CHANGES = f"""
    FROM {Change._meta.db_table}
    WHERE region_id = %(region)s AND (revision, id) > (%(revision)s, %(id)s) AND revision <= %(through)s
      AND (SELECT history_floor FROM {Region._meta.db_table} WHERE id = %(region)s) <= %(whole)s
    ORDER BY revision, id LIMIT %(limit)s
"""
_SIZES = f"""
    SELECT revision, COALESCE(LENGTH(encoded_before), 0) + COALESCE(LENGTH(encoded_after), 0) {_NEXT_CHANGES}
"""
_CHANGES = f"""
    SELECT revision, id, journal, create_revision, state_before, encoded_before, state_after, encoded_after
    {_NEXT_CHANGES}
"""


class Head(NamedTuple):
    region_id: int
    revision: int
    history_floor: int
    route_revision: int


class Position(NamedTuple):
    """A place in a region's history: after a whole revision, or after one change of a large one."""

    revision: int
    change_id: int = _END_OF_REVISION

    @property
    def ends_revision(self) -> bool:
        return self.change_id == _END_OF_REVISION


@dataclass(eq=False)
class Delta:
    """The changes between two positions, all of one revision. Pending journals count as absent."""

    start: Position
    end: Position
    changes: dict[str, IndexEntry | None]
    previous_specs: dict[str, bytes]

    @cached_property
    def before(self) -> Index:
        return Index.of(
            make_entry(name, spec, 0, 0, b"") for name, spec in sorted(self.previous_specs.items())
        )

    @cached_property
    def after(self) -> Index:
        return Index.of(sorted(filter(None, self.changes.values())))


def read_heads() -> list[Head]:
    return list(starmap(Head, _query(_HEADS, [])))


def read_head(region_id: int) -> Head | None:
    return next(starmap(Head, _query(_HEADS + " WHERE id = %s", [region_id])), None)


def read_index(region_id: int) -> Index:
    """The region's listed journals, as of one moment that is not known exactly."""
    rows = (
        Journal.objects.filter(region_id=region_id)
        .exclude(state=JournalState.PENDING)
        .order_by("name")
        .values_list("name", "encoded_spec", "mod_revision", "create_revision", "encoded_route")
    )
    # Outside a transaction, PostgreSQL copies a cursor's whole result before the first row.
    with transaction.atomic() if connection.vendor == "postgresql" else nullcontext():
        index = Index.of(starmap(make_entry, rows.iterator(chunk_size=5000)))
    for page in index.pages:
        page.masks  # noqa: B018 - built now, so that no request waits for it
    # The collector would otherwise stop every call while it walks these again and again.
    gc.freeze()
    return index


def read_deltas(head: Head, start: Position) -> list[Delta] | None:
    """The next changes from `start` towards the head, or None if the history does not lead there."""
    bounds = {
        "region": head.region_id,
        "revision": start.revision,
        "id": start.change_id,
        "whole": start.revision if start.ends_revision else start.revision - 1,
        "through": head.revision,
    }
    if not (sizes := _query(_SIZES, bounds | {"limit": CHANGES_PER_READ + 1})):
        return None
    totals = list(accumulate(size for _, size in sizes))
    count = min(bisect_left(totals, BYTES_PER_READ) + 1, CHANGES_PER_READ)
    rows = _query(_CHANGES, bounds | {"limit": count})
    unfinished_revision = sizes[count][0] if count < len(sizes) else None
    names = [row[2] for row in rows]
    routes = _routes(Journal.objects.named(head.region_id, names)) if head.route_revision else {}
    deltas = []
    for revision, group in groupby(rows, itemgetter(0)):
        if revision > start.revision + 1:  # revisions leap after a backup is restored
            break
        delta = Delta(start, Position(revision), {}, {})
        for _, change_id, name, created, state_before, before, state_after, after in group:
            listed = state_after not in _UNLISTED
            delta.changes[name] = (
                make_entry(name, after, revision, created, routes.get(name, b"")) if listed else None
            )
            if state_before not in _UNLISTED:
                delta.previous_specs[name] = before
            if revision == unfinished_revision:
                delta.end = Position(revision, change_id)
        deltas.append(delta)
        start = delta.end
    return deltas or None


def read_moved_routes(head: Head, since: int) -> dict[str, bytes]:
    return _routes(Journal.objects.filter(region_id=head.region_id, route_revision__gt=since))


def _routes(journals: QuerySet[Journal]) -> dict[str, bytes]:
    return dict(journals.values_list("name", "encoded_route"))


def _query(sql: str, parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())
