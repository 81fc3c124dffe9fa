"""The statements that the ORM cannot write, for PostgreSQL and SQLite."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection

from lifecycle.models import State, Transition

ROWS_PER_STATEMENT = 5000

# A worker holds this advisory lock from the moment a reserved transition starts until it commits. A row lock
# could not tell a running handler from a caller's uncommitted `after`. The offset keeps clear of other apps.
_STARTED_LOCK = f"{0x6C63 << 48} + id"

_UPSERT = """
    INSERT INTO lifecycle_transition (
        scheduler, traceparent, state, attempts, error, key, handler, arguments, region, "group", due_at, run_at
    ) {rows}
    ON CONFLICT (key, scheduler) DO UPDATE SET
        id = excluded.id, traceparent = excluded.traceparent, state = 'pending', attempts = 0, error = '',
        handler = excluded.handler, arguments = excluded.arguments, region = excluded.region,
        "group" = excluded."group", due_at = excluded.due_at, run_at = excluded.run_at
"""
_UPSERT_ONE = _UPSERT.format(rows="VALUES (%s, %s, 'pending', 0, '', %s, %s, %s, %s, %s, %s, %s)")
_UPSERT_JSON = _UPSERT.format(
    rows="""SELECT %s, %s, 'pending', 0, '', r->>0, r->>1, (r->>2)::jsonb, r->>3, r->>4,
        (r->>5)::timestamptz, (r->>5)::timestamptz FROM jsonb_array_elements(%s::jsonb) AS r"""
)


class Row(NamedTuple):
    key: str
    handler: str
    arguments: str
    region: str
    group: str
    due_at: datetime


def on_postgres() -> bool:
    return connection.vendor == "postgresql"


def upsert(scheduler: str, traceparent: str, rows: Sequence[Row]) -> None:
    with connection.cursor() as cursor:
        if len(rows) > 1 and on_postgres():
            for start in range(0, len(rows), ROWS_PER_STATEMENT):
                chunk = json.dumps(rows[start : start + ROWS_PER_STATEMENT], default=datetime.isoformat)
                cursor.execute(_UPSERT_JSON, [scheduler, traceparent, chunk])
            return
        adapt = connection.ops.adapt_datetimefield_value
        for *fields, due_at in rows:
            cursor.execute(_UPSERT_ONE, [scheduler, traceparent, *fields, *[adapt(due_at)] * 2])


def delete_unstarted(scheduler: str, keys: Sequence[str]) -> list[str]:
    """The keys that were deleted. Only reserved rows need the lock, of which PostgreSQL has few to give."""
    lock = f"pg_try_advisory_xact_lock_shared({_STARTED_LOCK})" if on_postgres() else "true"
    return _column(
        f"""DELETE FROM lifecycle_transition WHERE scheduler = %s AND key {_among("text")}
            AND CASE state WHEN 'running' THEN false WHEN 'reserved' THEN {lock} ELSE true END
            RETURNING key""",
        [scheduler, _list(keys)],
    )


def mark_taken(ids: Sequence[int], state: State, until: datetime) -> list[Transition]:
    taken = Transition.objects.raw(
        f"""UPDATE lifecycle_transition SET state = %s, run_at = %s, attempts = attempts + 1
            WHERE id {_among("bigint")} RETURNING *""",
        [state.value, connection.ops.adapt_datetimefield_value(until), _list(ids)],
        using=connection.alias,
    )
    by_id = {each.id: each for each in taken}
    return [by_id[id] for id in ids]


def delete_reserved(transition: Transition) -> bool:
    """Start a reserved transition. False if it has been cancelled, replaced or given to another worker."""
    lock = f"pg_try_advisory_xact_lock({_STARTED_LOCK})" if on_postgres() else "true"
    with connection.cursor() as cursor:
        cursor.execute(
            f"""DELETE FROM lifecycle_transition WHERE id = {transition.id:d}
                AND CASE WHEN state = 'reserved' AND attempts = {transition.attempts:d} THEN {lock} END"""
        )
        return bool(cursor.rowcount)


def delete_running(transitions: Sequence[Transition]) -> set[int]:
    """The ids of those that were still this worker's. Transitions taken together have equal attempts."""
    return set(
        _column(
            f"""DELETE FROM lifecycle_transition WHERE id {_among("bigint")}
                AND CASE WHEN state = 'running' THEN attempts = %s END RETURNING id""",
            [_list([each.id for each in transitions]), transitions[0].attempts],
        )
    )


def limit_lock_waits() -> None:
    """Well under PostgreSQL's deadlock_timeout, so that the worker gives way rather than a request."""
    if on_postgres():
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = '250ms'")


def is_lock_conflict(error: BaseException) -> bool:
    lock_not_available, deadlock_detected = "55P03", "40P01"
    return getattr(error.__cause__, "sqlstate", None) in (lock_not_available, deadlock_detected)


def _among(sql_type: str) -> str:
    return f"= ANY(%s::{sql_type}[])" if on_postgres() else "IN (SELECT value FROM json_each(%s))"


def _list(values: Sequence[object]) -> object:
    return list(values) if on_postgres() else json.dumps(values)


def _column(sql: str, parameters: list[Any]) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return [value for (value,) in cursor.fetchall()]
