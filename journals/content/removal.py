"""Deletes fragments, oldest first, in waves that take the next few of every journal at once.

A store does not promise the order within one request. So a journal has a single file in each wave, unless
it has so many that this would take long, and no wave begins before the last one has succeeded.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import islice, takewhile

from journals.content.inventory import Fragment, Inventory, blame
from journals.content.registry import connect
from journals.stores.errors import StoreError, Unreachable
from journals.stores.locations import Access

WAVES = 32
FILES_IN_A_WAVE = 8000
FILES_IN_A_REQUEST = 1000
# A store works through a request's files in turn, so a wave is spread over requests of at least this many.
SMALL_REQUEST = 50
REQUESTS_AT_ONCE = 8

# Given the journals that have more to lose, says which must stop. Called before each wave.
MustStop = Callable[[Collection[str]], Collection[str]]
Request = dict[str, list[Fragment]]


@dataclass
class Removed:
    fragments: int = 0
    bytes: int = 0
    end: int | None = None
    is_complete: bool = False
    error: StoreError | None = None
    # The files of a request that failed, any of which may have gone.
    unconfirmed: list[Fragment] = field(default_factory=list)


class _Queue:
    def __init__(self, fragments: Iterator[Fragment], count: int) -> None:
        self._fragments, self._ahead = fragments, list[Fragment]()
        self.remaining = count
        self.width = min(math.ceil(count / WAVES), FILES_IN_A_REQUEST)

    def take(self, most: int) -> list[Fragment]:
        """The next ones, as far as they are in one store."""
        count = min(self.width, most)
        self._ahead += islice(self._fragments, max(count - len(self._ahead), 0))
        taken = list(takewhile(lambda each: each.store == self._ahead[0].store, self._ahead[:count]))
        del self._ahead[: len(taken)]
        self.remaining -= len(taken)
        return taken


def remove(
    inventory: Inventory, limits: Mapping[str, int], must_stop: MustStop, keep_alive: Callable[[], object]
) -> dict[str, Removed]:
    """Remove each journal's own fragments that end at or before its limit."""
    removed = {name: Removed() for name in limits}
    queues = {
        name: _Queue(inventory.fragments(name, limit), inventory.amount(name, limit).fragments)
        for name, limit in limits.items()
    }
    most = 1  # a store that refuses does so before anything is out of order
    with ThreadPoolExecutor(REQUESTS_AT_ONCE, "removal") as pool:
        while queues := {name: q for name, q in queues.items() if q.remaining and not removed[name].error}:
            for name in must_stop(list(queues)):
                del queues[name]
            wave = {name: queue.take(most) for name, queue in queues.items()}
            sent = [pool.submit(_send, inventory.accesses[store], each) for store, each in _requests(wave)]
            while wait(sent, 1).not_done:
                keep_alive()
            failures = {name: error for future in sent for name, error in future.result().items()}
            for name, fragments in wave.items():
                _count(removed[name], fragments, failures.get(name))
                removed[name].is_complete = not (queues[name].remaining or name in failures)
            most = max(FILES_IN_A_WAVE // (len(queues) or 1), 1)
    return removed


def _requests(wave: Request) -> Iterator[tuple[int, Request]]:
    by_store: dict[int, Request] = defaultdict(dict)
    for name, fragments in wave.items():
        by_store[fragments[0].store][name] = fragments
    for store, journals in by_store.items():
        request: Request = {}
        size, share = 0, math.ceil(sum(map(len, journals.values())) / REQUESTS_AT_ONCE)
        most = min(max(share, SMALL_REQUEST), FILES_IN_A_REQUEST)
        for name, fragments in journals.items():
            if request and size + len(fragments) > most:
                yield store, request
                request, size = {}, 0
            request[name] = fragments
            size += len(fragments)
        yield store, request


def _send(access: Access, request: Request) -> dict[str, StoreError]:
    """Returns the journals that failed. A refusal may be about a single one, so halves are tried apart."""
    try:
        connect(access).delete([each.path for fragments in request.values() for each in fragments])
    except StoreError as error:
        if len(request) == 1 or isinstance(error, Unreachable):
            return dict.fromkeys(request, blame(access, error))
        journals, middle = list(request.items()), len(request) // 2
        return _send(access, dict(journals[:middle])) | _send(access, dict(journals[middle:]))
    return {}


def _count(removed: Removed, fragments: list[Fragment], error: StoreError | None) -> None:
    if error:
        removed.error = error
        if len(fragments) > 1 or isinstance(error, Unreachable):
            removed.unconfirmed = fragments
    else:
        removed.fragments += len(fragments)
        removed.bytes += sum(each.size for each in fragments)
        removed.end = fragments[-1].end
