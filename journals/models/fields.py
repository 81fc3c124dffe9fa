"""Text that compares the same way on SQLite and PostgreSQL."""

import json
from typing import Any

from django.db import models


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
