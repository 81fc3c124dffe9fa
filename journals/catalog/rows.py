"""Writes of many rows without model instances, which cost more than the database does."""

from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import Model

from journals.models import Journal, Region

_ROWS_AT_ONCE = 5000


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


def update_each(region: Region, column: str, values: dict[str, Any], **shared: int) -> None:
    """Set a column that is no part of history, to a value of its own for each named journal."""
    update = f"UPDATE {Journal._meta.db_table} SET " + "".join(f"{name} = %s, " for name in shared) + column
    everyone = list(values)
    with connection.cursor() as cursor:
        for start in range(0, len(everyone), _ROWS_AT_ONCE):
            names = everyone[start : start + _ROWS_AT_ONCE]
            if connection.vendor == "postgresql":
                ids = dict(Journal.objects.named(region.pk, names).values_list("id", "name"))
                kind = Journal._meta.get_field(column).db_type(connection)
                cursor.execute(
                    f"{update} = new.value FROM unnest(%s::bigint[], %s::{kind}[]) AS new (key, value) "
                    "WHERE id = new.key",
                    [*shared.values(), list(ids), [values[name] for name in ids.values()]],
                )
            else:
                cursor.executemany(
                    f"{update} = %s WHERE region_id = %s AND name = %s",
                    [(*shared.values(), values[name], region.pk, name) for name in names],
                )
