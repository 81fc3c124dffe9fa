"""Lists many folders at once, with a bounded number of pages in memory."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import datetime, timedelta
from itertools import islice
from typing import TYPE_CHECKING

from journals import clock
from journals.content.registry import Folder, connect
from journals.stores.errors import StoreError, Unreachable
from journals.stores.locations import Access

if TYPE_CHECKING:
    from journals.stores.client import File

# For each store, so that one that hangs takes no other's threads.
LISTINGS_AT_ONCE = 32
# A store that was slow to fail is not asked for a while, or it would hold up every batch.
SLOW_SECONDS = 5.0
REST = timedelta(seconds=20)

# Called at least once a second while Almanac waits for a store. It raises to give up.
Tick = Callable[[], None]

_resting: dict[Access, tuple[datetime, Unreachable]] = {}


def no_tick() -> None:
    pass


def list_folders(folders: Iterable[Folder], tick: Tick) -> Iterator[tuple[Folder, "list[File] | StoreError"]]:
    """Each folder's pages as they come. A folder that fails ends with its error."""
    waiting: dict[Access, deque[Folder]] = defaultdict(deque)
    for folder in folders:
        waiting[folder.access].append(folder)
    pool = ThreadPoolExecutor(LISTINGS_AT_ONCE * len(waiting) or 1, "listing")
    running: dict[Future[list[list[File]]], tuple[Folder, Iterator[list[File]], float]] = {}

    def fetch(folder: Folder, pages: Iterator["list[File]"]) -> None:
        # Two at a time, since most folders then end in one turn.
        running[pool.submit(lambda: list(islice(pages, 2)))] = folder, pages, time.monotonic()

    def begin(access: Access) -> None:
        if waiting[access]:
            fetch(folder := waiting[access].popleft(), _pages(folder))

    try:
        for access in waiting:
            for _ in range(LISTINGS_AT_ONCE):
                begin(access)
        while running:
            tick()
            for future in wait(running, 1, FIRST_COMPLETED).done:
                folder, pages, began = running.pop(future)
                try:
                    fetched = future.result()
                except StoreError as error:
                    fetched = []
                    yield folder, error
                    if isinstance(error, Unreachable):
                        if time.monotonic() - began > SLOW_SECONDS:
                            _resting[folder.access] = clock.now() + REST, error
                        yield from ((other, error) for other in waiting[folder.access])
                        waiting[folder.access].clear()
                if len(fetched) == 2:
                    fetch(folder, pages)
                else:
                    begin(folder.access)
                yield from ((folder, page) for page in fetched)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _pages(folder: Folder) -> Iterator["list[File]"]:
    """The store is called by the thread that reads the pages, which must not use the database's clock."""
    until, error = _resting.get(folder.access, (None, None))
    resting = error if until and until > clock.now() else None

    def pages() -> Iterator["list[File]"]:
        if resting:
            raise Unreachable(str(resting))
        yield from connect(folder.access).pages(folder.path)

    return pages()
