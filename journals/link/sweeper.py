"""Keeps one region's usage and shards up to date, in a thread of its own."""

import logging
import threading
import time
from contextlib import closing
from functools import partial

from journals.cluster.client import Cluster
from journals.content.shards import ask_consumers
from journals.content.sweeping import sweep_step
from journals.link.database import DatabaseThreads
from journals.models import Link

log = logging.getLogger(__name__)

CONSUMER_SECONDS = 30.0
# With nothing to do it looks again after this long, or as soon as the region changes.
IDLE_SECONDS = 10.0
RETRY_SECONDS = 15.0


class Sweeper(threading.Thread):
    def __init__(self, link: Link, database: DatabaseThreads) -> None:
        super().__init__(name=f"sweep-{link.region}", daemon=True)
        self._link, self._database = link, database
        self._ending, self._changed = threading.Event(), threading.Event()
        self._cluster: Cluster | None = None
        self._consumers_due = 0.0

    def notice(self, link: Link) -> None:
        """The link as it now stands."""
        before, self._link = self._link, link
        if (link.region.revision, _is_current(link)) != (before.region.revision, _is_current(before)):
            self._changed.set()

    def stop(self) -> None:
        """Returns at once."""
        self._ending.set()
        self._changed.set()
        if cluster := self._cluster:
            cluster.close()

    def run(self) -> None:
        while not self._ending.is_set():
            try:
                self._sweep()
            except Exception:
                if not self._ending.is_set():
                    log.exception("usage.failing", extra={"region": self._link.region.name})
                    self._ending.wait(RETRY_SECONDS)

    def _sweep(self) -> None:
        # A mirror that is behind would hide new journals, and the resumption of suspended ones.
        if not _is_current(self._link):
            self._idle()
            return
        self._cluster = Cluster(self._link.region.gazette_address, self._link.region.keys_from)
        with closing(self._cluster) as cluster:
            while _is_current(self._link) and not self._ending.is_set():
                started = time.monotonic()
                if (seconds := self._database.run(partial(self._step, cluster))) is None:
                    self._idle()
                else:
                    self._ending.wait(started + seconds - time.monotonic())

    def _step(self, cluster: Cluster) -> float | None:
        if self._ending.is_set():
            return None
        if time.monotonic() >= self._consumers_due:
            ask_consumers(self._link.region)
            self._consumers_due = time.monotonic() + CONSUMER_SECONDS
        return sweep_step(self._link.region, cluster)

    def _idle(self) -> None:
        if not self._ending.is_set():
            self._changed.wait(IDLE_SECONDS)
        self._changed.clear()


def _is_current(link: Link) -> bool:
    return bool(link.revision) and not link.problem
