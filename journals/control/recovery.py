"""Making a restored backup safe to serve."""

from journals.access.actors import Actor
from journals.catalog.locking import locked
from journals.catalog.storage import announce
from journals.control.pausing import pause_region
from journals.models import Region

# More revisions than can have been written since any backup.
LEAP = 10**9


def recover_region(region: Region, *, actor: Actor) -> int:
    """Pause the region, and move its revision past all that clients saw before the restore.

    The backup's timers may since have been cancelled. And were lost revisions used again, a client that
    holds one could resume a watch, or pass a revision check, against journals that it has never seen.
    """
    with locked(region) as region:
        pause_region(region, actor=actor)
        Region.objects.filter(pk=region.pk).update(revision=region.revision + LEAP)
        announce(region)
    return region.revision + LEAP
