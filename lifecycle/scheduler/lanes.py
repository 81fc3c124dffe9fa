"""Counts a worker process's calls to outside systems, so that one that hangs holds up only its own work."""

import threading
from collections import Counter

# Each call has a thread and a database connection.
CALLS_PER_DESTINATION = 2
CALLS_PER_HANDLER = 8

# The columns and values that pick out a handler's transitions for one destination. The handler is first.
Lane = tuple[tuple[str, str], ...]


class Lanes:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._calls: Counter[Lane] = Counter()

    def full(self) -> list[Lane]:
        """The destinations, and the whole handlers, that have no room for another call."""
        with self._changed:
            return [
                lane
                for lane, calls in self._calls.items()
                if calls >= (CALLS_PER_HANDLER if len(lane) == 1 else CALLS_PER_DESTINATION)
            ]

    def enter(self, lane: Lane) -> bool:
        """False if there is no room."""
        with self._changed:
            if room := {lane, lane[:1]}.isdisjoint(self.full()):
                self._calls += Counter([lane, lane[:1]])
            return room

    def leave(self, lane: Lane) -> None:
        with self._changed:
            self._calls -= Counter([lane, lane[:1]])
            self._changed.notify_all()

    def wait_until_empty(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._calls)
