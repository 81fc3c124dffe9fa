"""Text and lists that compare the same way on SQLite and PostgreSQL."""

import json
from collections.abc import Iterable
from typing import Any

from django.db import connection, models


class ByteOrderedText(models.TextField):
    """Ordered by bytes whatever the database's locale, so that a prefix is an index range."""

    def db_parameters(self, connection: Any) -> Any:
        collation = "C" if connection.vendor == "postgresql" else None
        return {**super().db_parameters(connection), "collation": collation}


def any_of(cast: str = "") -> str:
    """SQL for `IN` with a `list_parameter`, which has no length limit. `cast` is such as "::text[]"."""
    return f"= ANY(%s{cast})" if connection.vendor == "postgresql" else "IN (SELECT value FROM json_each(%s))"


def list_parameter(values: Iterable[object]) -> Any:
    return list(values) if connection.vendor == "postgresql" else json.dumps(list(values))


@ByteOrderedText.register_lookup
class AnyOf(models.Lookup):
    lookup_name = "any_of"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} {any_of()}", (*parameters, list_parameter(self.rhs))
