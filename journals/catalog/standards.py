"""A region's standards, ready to hold specs to."""

from functools import lru_cache

from django.db import connection

from journals.models import Region
from journals.models.standard import Standard
from journals.spec.standards import Inspector, parse_requirement


def inspector_for(region: Region, *, enforced: bool) -> Inspector:
    """Of the standards that are enforced, or of the others."""
    with connection.cursor() as cursor:  # every write asks, and the ORM would take longer than the query
        cursor.execute(
            f"SELECT name, selector, require FROM {Standard._meta.db_table} "
            "WHERE region_id = %s AND enforce = %s ORDER BY name",
            [region.pk, enforced],
        )
        return _inspector(tuple(cursor.fetchall()))


@lru_cache(maxsize=32)
def _inspector(standards: tuple[tuple[str, str, str], ...]) -> Inspector:
    return Inspector([parse_requirement(*standard) for standard in standards])
