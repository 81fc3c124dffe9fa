"""Reads the usage of a whole linked region, a batch at a time and at a bounded rate."""

from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db.models import Max
from prometheus_client.core import GaugeMetricFamily

from journals import clock
from journals.cluster.errors import ClusterError
from journals.content.measuring import BATCH, brokers_of, measurable, measure, open_sweep, outage_text
from journals.content.shards import ask_consumers
from journals.content.totals import record_daily_total
from journals.models import Journal, Link, Region
from journals.models.usage import Reading, Sweep

if TYPE_CHECKING:
    from journals.cluster.client import Cluster

DEFAULT_RATE = 200
# From the start of one pass to the start of the next, at least.
PASS_INTERVAL = timedelta(seconds=30)
RETRY_SECONDS = 15.0


def sweep_region(region: Region) -> None:
    """One whole pass now and at full speed, with the region's consumers."""
    ask_consumers(region)
    with brokers_of(region) as cluster:
        sweep = open_sweep(region)
        _start_pass(sweep)
        try:
            while sweep.started_at:
                _advance(region, cluster, sweep, BATCH)
        except ClusterError as error:
            _update(sweep, problem=outage_text(error))


def sweep_step(region: Region, cluster: "Cluster") -> float | None:
    """One batch. Returns the seconds that the rate allows for it, or None if none was due."""
    rate = getattr(settings, "ALMANAC_USAGE_RATE", DEFAULT_RATE)
    sweep, size = open_sweep(region), min(rate, BATCH)
    is_due = not sweep.finished_at or clock.now() - sweep.checked_at >= PASS_INTERVAL
    if is_due and not sweep.started_at:
        _start_pass(sweep)
    try:
        asked = _measure_new(region, cluster, sweep, size)
        if not asked and sweep.started_at:
            asked = _advance(region, cluster, sweep, size)
        elif not asked:
            return None
    except ClusterError as error:
        _update(sweep, problem=outage_text(error))
        return RETRY_SECONDS
    return asked / rate


def _start_pass(sweep: Sweep) -> None:
    if not sweep.finished_at:  # the first pass takes the journals that are there in its own order
        newest = Journal.objects.filter(region_id=sweep.pk).aggregate(newest=Max("id", default=0))
        _update(sweep, newest_id=newest["newest"])
    _update(sweep, started_at=clock.now(), reached="")


def _measure_new(region: Region, cluster: "Cluster", sweep: Sweep, size: int) -> int:
    new = Journal.objects.filter(region=region, id__gt=sweep.newest_id).order_by("id")
    if journals := list(measurable(new)[:size]):
        measure(region, cluster, journals)
        _update(sweep, newest_id=journals[-1].id, problem="")
    return len(journals)


def _advance(region: Region, cluster: "Cluster", sweep: Sweep, size: int) -> int:
    assert sweep.started_at
    rest = Journal.objects.filter(region=region, name__gt=sweep.reached).order_by("name")
    journals = list(measurable(rest)[:size])
    # Each day's first pass asks about settled journals too, since their files may have been pruned.
    is_same_day = sweep.checked_at.date() == sweep.started_at.date()
    asked = measure(region, cluster, journals, skip_settled=is_same_day)
    if len(journals) == size:
        _update(sweep, reached=journals[-1].name, problem="")
        return asked
    existing = Journal.objects.filter(region=region).values("id")
    outlived = Reading.objects.filter(region=region).values("pk").difference(existing)
    if ids := [row["pk"] for row in outlived]:
        Reading.objects.filter(journal__id__any_of=ids).delete()
    record_daily_total(region)
    _update(sweep, checked_at=sweep.started_at, finished_at=clock.now(), started_at=None, problem="")
    return asked


def _update(sweep: Sweep, **values: Any) -> None:
    """Unlike save(), it does not mind that the region has just been unlinked."""
    Sweep.objects.filter(pk=sweep.pk).update(**values)
    vars(sweep).update(values)


def gauges() -> Iterator[GaugeMetricFamily]:
    age = GaugeMetricFamily(
        "almanac_usage_age_seconds",
        "Time since all of a region's usage was known to be current or, before any sweep, since linking.",
        labels=["region"],
    )
    now = clock.now()
    links = Link.objects.values_list("region__name", "region__sweep__checked_at", "linked_at")
    for region, checked_at, linked_at in links:
        age.add_metric([region], (now - max(checked_at or linked_at, linked_at)).total_seconds())
    yield age
