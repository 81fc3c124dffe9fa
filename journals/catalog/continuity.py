"""Keeps a revision from being used twice under one region's name.

A client that holds a revision could otherwise resume a watch, or pass a revision check, against journals
that it has never seen.
"""

import logging
from typing import Any

from django.db.models.signals import post_save, pre_delete
from django.dispatch import receiver

from journals import clock
from journals.models import Region
from journals.models.region import Continuity, RemovedRegion

logger = logging.getLogger(__name__)

# More revisions than can have been written since any backup.
LEAP = 10**9


def leap(region: Region, past: int = 0) -> None:
    """Move a `locked` region's revision beyond any that a client can have seen."""
    # The time, because an earlier leap may be among what was lost. No region averages a write a millisecond.
    region.revision = max(max(region.revision, past) + LEAP, int(clock.now().timestamp() * 1000))
    Region.objects.filter(pk=region.pk).update(revision=region.revision)


def mend(region: Region) -> None:
    """For a `locked` region that was found to have no Continuity."""
    if Continuity.objects.get_or_create(region=region)[1]:  # or the lock's last holder has just done this
        logger.warning("region.commits_may_be_lost", extra={"region": region.name, "after": region.revision})
        leap(region)


@receiver(post_save, sender=Region)
def _begin(instance: Region, created: bool, **_: Any) -> None:
    if created:
        Continuity.objects.create(region=instance)
        if removed := RemovedRegion.objects.filter(name=instance.name).first():
            first = instance.revision = instance.history_floor = removed.revision + 1
            Region.objects.filter(pk=instance.pk).update(revision=first, history_floor=first)


@receiver(pre_delete, sender=Region)
def _remember(instance: Region, **_: Any) -> None:
    last = Region.objects.get(pk=instance.pk).revision
    RemovedRegion.objects.update_or_create(name=instance.name, defaults={"revision": last})
