"""The Drain: the wait between the start of a shutdown and the Services being told to stop."""

import asyncio
import contextlib
import inspect
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any

from lifecycle.process.host import Host
from lifecycle.process.service import Setup


class Signalled(Exception):
    """The cause of a shutdown that a signal started."""

    def __init__(self, number: signal.Signals) -> None:
        super().__init__(f"received {number.name}")
        self.signal = number


class ServiceReturned(Exception):
    """The cause of a shutdown that a Service started. `error` is what it raised, if anything."""

    def __init__(self, error: BaseException | None) -> None:
        super().__init__("a service returned before any signal")
        self.error = error


class DrainContext:
    """`cause` is `Signalled`, `ServiceReturned`, or the `CancelledError` of a run that was cancelled."""

    def __init__(self, cause: BaseException, served: asyncio.Future, host: Host) -> None:
        self.cause = cause
        self._served = served
        self._host = host

    @property
    def done(self) -> bool:
        """Whether every Service has stopped serving, which leaves nothing to drain."""
        return self._served.done()

    async def wait(self, seconds: float | None = None) -> bool:
        """Wait until `done`, for at most `seconds`, and return `done`."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(self._served), seconds)
        return self.done

    def sleep(self, seconds: float | None = None) -> bool:
        """`wait`, for a Drain that is a plain function."""
        return self._host.from_thread(self.wait(seconds), self._served.get_loop())


Drain = Callable[[DrainContext, Setup], object]


def drain_delay(seconds: float) -> Drain:
    """A Drain that waits `seconds`, or until nothing is serving."""
    if seconds < 0:
        raise ValueError(f"a drain delay must not be negative, but is {seconds} s")

    async def delay(context: DrainContext, setup: Setup) -> None:
        await context.wait(seconds)

    return delay


def whereabouts(drain: Drain, running: asyncio.Task[Any]) -> str:
    """The line of the Drain that it has reached, whether it is on the loop or in a thread."""
    frames = [frame for top in sys._current_frames().values() for frame, _ in traceback.walk_stack(top)]
    awaited: Any = running.get_coro()
    while inspect.iscoroutine(awaited) and awaited.cr_frame:
        frames.append(awaited.cr_frame)
        awaited = awaited.cr_await
    for frame in frames:
        if (code := frame.f_code) is getattr(drain, "__code__", None):
            return f"{code.co_qualname} at {code.co_filename}:{frame.f_lineno}"
    return repr(drain)
