"""Checks that the database is there, and that its schema is in step with the code."""

import fcntl
import sys

from django.conf import settings
from django.core.management import call_command
from django.db import Error, ProgrammingError, connection
from django.db.migrations.executor import MigrationExecutor


def unapplied_migrations() -> list[str]:
    executor = MigrationExecutor(connection)
    return [str(migration) for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def migrate_local_database() -> None:
    """Migrate the SQLite file. The lock lets several commands start on an empty folder at once."""
    with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if unapplied_migrations():
            announce_new_database()
            call_command("migrate", verbosity=0, skip_checks=True)


def announce_new_database() -> None:
    """Or a wrong ALMANAC_DATA_DIR, or a lost DATABASE_URL, would look like an empty catalog."""
    if not connection.introspection.table_names():
        print(f"almanac: making a new database in {settings.DATA_DIR}", file=sys.stderr)


def schema_fault() -> str | None:
    if missing := unapplied_migrations():
        return f"the database lacks {len(missing)} of its migrations; run `almanac migrate`"
    return None


def explain(error: Error) -> str:
    """One line on why a command could not use the database."""
    if isinstance(error, ProgrammingError) and (fault := schema_fault()):
        return fault
    reason = str(error).strip().partition("\n")[0]
    where = settings.DATABASES["default"]["NAME"] if settings.STANDALONE else "at DATABASE_URL"
    return f"cannot use the database {where}: {reason}"
