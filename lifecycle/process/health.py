"""Whether the process should be sent new work."""

import asyncio
from collections.abc import Callable

from lifecycle.process.service import Service


class Health(Service):
    """Ready while the App is serving and every check holds. Checks run on the loop and must not block."""

    def __init__(self) -> None:
        self.checks: dict[str, Callable[[], bool]] = {}
        self._stopping: asyncio.Event | None = None

    async def serve(self, stopping: asyncio.Event) -> None:
        self._stopping = stopping
        await stopping.wait()

    def failing(self) -> list[str]:
        """Why the process is not ready. Empty when it is."""
        if self._stopping is None:
            return ["starting"]
        if self._stopping.is_set():
            return ["stopping"]
        return [name for name, holds in self.checks.items() if not holds()]
