"""Announces what has happened to a region's journals. Routes decide later who is told."""

import uuid
from collections.abc import Iterable
from datetime import timedelta

from journals import clock
from journals.clock import chores
from journals.models import Region
from journals.models.route import Event, Route
from lifecycle.scheduler import Entry

__all__ = ["DIGEST", "Event", "announce", "is_wanted"]

DIGEST = "digest"
MAX_SUMMARY = 1000
# So many of the longest names fit in a chore's arguments.
NAMES_PER_ROW = 500


def announce(
    event: Event,
    region: Region,
    summary: str,
    *,
    journals: Iterable[str] | None = None,
    operation_id: int | None = None,
    selector: str | None = None,
    scopes: str = "",
    page: str = "",
    page_id: int | None = None,
) -> None:
    """Call it in the transaction that stores what happened, and as often as that happens.

    A minute's announcements with one event, summary and page become one message for each route, which adds
    the names and the number of that route's journals. So the summary must name no journal.
    The journals are named, or are an operation's, or match a selector within an author's `scopes`. With none
    of these, every route of the region is concerned. `page` is the admin's name for the page to link to.
    """
    if not is_wanted(event, region):
        return
    arguments = {
        "event": event.value,
        "summary": "".join(each if each.isprintable() else " " for each in summary[:MAX_SUMMARY]),
        "page": page,
        "page_id": page_id,
        "operation": operation_id,
        "selector": selector,
        "scopes": scopes,
    }
    parts: list[list[str] | None] = [None]
    if journals is not None:
        names = list(journals)
        parts = [names[start : start + NAMES_PER_ROW] for start in range(0, len(names), NAMES_PER_ROW)]
    next_minute = clock.now().replace(second=0, microsecond=0) + timedelta(minutes=1)
    chores.schedule_many(
        Entry(
            f"{DIGEST}/{uuid.uuid4().hex}", next_minute, DIGEST, arguments | {"journals": part}, region.name
        )
        for part in parts
    )


def is_wanted(event: Event, region: Region) -> bool:
    return any(
        event in events for events in Route.objects.filter(region=region).values_list("events", flat=True)
    )
