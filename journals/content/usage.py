"""What each journal is known to contain, as the sweep last found it, or why that is unknown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.dispatch import Signal

from journals import clock
from journals.catalog.conditions import idle_until
from journals.models import Journal, JournalState, Region
from journals.models.usage import Reading, Sweep
from journals.spec.conditions import Conditions, Facts
from lifecycle.durations import SECOND, format_duration

# Sent with `region` and `names` in the transaction that stores new usage or shards for those journals.
# `names` is None when a consumer stops or starts answering, which concerns them all. No region is locked.
changed = Signal()

_FIGURES = ("bytes", "unstored_bytes", "fragments", "write_head", "idle_since")


class Usage(NamedTuple):
    # Before compression, stored or not.
    bytes: int
    unstored_bytes: int
    fragments: int
    write_head: int
    # The last write, erring late, or for a journal that has had none, when it was first seen empty.
    idle_since: datetime
    # From then until the last whole sweep, which may be a while ago.
    idle: timedelta
    checked_at: datetime
    is_example: bool = False

    @property
    def written_at(self) -> datetime | None:
        return self.idle_since if self.write_head else None


@dataclass(frozen=True)
class Unknown:
    """`reason` follows "its usage is unknown:"."""

    reason: str


STANDALONE = Unknown("the region is standalone, so there is no broker to ask")
NOT_SWEPT = Unknown("it has not been swept yet")
PENDING = Unknown("it is pending, so no broker has it yet")


def usage_of(region: Region, names: Iterable[str]) -> dict[str, Usage | Unknown]:
    """In three queries. A name that no journal has is left out."""
    journals = Journal.objects.named(region.pk, names).values_list("id", "name", "state", named=True)
    return usage_of_journals(region, list(journals))


def usage_of_journals(region: Region, journals: Sequence[Any]) -> dict[str, Usage | Unknown]:
    """By name, for journals or rows that have their `id`, `name` and `state`."""
    sweep = Sweep.objects.of(region)
    found: dict[int, Usage | Unknown] = {}
    if sweep:
        until = idle_until(sweep)
        readings = Reading.objects.filter(journal__id__any_of=[journal.id for journal in journals])
        for pk, unknown, read_at, *figures in readings.values_list("pk", "unknown", "read_at", *_FIGURES):
            found[pk] = (
                Unknown(unknown)
                if unknown
                else Usage._make(
                    (*figures, elapsed(figures[-1], until), max(read_at, until), sweep.is_example)
                )
            )
    missing, pending = (Unknown(sweep.problem) if sweep and sweep.problem else NOT_SWEPT), PENDING
    if not region.is_linked:
        missing = pending = STANDALONE
    return {
        journal.name: found.get(journal.id) or (pending if journal.state == JournalState.PENDING else missing)
        for journal in journals
    }


def sweep_note(region: Region, sweep: Sweep | None) -> str:
    """How far the region's figures can be trusted, in a sentence or two."""
    if sweep and sweep.is_example:
        return "This usage is an example, made up for the demo."
    if not region.is_linked:
        return f"Usage is unknown: {STANDALONE.reason}."
    note = "The first sweep of usage has not finished."
    if sweep and sweep.finished_at:
        seconds = elapsed(sweep.checked_at, clock.now()) // timedelta(seconds=1)
        note = f"Usage was last swept {format_duration(seconds * SECOND)} ago."
    return f"{note} The sweep is failing: {sweep.problem}." if sweep and sweep.problem else note


def elapsed(since: datetime, until: datetime) -> timedelta:
    return max(until - since, timedelta(0))


def facts_of(journal: Journal, usage: Usage | Unknown | None = None) -> Facts:
    facts = Facts(journal.state, journal.is_held, elapsed(journal.created_at, clock.now()))
    if isinstance(usage, Usage):
        return facts._replace(idle=usage.idle, bytes=usage.bytes, fragments=usage.fragments)
    return facts


def those_meeting(region: Region, journals: Sequence[Journal], conditions: Conditions) -> list[Journal]:
    """For a batch that is in memory already. `catalog.conditions.meeting` narrows a query."""
    usage = usage_of_journals(region, journals) if conditions.needs_usage else {}
    return [each for each in journals if conditions.matches(each.spec, facts_of(each, usage.get(each.name)))]
