"""Prometheus metrics. Register a SchedulerCollector with the registry that serves /metrics."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime

from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import Count, Min
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from lifecycle.models import State
from lifecycle.scheduler.core import Scheduler, schedulers

logger = logging.getLogger("lifecycle.scheduler")

# By then every Postpone of a whole region is over, and only an operator's pause is left.
_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)

GAUGES = {
    "pending": "Transitions that have not started, or wait for another attempt.",
    "failed": "Transitions that have used all their attempts.",
    "oldest_overdue_seconds": "How long the oldest transition that should have started has waited.",
    "oldest_postponed_seconds": "How long past its due time the oldest that was put off or retried is.",
    "paused": "1 while the whole scheduler is paused.",
}


class SchedulerCollector(Collector):
    """The gauges come from the database, and are the same in every process. Lateness is this worker's own."""

    def describe(self) -> list[Metric]:
        return []  # or registering would query the database

    def collect(self) -> Iterator[Metric]:
        by_name = {scheduler.name: scheduler for scheduler in schedulers()}
        lateness = HistogramMetricFamily(
            "lifecycle_scheduler_lateness_seconds",
            "From a transition's due time to the start of the call that succeeded.",
            labels=["scheduler"],
        )
        for name, scheduler in by_name.items():
            buckets = [
                (floatToGoString(bound), count) for bound, count in scheduler.lateness.cumulative_counts()
            ]
            lateness.add_metric([name], buckets, scheduler.lateness.total_seconds())
        yield lateness
        try:
            readings = {name: _read(scheduler) for name, scheduler in by_name.items()}
        except DatabaseError as error:  # the process's other metrics matter most at such a time
            logger.warning("scheduler.database_error", extra={"error": repr(error)})
            connection.close()
            return
        for gauge, meaning in GAUGES.items():
            family = GaugeMetricFamily(f"lifecycle_scheduler_{gauge}", meaning, labels=["scheduler"])
            for name, reading in readings.items():
                family.add_metric([name], reading[gauge])
            yield family


def _read(scheduler: Scheduler) -> dict[str, float]:
    now = scheduler.clock.now()
    counts = dict(scheduler.transitions.values_list("state").annotate(count=Count("*")))
    overdue = scheduler.transitions.filter(state=State.PENDING, run_at__lte=now).unpaused(now)
    oldest = overdue.order_by("run_at").values_list("run_at", flat=True).first()
    # Work that is put off again and again is never overdue by its next attempt.
    put_off = scheduler.transitions.pending().filter(due_at__lte=now).exclude(error="").unpaused(_END_OF_TIME)
    longest = put_off.aggregate(due_at=Min("due_at"))["due_at"]
    return {
        "pending": counts.get(State.PENDING, 0) + counts.get(State.RESERVED, 0),
        "failed": counts.get(State.FAILED, 0),
        "oldest_overdue_seconds": (now - oldest).total_seconds() if oldest else 0,
        "oldest_postponed_seconds": (now - longest).total_seconds() if longest else 0,
        "paused": scheduler.is_paused(),
    }
