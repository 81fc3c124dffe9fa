"""Text that compares the same way on SQLite and PostgreSQL."""

import json
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import models

# Sorts after every character that a name or a label can hold.
LAST_CHARACTER = "\U0010ffff"


class ByteOrderedText(models.TextField):
    """Ordered by bytes, as Gazette orders names, whatever the database's locale."""

    def db_parameters(self, connection: Any) -> Any:
        collation = "C" if connection.vendor == "postgresql" else None
        return {**super().db_parameters(connection), "collation": collation}


@ByteOrderedText.register_lookup
@models.BigIntegerField.register_lookup
class AnyOf(models.Lookup):
    """`in` with the whole list as one parameter, so that it has no length limit."""

    lookup_name = "any_of"
    prepare_rhs = False

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s)", (*parameters, list(self.rhs))

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} IN (SELECT value FROM json_each(%s))", (*parameters, json.dumps(list(self.rhs)))


models.ForeignKey.register_lookup(AnyOf)


@ByteOrderedText.register_lookup
class StartsWithAny(models.Lookup):
    """Ranges, because LIKE ignores case on SQLite and gives `%` and `_` a meaning."""

    lookup_name = "starts_with_any"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, _ = self.process_lhs(compiler, connection)

        def ranges(count: int) -> str:
            # Halved, since SQLite refuses an expression that is 1,000 deep.
            if count > 1:
                return f"({ranges(count // 2)} OR {ranges(count - count // 2)})"
            return f"({column} >= %s AND {column} < %s)"

        if not self.rhs:
            raise EmptyResultSet
        return ranges(len(self.rhs)), [
            end for prefix in self.rhs for end in (prefix, prefix + LAST_CHARACTER)
        ]
