"""Making a restored backup safe to serve."""

from journals.access import audit
from journals.access.actors import Actor
from journals.catalog.continuity import leap
from journals.catalog.locking import locked
from journals.catalog.storage import announce
from journals.control.pausing import pause_region
from journals.models import Region


def recover_region(region: Region, *, actor: Actor) -> int:
    """Pause the region, and move its revision past all that clients saw before the restore.

    The backup's timers may since have been cancelled.
    """
    with locked(region) as region:
        pause_region(region, actor=actor)
        leap(region)
        announce(region)
        audit.record(actor, "region.recover", region.name, region=region, after={"revision": region.revision})
    return region.revision
