"""Keeps a streamed response on disk, so that a view's thread never waits for a slow client."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable

_READ_BYTES = 2**16


class Spool:
    """Filled as fast as the view can, and read at the client's pace."""

    def __init__(self) -> None:
        self.size = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (see `close`)
        self._changed = asyncio.Event()
        self._is_whole = False

    async def fill(self, next_chunk: Callable[[], Awaitable[bytes]]) -> None:
        while chunk := await next_chunk():
            self._file.write(chunk)
            self._file.flush()
            self.size += len(chunk)
            self._changed.set()
        self._is_whole = True
        self._changed.set()

    async def chunks(self) -> AsyncIterator[bytes]:
        """Ends only if `fill` has, so that a response that failed never looks whole."""
        sent = 0
        while sent < self.size or not self._is_whole:
            if chunk := os.pread(self._file.fileno(), _READ_BYTES, sent):
                sent += len(chunk)
                yield chunk
                await asyncio.sleep(0)  # sending to a client that has gone never waits
            else:
                self._changed.clear()
                await self._changed.wait()

    def close(self) -> None:
        self._file.close()
