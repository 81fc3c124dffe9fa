"""The gauges that are read from the database, and so are the same in every worker."""

import logging
from collections.abc import Callable, Iterator

from django.db import Error, connection
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from journals.actions import securing
from journals.content import sweeping
from journals.models import Region
from journals.notifications import channels
from journals.policies import refusals

log = logging.getLogger(__name__)


def _linked_regions() -> Iterator[Metric]:
    linked = GaugeMetricFamily("almanac_region_linked", "1 for each linked region.", labels=["region"])
    for name in Region.objects.exclude(gazette_address="").values_list("name", flat=True):
        linked.add_metric([name], 1)
    yield linked


_SOURCES: list[Callable[[], Iterator[Metric]]] = [
    _linked_regions,
    channels.gauges,
    securing.gauges,
    refusals.gauges,
    sweeping.gauges,
]


class CatalogCollector(Collector):
    def describe(self) -> list[Metric]:
        return []  # or registering would query the database

    def collect(self) -> Iterator[Metric]:
        try:
            for source in _SOURCES:
                yield from source()
        except Error as error:  # the process's other metrics matter most at such a time
            log.warning("metrics.database_error", extra={"error": str(error)})
            connection.close()
