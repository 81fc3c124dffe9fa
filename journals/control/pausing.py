"""Holding every timer and operation of a region, as during an incident or after restoring a backup."""

import logging

from journals.access.actors import Actor, Role
from journals.clock import scheduler
from journals.errors import Forbidden
from journals.models import Region

logger = logging.getLogger(__name__)


def is_paused(region: Region) -> bool:
    return scheduler.is_paused(region.name)


def pause_region(region: Region, *, actor: Actor) -> None:
    _require_whole(region, actor)
    scheduler.pause(region.name)
    logger.info("region.paused", extra={"region": region.name, "actor": actor.name})


def resume_region(region: Region, *, actor: Actor) -> None:
    """Whatever came due meanwhile then runs."""
    _require_whole(region, actor)
    scheduler.resume(region.name)
    logger.info("region.resumed", extra={"region": region.name, "actor": actor.name})


def _require_whole(region: Region, actor: Actor) -> None:
    actor.require(Role.OPERATOR)
    if not actor.reaches_all_of(region):
        raise Forbidden(f"this needs an operator who reaches all of region {region}")
