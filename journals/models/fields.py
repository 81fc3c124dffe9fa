"""The lookups that selectors and batches need."""

from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import models

from lifecycle.fields import AnyOf, ByteOrderedText

__all__ = ["LAST_CHARACTER", "ByteOrderedText"]

# Sorts after every character that a name or a label can hold.
LAST_CHARACTER = "\U0010ffff"


models.BigIntegerField.register_lookup(AnyOf)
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
