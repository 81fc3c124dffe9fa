"""What every connection to PostgreSQL is set to, directly or behind a pooler."""

import logging
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import DatabaseError, OperationalError, connection

log = logging.getLogger(__name__)

APPLICATION_NAME = "almanac"

_READ_ONLY_TRANSACTION, _NOT_SUPPORTED = "25006", "0A000"

_ROLE_SETTINGS = """
    SELECT unnest(setconfig) FROM pg_db_role_setting
    WHERE setrole = (SELECT oid FROM pg_roles WHERE rolname = current_user)
      AND setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
# PostgreSQL's own timeouts miss a client that freezes in the middle of a COPY or of reading an answer.
_END_FROZEN = """
    SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = %s AND datname = current_database() AND usename = current_user
      AND (state LIKE 'idle in%%' OR backend_xid IS NOT NULL) AND wait_event_type = 'Client'
      AND state_change < now() - make_interval(secs => %s)
"""


def prepare(connection: Any, **_: Any) -> None:
    if connection.vendor != "postgresql":
        return
    if _explain_read_only not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _explain_read_only)
    # Regions and labels differ so much in size that PostgreSQL's estimates can be a thousand times off.
    # Expecting few rows, it would compare each journal with a materialized list of every matching label.
    # Expecting many, it would spend longer compiling a query than running it.
    wanted = {"enable_material": "off", "jit": "off", "lock_timeout": f"{settings.ALMANAC_LOCK_SECONDS:g}s"}
    idle = {"idle_in_transaction_session_timeout": f"{settings.ALMANAC_IDLE_TRANSACTION_SECONDS:g}s"}
    postgres = connection.connection
    statements = "".join(f"; SET {name} = '{value}'" for name, value in (wanted | idle).items())
    # A pooler makes up the process id that it gives its clients.
    if postgres.execute(f"SELECT pg_backend_pid(){statements}").fetchone()[0] != postgres.info.backend_pid:
        connection.settings_dict["DISABLE_SERVER_SIDE_CURSORS"] = True
        _set_for_role(postgres, wanted)


def _set_for_role(postgres: Any, wanted: dict[str, str]) -> None:
    """Behind a pooler, each transaction may get a session that no SET of ours has reached."""
    from psycopg import Error, sql

    try:
        present = {row[0] for row in postgres.execute(_ROLE_SETTINGS)}
        for name, value in wanted.items():
            if f"{name}={value}" not in present:
                database = sql.Identifier(postgres.execute("SELECT current_database()").fetchone()[0])
                alter = sql.SQL("ALTER ROLE CURRENT_USER IN DATABASE {} SET {} = {}")
                postgres.execute(alter.format(database, sql.Identifier(name), value))
    except Error as error:  # such as another process doing the same; the next connection tries again
        log.warning("database.role_not_set", extra={"error": str(error)})


def _explain_read_only(execute: Callable[..., Any], sql: str, values: Any, many: bool, context: Any) -> Any:
    """A standby is an outage like any other, and the next connection may reach the new primary."""
    try:
        return execute(sql, values, many, context)
    except DatabaseError as error:
        code, used = getattr(error.__cause__, "sqlstate", None), context["connection"]
        if code == _READ_ONLY_TRANSACTION or (
            code == _NOT_SUPPORTED and used.connection.info.parameter_status("in_hot_standby") == "on"
        ):
            used.close_at = 0
            raise OperationalError("the database is read-only") from error
        raise


def end_frozen_transactions() -> None:
    """End the transactions of Almanac's processes that have stopped in the middle of one."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                _END_FROZEN, [APPLICATION_NAME, getattr(settings, "ALMANAC_IDLE_TRANSACTION_SECONDS", 60)]
            )
            for pid, _ in cursor.fetchall():
                log.warning("database.frozen_transaction_ended", extra={"backend": pid})
