"""A region's standards, ready to hold specs to."""

from functools import lru_cache

from journals.catalog.statements import fetch
from journals.models import Region
from journals.models.standard import Standard
from journals.spec.standards import Inspector, parse_requirement


def inspector_for(region: Region, *, enforced: bool) -> Inspector:
    """Of the standards that are enforced, or of the others."""
    wanted = f"FROM {Standard._meta.db_table} WHERE region_id = %s AND enforce = %s ORDER BY name"
    return _inspector(tuple(fetch(f"SELECT name, selector, require {wanted}", region.pk, enforced)))


@lru_cache(maxsize=32)
def _inspector(standards: tuple[tuple[str, str, str], ...]) -> Inspector:
    return Inspector([parse_requirement(*standard) for standard in standards])
