"""What a Scheduler is running in this process, and whether it may start more."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Activity:
    def __init__(self) -> None:
        self.stopped = False
        self._changed = threading.Condition()
        self._threads: dict[object, int] = {}

    @contextmanager
    def working(self) -> Iterator[None]:
        """Check `stopped` inside this: then a stop is either seen, or waits."""
        work = object()
        with self._changed:
            self._threads[work] = threading.get_ident()
        try:
            yield
        finally:
            with self._changed:
                del self._threads[work]
                self._changed.notify_all()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the work that other threads have in hand now."""
        with self._changed:
            awaited = {work for work, thread in self._threads.items() if thread != threading.get_ident()}
            return self._changed.wait_for(lambda: awaited.isdisjoint(self._threads), timeout)
