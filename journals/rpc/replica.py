"""One region in memory, advanced from its history."""

import asyncio
from collections import deque
from dataclasses import dataclass

from journals.errors import NotFound
from journals.models import Region
from journals.rpc import feed
from journals.rpc.feed import Delta, Head, Position
from journals.rpc.index import Index
from journals.rpc.threads import DatabaseThreads

# Watchers that keep up share these. One that falls further behind reads the history itself.
RECENT_DELTAS = 16

_REMOVED = "the region has been removed"


@dataclass(frozen=True)
class IndexVersion:
    head: Head
    index: Index


class Replica:
    def __init__(self, region: Region, threads: DatabaseThreads) -> None:
        self.region = region
        self.version = IndexVersion(Head(region.pk, 0, 0, 0), Index([]))
        # Counts the times that the index was loaded afresh, after which no position can be trusted.
        self.loads = 0
        # Above the version's own revision only when the database has lost commits.
        self.highest_served = 0
        self._threads = threads
        self._recent: deque[Delta] = deque(maxlen=RECENT_DELTAS)
        self._turn = asyncio.Lock()
        self._next_refresh: asyncio.Task[IndexVersion] | None = None
        self._moved = asyncio.Event()
        self._removed = False

    async def fresh(self) -> IndexVersion:
        """A version that holds every write committed before this call."""
        return await asyncio.shield(self.refresh_soon())

    def refresh_soon(self) -> asyncio.Task[IndexVersion]:
        """Callers share a refresh that has not begun. One that has may already have missed their write."""
        if self._next_refresh is None:
            self._next_refresh = asyncio.create_task(self._refresh())
            # A failure reaches whoever awaits it; with nobody waiting, the next poll tries again.
            self._next_refresh.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._next_refresh

    async def moved(self) -> None:
        """Wait for the version to be replaced."""
        if not self._removed:
            await self._moved.wait()
        if self._removed:
            raise NotFound(_REMOVED)

    def end(self) -> None:
        """The region is gone, so whoever waits for it to move must stop."""
        self._removed = True
        self._moved.set()

    async def deltas_from(self, position: Position) -> list[Delta] | None:
        """The next steps from a position behind the version, or None if the history no longer has them."""
        for delta in reversed(self._recent):
            if delta.start == position:
                return [delta]
        return await self._threads.read(feed.read_deltas, self.version.head, position)

    async def _refresh(self) -> IndexVersion:
        async with self._turn:
            self._next_refresh = None
            version, deltas, reloaded = await self._threads.read(_advance, self.version)
            if version is not self.version:
                if reloaded:
                    self.loads += 1
                    self._recent.clear()
                self._recent.extend(deltas)
                self.version = version
                self.highest_served = max(self.highest_served, version.head.revision)
                self._moved.set()
                self._moved = asyncio.Event()
            return version


def _advance(version: IndexVersion) -> tuple[IndexVersion, deque[Delta], bool]:
    """The version at the region's head, the last deltas on the way, and whether it was loaded afresh."""
    head = _head(version.head.region_id)
    deltas: deque[Delta] = deque(maxlen=RECENT_DELTAS)
    if head == version.head:
        return version, deltas, False
    reloaded = False
    while (index := _replay(version, head, deltas)) is None:
        # The rows are at least as new as the first head. Replaying to the second makes them exact.
        version = IndexVersion(_head(head.region_id), feed.read_index(head.region_id))
        head, reloaded = _head(head.region_id), True
        deltas.clear()
    if head.route_revision != version.head.route_revision:
        routes = feed.read_moved_routes(head, version.head.route_revision)
        index = index.updated(
            {name: entry.with_route(route) for name, route in routes.items() if (entry := index.get(name))}
        )
    return IndexVersion(head, index), deltas, reloaded


def _replay(version: IndexVersion, head: Head, replayed: deque[Delta]) -> Index | None:
    """None where the history does not lead from the version to the head, as after a restore."""
    index, position = version.index, Position(version.head.revision)
    while position != Position(head.revision):
        deltas = feed.read_deltas(head, position)
        if deltas is None:
            return None
        index = index.updated({name: entry for delta in deltas for name, entry in delta.changes.items()})
        replayed.extend(deltas)
        position = deltas[-1].end
    return index


def _head(region_id: int) -> Head:
    if head := feed.read_head(region_id):
        return head
    raise NotFound(_REMOVED)
