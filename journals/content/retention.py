"""Which retention counts for a journal now, and which of its fragments are past it."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.dispatch import receiver

from journals import clock
from journals.catalog.planning import chunks
from journals.catalog.rows import insert_rows, stored_time
from journals.catalog.steps import Step
from journals.catalog.storage import stored
from journals.content.claims import claims_of
from journals.content.inventory import Inventory
from journals.models import Journal, Region
from journals.models.store import Shortening
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import CONTENT_TYPE, RECOVERY_LOG

# Time to notice a mistyped retention before it destroys anything.
DELAY = timedelta(hours=24)
# An operation goes by the time of its preview, and may wait long for a confirmation and an approval.
REMEMBERED = timedelta(days=30)


class Retention(NamedTuple):
    seconds: float  # infinite keeps everything
    # When the spec's shorter retention takes over.
    until: datetime | None = None


def seconds_of(spec: JournalSpec) -> float:
    """Infinite for a recovery log too, so that taking its label away counts as a shortening."""
    retention = spec.fragment.retention
    seconds = retention.seconds + retention.nanos / 1e9
    return seconds if seconds > 0 and not is_recovery_log(spec) else math.inf


def is_recovery_log(spec: JournalSpec) -> bool:
    return any(
        each.name == CONTENT_TYPE and RECOVERY_LOG in each.value.lower() for each in spec.labels.labels[:]
    )


@receiver(stored)
def on_stored(region: Region, steps: Sequence[Step], **_: Any) -> None:
    now = clock.now()
    rows = [
        (region.pk, step.name, stored_time(now), before if before < math.inf else None)
        for step in steps
        if step.before and step.after and _may_differ(old := step.before.spec, step.after.spec)
        if seconds_of(step.after.spec) < (before := seconds_of(old))
    ]
    if rows:
        Shortening.objects.filter(region=region, at__lte=now - REMEMBERED).delete()
    for chunk in chunks(rows):
        insert_rows(Shortening, "region_id, journal, at, seconds_before", chunk)


def _may_differ(old: JournalSpec, new: JournalSpec) -> bool:
    """Far quicker than reading their labels, which most writes leave alone."""
    return old.fragment.retention != new.fragment.retention or old.labels != new.labels


def retentions(
    region: Region, journals: Iterable[Journal], as_of: datetime | None = None
) -> dict[str, Retention]:
    """The longest that each journal has had since a day before `as_of`, or before now."""
    by_name, since = {journal.name: journal for journal in journals}, (as_of or clock.now()) - DELAY
    recent = Shortening.objects.filter(region=region, journal__any_of=list(by_name), at__gt=since)
    earlier = set(recent.values_list("journal", "at", "seconds_before"))
    # A journal that takes a deleted one's name takes its files too, whatever retention they had.
    young = [name for name, journal in by_name.items() if journal.created_at > since]
    for name, created in claims_of(region, young).values_list("journal", "create_revision"):
        if created != by_name[name].create_revision:
            earlier.add((name, by_name[name].created_at, None))
    result = {name: Retention(seconds_of(journal.spec)) for name, journal in by_name.items()}
    for name, at, seconds in sorted(earlier, key=lambda row: row[1]):
        if (seconds or math.inf) > seconds_of(by_name[name].spec):
            result[name] = Retention(max(seconds or math.inf, result[name].seconds), at + DELAY)
    return result


def expired_through(inventory: Inventory, journal: Journal, seconds: float) -> int:
    """Every fragment that ends at or before this offset may go.

    Any such cut leaves no gap: what it keeps below the offset reaches across it, and nothing above it goes.
    """
    name, head = journal.name, inventory.head(journal.name)
    # With its last fragment gone, a journal would start again at 0, unless its spec records the offset.
    limits = [head if journal.spec.suspend.offset >= head else head - 1]
    if (young := inventory.first_offset_since(name, clock.now().timestamp() - seconds)) is not None:
        limits.append(young)
    # A file that is left, and leads right up to the journal's own, may be its earlier content.
    if name in inventory.left:
        limits += [
            begin for begin, _, _ in inventory.runs(name) if inventory.has_doubtful_ending_at(name, begin)
        ]
    return min(limits)
