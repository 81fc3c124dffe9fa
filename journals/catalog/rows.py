"""Inserts without model instances, which cost more than the database does."""

from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import Model


def insert_rows(model: type[Model], columns: str, rows: Sequence[Sequence[Any]]) -> None:
    """`columns` is comma-separated. Values are as the database takes them: see `stored_time`."""
    table = model._meta.db_table
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            placeholders = ", ".join("%s" for _ in columns.split(","))
            cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({placeholders})", rows)


def stored_time(moment: Any) -> Any:
    return connection.ops.adapt_datetimefield_value(moment)
