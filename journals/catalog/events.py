"""Announces what has happened to a region's journals. Routes decide later who is told."""

import uuid
from collections.abc import Iterable
from datetime import timedelta

from journals import clock
from journals.clock import chores
from journals.models import Region
from journals.models.route import Event, Route

__all__ = ["DIGEST", "Event", "announce"]

DIGEST = "digest"


def announce(
    event: Event,
    region: Region,
    summary: str,
    *,
    journals: Iterable[str] | None = None,
    operation_id: int | None = None,
    selector: str | None = None,
    page: str = "",
    page_id: int | None = None,
) -> None:
    """Call it in the transaction that stores what happened, and as often as that happens.

    A minute's announcements with one event, summary and page become one message for each route, which adds
    the names and the number of that route's journals. So the summary must name no journal.
    The journals are named, or are an operation's, or match a selector; with none of these, every route of
    the region is concerned. `page` is the admin's name for the page to link to, such as `upcoming`.
    """
    if not any(
        event in events for events in Route.objects.filter(region=region).values_list("events", flat=True)
    ):
        return
    arguments = {
        "event": event.value,
        "summary": summary,
        "page": page,
        "page_id": page_id,
        "journals": None if journals is None else list(journals),
        "operation": operation_id,
        "selector": selector,
    }
    next_minute = clock.now().replace(second=0, microsecond=0) + timedelta(minutes=1)
    chores.at(f"{DIGEST}/{uuid.uuid4().hex}", next_minute, DIGEST, arguments, region=region.name)
