"""Keeps the database's schema in step with the code."""

import fcntl

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor


def unapplied_migrations() -> list[str]:
    executor = MigrationExecutor(connection)
    return [str(migration) for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def migrate_local_database() -> None:
    """Migrate the SQLite file. The lock lets several commands start on an empty folder at once."""
    with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if unapplied_migrations():
            call_command("migrate", verbosity=0, skip_checks=True)
