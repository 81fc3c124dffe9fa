"""System checks of the settings that the Scheduler relies on."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error
from django.db import connection

OLDEST_SQLITE = (3, 35)  # the first with RETURNING


def sqlite_fault() -> str | None:
    if sqlite3.sqlite_version_info >= OLDEST_SQLITE:
        return None
    oldest = ".".join(map(str, OLDEST_SQLITE))
    return f"SQLite {oldest} or later is needed, and this Python has {sqlite3.sqlite_version}"


def check_settings(**_: Any) -> list[CheckMessage]:
    return list(_faults())


def _faults() -> Iterator[CheckMessage]:
    if not settings.USE_TZ:
        yield Error("The Scheduler needs times with a zone.", hint="Set USE_TZ = True.", id="lifecycle.E001")
    if connection.vendor == "sqlite":
        if fault := sqlite_fault():
            yield Error(f"{fault}.", hint="Use a newer Python, or PostgreSQL.", id="lifecycle.E002")
        mode = connection.settings_dict["OPTIONS"].get("transaction_mode") or ""
        if mode.upper() not in ("IMMEDIATE", "EXCLUSIVE"):
            yield Error(
                "On SQLite, two writers would fail instead of taking turns.",
                hint='Put "transaction_mode": "IMMEDIATE" in the default database\'s OPTIONS.',
                id="lifecycle.E003",
            )
    elif connection.vendor != "postgresql":
        yield Error(
            f"The Scheduler does not work on {connection.display_name}.",
            hint="Make the default database PostgreSQL or SQLite.",
            id="lifecycle.E004",
        )
