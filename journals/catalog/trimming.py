"""Forgetting old history."""

from datetime import datetime

from django.db import connection

from journals.catalog.locking import locked
from journals.models import Change, Region

BATCH = 10_000


def trim_history(region: Region, cutoff: datetime) -> bool:
    """Delete a batch of the changes from before the cutoff. True if there may be more."""
    changes = Change.objects.filter(region=region)
    oldest = changes.order_by("revision", "id").values_list("id", "revision", "at")[:BATCH]
    ids, floor = [], 0
    for pk, revision, at in oldest:
        if at >= cutoff:
            break
        ids.append(pk)
        floor = revision
    if ids:
        # In one commit, so that a follower that finds changes missing also finds the floor raised.
        with locked(region) as region:
            Region.objects.filter(pk=region.pk).update(history_floor=max(region.history_floor, floor))
            Change.objects.filter(id__any_of=ids)._raw_delete(connection.alias)
    return len(ids) == BATCH
