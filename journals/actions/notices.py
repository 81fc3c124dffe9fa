"""Warns routes of deletions a day ahead, in one announcement for each hour in which some fall due."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from journals import clock
from journals.actions import webhooks
from journals.actions.inputs import time_text
from journals.actions.webhooks import WARNING_TIME
from journals.catalog.events import Event, announce
from journals.clock import chores, scheduler
from journals.models import REMOVE, Action, Region
from lifecycle.scheduler import Entry

WARN = "warn"
_HOUR = timedelta(hours=1)
_WHAT_HAPPENS: dict[str, str] = {
    Action.DELETE: "Deletion begins",
    Action.ERASE: "Erasure, which destroys stored content, begins",
    REMOVE: "Removal, which ends the grace, is due",
}


def plan(region: Region, action: str, deadlines: Sequence[tuple[str, int, datetime]]) -> None:
    """Call it as timers are armed. It is planned even with no route, since one may be added meanwhile."""
    if action not in _WHAT_HAPPENS:
        return
    webhooks.plan_notices(region, {due_at for _, _, due_at in deadlines})
    by_hour = defaultdict(list)
    for name, _, due_at in deadlines:
        by_hour[due_at.replace(minute=0, second=0, microsecond=0)].append(name)
    now = clock.now()
    chores.schedule_many(
        Entry(
            f"{WARN}/{region.pk}/{time_text(hour)}",
            hour - WARNING_TIME,
            WARN,
            {"hour": time_text(hour)},
            region.name,
        )
        for hour in by_hour
        if hour - WARNING_TIME > now
    )
    # Too late for that hour's warning, and giving it again would repeat it to every other team.
    for hour, names in by_hour.items():
        if hour - WARNING_TIME <= now:
            _announce(region, action, max(hour, now.replace(minute=0, second=0, microsecond=0)), names)


def warn(region: Region, hour: datetime) -> None:
    """Reads the timers that are left by now."""
    due = scheduler.transitions.outstanding().filter(
        region=region.name, due_at__gte=hour, due_at__lt=hour + _HOUR
    )
    for action in _WHAT_HAPPENS:
        _announce(region, action, hour, due.filter(arguments__action=action).values_list("group", flat=True))


def _announce(region: Region, action: str, hour: datetime, names: Iterable[str]) -> None:
    when = f"between {hour:%H:%M} and {hour + _HOUR:%H:%M} UTC on {hour:%Y-%m-%d}"
    summary = f"{_WHAT_HAPPENS[action]} {when}, unless it is cancelled."
    announce(Event.DELETIONS_UPCOMING, region, summary, journals=names, page="upcoming")
