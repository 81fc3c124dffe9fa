"""Pausing every timer and operation of a region, as during an incident or after restoring a backup."""

import logging

from django.db import transaction

from journals.access import audit
from journals.access.actors import Actor, Role
from journals.clock import scheduler
from journals.errors import Forbidden
from journals.models import Region
from journals.operations.advancing import pause_of

logger = logging.getLogger(__name__)


def is_paused(region: Region) -> bool:
    return scheduler.is_paused(region.name)


def describe_pause(region: Region) -> str:
    """Which pause stops the region's timers, as a clause. Blank if they run."""
    return pause_of(region.name)


def pause_region(region: Region, *, actor: Actor) -> None:
    _require_whole(region, actor)
    with transaction.atomic():
        scheduler.pause(region.name)
        audit.record(actor, "region.pause", region, region=region)
    logger.info("region.paused", extra={"region": region.name, "actor": actor.name})


def resume_region(region: Region, *, actor: Actor) -> str:
    """Whatever came due meanwhile then runs. Returns a sentence that says whether it does."""
    _require_whole(region, actor)
    with transaction.atomic():
        scheduler.resume(region.name)
        audit.record(actor, "region.resume", region, region=region)
    logger.info("region.resumed", extra={"region": region.name, "actor": actor.name})
    if scheduler.is_paused():
        return f"Region {region} is resumed, but nothing runs until an admin resumes the whole Scheduler."
    return f"Lifecycle runs again in region {region}."


def _require_whole(region: Region, actor: Actor) -> None:
    actor.require(Role.OPERATOR)
    if not actor.reaches_all_of(region):
        raise Forbidden(f"this needs an operator who reaches all of region {region}")
