"""The `link` role."""

import asyncio
import logging
import threading
from collections.abc import Iterator

from django.db import Error, connection
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from journals.link.supervisor import Supervisor
from lifecycle.process import Service, Setup

log = logging.getLogger(__name__)

STEP_SECONDS = 0.5


class LinkService(Service):
    """Follows every linked region that no other process follows, those added later included."""

    def __init__(self, setup: Setup) -> None:
        self._host = setup.host
        self._supervisor = Supervisor()
        self._stop = threading.Event()
        setup.telemetry.registry.register(_Metrics(self._supervisor))

    async def serve(self, stopping: asyncio.Event) -> None:
        supervising: asyncio.Future[object] = self._host.in_thread(self._supervise)
        told: asyncio.Future[object] = asyncio.ensure_future(stopping.wait())
        try:
            await asyncio.wait([supervising, told], return_when=asyncio.FIRST_COMPLETED)
        finally:
            told.cancel()
            self._stop.set()
        await supervising

    def _supervise(self) -> None:
        failing = False
        while True:
            stopping = self._stop.is_set()
            try:
                if stopping:
                    self._supervisor.close()
                else:
                    self._supervisor.step()
                failing = False
            except Error as error:
                if not failing:
                    log.error("link.database_lost", extra={"error": str(error)})
                failing = True
                connection.close()
            if stopping:
                connection.close()
                return
            self._stop.wait(STEP_SECONDS)


class _Metrics(Collector):
    """Ages go on growing while the database is away, since a scrape does not wait for it."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor

    def collect(self) -> Iterator[GaugeMetricFamily]:
        age = GaugeMetricFamily(
            "almanac_link_sync_age_seconds",
            "Time since the last snapshot that was mirrored or, before the first, since linking.",
            labels=["region"],
        )
        stopped = GaugeMetricFamily(
            "almanac_link_stopped", "1 while the link waits for an operator.", labels=["region"]
        )
        for link in self._supervisor.links:
            age.add_metric(
                [link.region.name], (timezone.now() - (link.synced_at or link.linked_at)).total_seconds()
            )
            stopped.add_metric([link.region.name], bool(link.stopped))
        yield from (age, stopped)
