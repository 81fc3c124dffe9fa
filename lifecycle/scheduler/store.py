"""The statements that the ORM cannot write, or not quickly enough, for PostgreSQL and SQLite."""

import json
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db import connection

from lifecycle.fields import any_of, list_parameter
from lifecycle.models import UNPAUSED, State, Transition
from lifecycle.scheduler.lanes import Lane

ROWS_PER_STATEMENT = 5000

# A worker holds this advisory lock from the moment a reserved transition starts until it commits. A row lock
# could not tell a running handler from a caller's uncommitted `after`. The offset keeps clear of other apps.
_STARTED_LOCK = f"{0x6C63 << 48} + id"

_UPSERT = """
    INSERT INTO lifecycle_transition (
        scheduler, traceparent, state, attempts, error,
        key, handler, arguments, region, "group", due_at, run_at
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

_sqlite_turn = threading.RLock()


class Row(NamedTuple):
    key: str
    handler: str
    arguments: str
    region: str
    group: str
    due_at: datetime


class Waiting(NamedTuple):
    id: int
    handler: str
    region: str
    group: str
    attempts: int
    run_at: datetime


def on_postgres() -> bool:
    return connection.vendor == "postgresql"


def writers_turn() -> AbstractContextManager[object]:
    """SQLite has no queue for its one writer, so threads that raced would outstay their reservations."""
    return nullcontext() if on_postgres() or connection.in_atomic_block else _sqlite_turn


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
    unstarted = f"""FROM lifecycle_transition WHERE scheduler = %s AND key {any_of("::text[]")}
        AND CASE state WHEN 'running' THEN false WHEN 'reserved' THEN {lock} ELSE true END"""
    parameters = [scheduler, list_parameter(keys)]
    # On SQLite a running handler holds the only write lock, which a read need not wait for.
    if not on_postgres() and not _rows(f"SELECT 1 {unstarted} LIMIT 1", parameters):
        return []
    return [key for (key,) in _rows(f"DELETE {unstarted} RETURNING key", parameters)]


def select_waiting(
    scheduler: str,
    handlers: Sequence[str],
    now: datetime,
    conditions: Mapping[str, object],
    *,
    limit: int,
    lock: bool = False,
    avoid: Sequence[Lane] = (),
) -> list[Waiting]:
    """Unpaused pending rows in order. A condition is a column and an operator, such as "id <="."""
    adapt = connection.ops.adapt_datetimefield_value
    values = [adapt(value) if isinstance(value, datetime) else value for value in (now, *conditions.values())]
    values += [value for lane in avoid for _, value in lane]
    avoided = [" AND ".join(f'"{column}" = %s' for column, _ in lane) for lane in avoid]
    locking = "FOR UPDATE SKIP LOCKED" if lock and on_postgres() else ""
    rows = _rows(
        f"""SELECT id, handler, region, "group", attempts, run_at FROM lifecycle_transition
            WHERE state = 'pending' AND scheduler = %s AND handler {any_of("::text[]")} AND {UNPAUSED}
            {"".join(f" AND {condition} %s" for condition in conditions)}
            {"".join(f" AND NOT ({lane})" for lane in avoided)}
            ORDER BY run_at, id LIMIT {limit:d} {locking}""",
        [scheduler, list_parameter(handlers), *values],
    )
    return [
        Waiting._make([*fields, run_at if run_at.tzinfo else run_at.replace(tzinfo=UTC)])
        for *fields, run_at in rows
    ]


def mark_taken(rows: Sequence[Waiting], state: State, until: datetime) -> list[Transition]:
    taken = Transition.objects.raw(
        f"""UPDATE lifecycle_transition SET state = %s, run_at = %s, attempts = attempts + 1
            WHERE id {any_of("::bigint[]")} RETURNING *""",
        [
            state.value,
            connection.ops.adapt_datetimefield_value(until),
            list_parameter([row.id for row in rows]),
        ],
        using=connection.alias,
    )
    by_id = {each.id: each for each in taken}
    for row in rows:
        by_id[row.id].run_at = row.run_at
    return [by_id[row.id] for row in rows]


def start_reserved(transition: Transition) -> bool:
    """Set a savepoint and delete the row. False if it was cancelled, replaced or given to another worker."""
    lock = f"pg_try_advisory_xact_lock({_STARTED_LOCK})" if on_postgres() else "true"
    savepoint = "SAVEPOINT lifecycle_transition"
    delete = f"""DELETE FROM lifecycle_transition WHERE id = {transition.id:d}
        AND CASE WHEN state = 'reserved' AND attempts = {transition.attempts:d} THEN {lock} END"""
    with connection.cursor() as cursor:
        if on_postgres():  # one round trip where `atomic` makes three, which would halve the rate
            cursor.execute(f"{savepoint}; {delete}")
            cursor.nextset()
        else:
            cursor.execute(savepoint)
            cursor.execute(delete)
        return bool(cursor.rowcount)


def undo_start() -> None:
    """Roll back to the latest `start_reserved`."""
    connection.set_rollback(False)
    with connection.cursor() as cursor:
        cursor.execute("ROLLBACK TO SAVEPOINT lifecycle_transition")


def delete_running(transitions: Sequence[Transition]) -> set[int]:
    """The ids of those that were still this worker's. Transitions taken together have equal attempts."""
    deleted = _rows(
        f"""DELETE FROM lifecycle_transition WHERE id {any_of("::bigint[]")}
            AND CASE WHEN state = 'running' THEN attempts = %s END RETURNING id""",
        [list_parameter([each.id for each in transitions]), transitions[0].attempts],
    )
    return {id for (id,) in deleted}


def commit_without_waiting_for_disk() -> None:
    if on_postgres():
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL synchronous_commit = off")


def limit_lock_waits() -> None:
    """Well under PostgreSQL's deadlock_timeout, so that the worker gives way rather than a request."""
    if on_postgres():
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = '250ms'")


def is_lock_conflict(error: BaseException) -> bool:
    lock_not_available, deadlock_detected = "55P03", "40P01"
    return getattr(error.__cause__, "sqlstate", None) in (lock_not_available, deadlock_detected)


def _rows(sql: str, parameters: list[Any]) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()
