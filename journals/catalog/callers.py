"""Whoever is waiting at the other end of a request, for as long as they do."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Caller:
    # On the monotonic clock.
    deadline: float = math.inf
    # Once a write has begun it is finished, whether or not anyone is left to hear of it.
    has_begun: bool = False

    def hang_up(self) -> None:
        self.deadline = -math.inf

    def seconds_left(self) -> float:
        return math.inf if self.has_begun else self.deadline - time.monotonic()


current_caller: ContextVar[Caller | None] = ContextVar("current_caller", default=None)


@contextmanager
def serving(seconds: float | None = None) -> Iterator[Caller]:
    """Work on one of a few shared threads, for a caller who waits that long and no longer than this block."""
    caller = Caller(math.inf if seconds is None else time.monotonic() + seconds)
    token = current_caller.set(caller)
    try:
        yield caller
    finally:
        caller.hang_up()
        current_caller.reset(token)
