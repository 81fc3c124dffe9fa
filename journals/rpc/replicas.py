"""The regions that a sidecar holds, each loaded on first use and kept up with its commits."""

import asyncio
import logging
from contextlib import suppress

import psycopg
from django.db import Error, connection

from journals.access.actors import Actor
from journals.access.reach import find_region
from journals.catalog.callers import serving
from journals.catalog.continuity import leap
from journals.catalog.locking import locked
from journals.catalog.storage import COMMITS_CHANNEL
from journals.errors import CatalogError, NotFound
from journals.models import Region
from journals.rpc import feed
from journals.rpc.replica import Replica
from journals.rpc.threads import DatabaseThreads

logger = logging.getLogger(__name__)

# SQLite has only the poll. On PostgreSQL it covers notifications lost with a connection.
POLL_SECONDS = {"sqlite": 0.05, "postgresql": 1.0}
POOLED_POLL_SECONDS = 0.1
RECONNECT_SECONDS = 1.0


class Replicas:
    def __init__(self, threads: DatabaseThreads) -> None:
        self._threads = threads
        self._by_name: dict[str, Replica] = {}
        self._is_pooled = False

    async def fresh(self, name: str) -> Replica:
        """The region's replica, once it holds every write committed before this call."""
        while True:
            if name not in self._by_name:
                region = await self._threads.read(lambda: find_region(name, actor=Actor.unlimited("sidecar")))
                self._by_name.setdefault(name, Replica(region, self._threads))
            replica = self._by_name[name]
            try:
                await replica.fresh()
                return replica
            except NotFound:  # another region may have taken the name since
                self._forget(replica)

    def _forget(self, replica: Replica) -> None:
        replica.end()
        if self._by_name.get(replica.region.name) is replica:
            del self._by_name[replica.region.name]

    async def follow(self) -> None:
        """Runs until it is cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._poll())
            if connection.vendor == "postgresql":
                tasks.create_task(self._listen())

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(POOLED_POLL_SECONDS if self._is_pooled else POLL_SECONDS[connection.vendor])
            replicas = list(self._by_name.values())
            with suppress(Error):
                heads = {head.region_id: head for head in await self._threads.read(feed.read_heads)}
                for replica in replicas:
                    if replica.region.pk not in heads:
                        self._forget(replica)
                    elif heads[replica.region.pk] != replica.version.head:
                        replica.refresh_soon()
                for replica in replicas:
                    if replica.version.head.revision < replica.highest_served:
                        await self._threads.write(_leap_past, replica.region, replica.highest_served)

    async def _listen(self) -> None:
        parameters = connection.get_connection_params()
        parameters.pop("cursor_factory")
        while True:
            try:
                async with await psycopg.AsyncConnection.connect(**parameters, autocommit=True) as listener:
                    # A pooler makes up the process id that it gives us, and may pass on no notification.
                    answer = await listener.execute("SELECT pg_backend_pid()")
                    self._is_pooled = await answer.fetchone() != (listener.info.backend_pid,)
                    if self._is_pooled:
                        return
                    await listener.execute(f"LISTEN {COMMITS_CHANNEL}")
                    async for notification in listener.notifies():
                        for replica in self._by_name.values():
                            if str(replica.region.pk) == notification.payload:
                                replica.refresh_soon()
            except psycopg.Error as error:
                logger.warning("commit_notifications_lost", extra={"error": str(error)})
            await asyncio.sleep(RECONNECT_SECONDS)


def _leap_past(region: Region, served: int) -> None:
    """Gazette's watchers accept only a newer revision, and would keep lost journals until the next write."""
    with suppress(CatalogError), serving(0.1), locked(region) as region:
        if region.revision < served:
            leap(region, served)
