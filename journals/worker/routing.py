"""Which region a handler works in, and whether it is the right handler for that kind of region."""

from datetime import timedelta

from journals.actions import timers
from journals.clock import scheduler
from journals.models import Region
from lifecycle.scheduler import Entry, Transition

LEASE = timedelta(minutes=2)


def region_of(transition: Transition) -> Region | None:
    return Region.objects.filter(name=transition.region).first()


def hand_over(region: Region, transitions: list[Transition]) -> bool:
    """The region may have been linked since, and a cluster is never called in a transaction."""
    if moved := region.is_linked and not transitions[0].handler.endswith((timers.LINKED, timers.ON_STORES)):
        scheduler.schedule_many(
            Entry(
                each.key, each.due_at, each.handler + timers.LINKED, each.arguments, each.region, each.group
            )
            for each in transitions
        )
    return moved
