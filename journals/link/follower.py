"""Keeps one region in step with its cluster, in a thread of its own."""

import logging
import threading
import time
from contextlib import closing, suppress

from django.db import Error

from journals.catalog.linked.following import Following, LinkEnded
from journals.cluster.client import Cluster
from journals.cluster.errors import ClusterError
from journals.cluster.snapshots import Snapshot
from journals.errors import Unavailable
from journals.link.database import DatabaseThreads
from journals.models import Link

log = logging.getLogger(__name__)

# A moved route wakes no watch, so each watch is ended after a while and the next lists everything again.
# That also finds a connection that has died in silence.
# A large cluster, or one of many, is asked less often.
MIN_WATCH_SECONDS, MAX_WATCH_SECONDS = 5.0, 60.0
JOURNALS_PER_WATCH_SECOND, REGIONS_PER_WATCH_SECOND = 3000, 10
FIRST_SNAPSHOT_SECONDS = 120.0
VERSION_SECONDS = 10.0
MIN_RETRY_SECONDS, MAX_RETRY_SECONDS = 0.5, 4.0


class Follower(threading.Thread):
    def __init__(self, link: Link, database: DatabaseThreads) -> None:
        super().__init__(name=f"link-{link.region}", daemon=True)
        self._generation, self._region = link.generation, link.region
        self._database = database
        self._following = Following(link)
        self._ending = threading.Event()
        self._cluster: Cluster | None = None
        self._failures = 0
        # How many regions the process follows.
        self.regions = 1

    def stop(self) -> None:
        """Returns at once. A snapshot that is being stored is finished first."""
        self._ending.set()
        if cluster := self._cluster:
            cluster.close()

    def run(self) -> None:
        while not self._ending.is_set():
            try:
                self._follow()
            except LinkEnded as reason:
                log.warning("link.stopped", extra={"region": self._region.name, "reason": str(reason)})
                break
            except Exception as error:
                if not self._ending.is_set():
                    self._report(error)
                    self._ending.wait(min(MIN_RETRY_SECONDS * 2 ** min(self._failures, 8), MAX_RETRY_SECONDS))
                    self._failures += 1

    def _follow(self) -> None:
        self._cluster = Cluster(self._region.gazette_address, self._region.keys_from)
        with closing(self._cluster) as cluster:
            if self._ending.is_set():
                return
            cluster.require_supported_version(VERSION_SECONDS)
            with closing(cluster.watch(FIRST_SNAPSHOT_SECONDS)) as snapshots:
                snapshot = next(snapshots)
            self._take(snapshot)
            self._failures = 0
            log.info(
                "link.following", extra={"region": self._region.name, "journals": len(snapshot.journals)}
            )
            while not self._ending.is_set():
                seconds = max(
                    len(snapshot.journals) / JOURNALS_PER_WATCH_SECOND,
                    self.regions / REGIONS_PER_WATCH_SECOND,
                )
                started = time.monotonic()
                for snapshot in cluster.watch(min(max(seconds, MIN_WATCH_SECONDS), MAX_WATCH_SECONDS)):
                    self._take(snapshot)
                # A server that ends every watch at once must not be asked in a tight loop.
                self._ending.wait(started + MIN_RETRY_SECONDS - time.monotonic())

    def _take(self, snapshot: Snapshot) -> None:
        self._database.run(lambda: None if self._ending.is_set() else self._following.take(snapshot))

    def _report(self, error: Exception) -> None:
        expected = isinstance(error, ClusterError | Unavailable)
        problem = str(error) if expected else f"{type(error).__name__}; see the log of the link role"
        if not (expected and self._failures):
            extra = {"region": self._region.name, "problem": problem}
            log.warning("link.failing", extra=extra, exc_info=not expected)
        link = Link.objects.filter(region=self._region, generation=self._generation)
        problem = f"cannot follow {self._region.gazette_address}: {problem}"
        with suppress(Error):
            self._database.run(lambda: link.exclude(problem=problem).update(problem=problem))
