import asyncio

from lifecycle.process import Service


def now():
    return asyncio.get_running_loop().time()


class Recording(Service):
    shutdown_at = deadline = None

    async def shutdown(self, deadline):
        self.shutdown_at, self.deadline = now(), deadline


class Api(Recording):
    """Serves until shutdown."""

    def __init__(self):
        self.closed = asyncio.Event()

    async def serve(self, stopping):
        await self.closed.wait()

    async def shutdown(self, deadline):
        await super().shutdown(deadline)
        self.closed.set()


class Consumer(Recording):
    """Stops when the shutdown starts, once its work in flight is done."""

    def __init__(self, in_flight=0, error=None):
        self.in_flight, self.error = in_flight, error

    async def serve(self, stopping):
        await stopping.wait()
        await asyncio.sleep(self.in_flight)
        if self.error:
            raise self.error


class Batch(Recording):
    """Returns by itself."""

    def __init__(self, seconds=1, error=None):
        self.seconds, self.error = seconds, error

    async def serve(self, stopping):
        await asyncio.sleep(self.seconds)
        if self.error:
            raise self.error
