"""A Host with a private network, and the event loop that gives it fake time."""

import asyncio
import selectors
import shutil
import socket
import tempfile
import weakref
from collections.abc import Awaitable, Coroutine
from typing import Any, TypeVar, cast

from lifecycle.process import Address, Host

T = TypeVar("T")

# How long, in real seconds, `settle` waits for a thread before taking it to be a background one.
_PATIENCE = 2


class _Clock(selectors.DefaultSelector):
    """Where a loop would sleep until its next timer, this jumps there instead."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__()
        self._loop = loop
        self.now = 0.0
        self.limit = 0.0
        self.busy_outside = 0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if (events := super().select(0)) or timeout == 0:
            return events
        wake = float("inf") if timeout is None else round(self.now + timeout, 9)
        # While a thread works, a timer has to wait out its delay in real time.
        step = min(wake, self.limit) - self.now or _PATIENCE
        if self.busy_outside and (events := super().select(step)):
            return events
        self.now = min(wake, self.limit)
        if wake > self.limit:
            self._loop.stop()
        return []


class FakeTimeLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self.clock = _Clock(self)
        super().__init__(self.clock)

    def time(self) -> float:
        return self.clock.now

    def run_for(self, seconds: float) -> None:
        """Run until that much fake time has passed and nothing is left to do, or until `stop`."""
        self.clock.limit = round(self.clock.now + seconds, 9)
        self.run_forever()


class FakeHost(Host):
    """Each address is a Unix socket in a private folder, so tests share no ports and reach no network."""

    def __init__(self) -> None:
        self._folder = tempfile.mkdtemp(prefix="host-")
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def _path(self, address: Address) -> str:
        return f"{self._folder}/{address}"

    def listen(self, address: Address) -> socket.socket:
        return socket.create_server(self._path(address), family=socket.AF_UNIX)

    def dial(self, address: Address) -> socket.socket:
        with socket.socket(socket.AF_UNIX) as connection:
            try:
                connection.connect(self._path(address))
            except FileNotFoundError:
                raise ConnectionRefusedError(f"nothing listens on {address}") from None
            return connection.dup()

    def grpc_target(self, address: Address) -> str:
        return f"unix:{self._path(address)}"

    def outside(self, work: Awaitable[T]) -> asyncio.Future[T]:
        future = super().outside(work)
        clock = cast(FakeTimeLoop, future.get_loop()).clock
        clock.busy_outside += 1
        future.add_done_callback(lambda _: setattr(clock, "busy_outside", clock.busy_outside - 1))
        return future

    def from_thread(self, coroutine: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop) -> T:
        clock = cast(FakeTimeLoop, loop).clock

        async def while_thread_waits() -> T:
            clock.busy_outside -= 1
            try:
                return await coroutine
            finally:
                clock.busy_outside += 1

        return super().from_thread(while_thread_waits(), loop)
