import asyncio
import threading

import grpc
import pytest
from opentelemetry.trace import NoOpTracer
from prometheus_client import CollectorRegistry

from journals.models import DEFAULT_REGION, Region
from journals.rpc import Sidecar, feed, index, replicas
from tests.support.grpc_stub import Stub
from tests.support.servers import free_port


class RunningSidecar:
    """A real server on loopback, in this process so that it shares the test's database."""

    def __init__(self, loop):
        self.loop = loop
        self.address = f"127.0.0.1:{free_port()}"
        self.stubs = []
        self.start()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(60)

    def start(self):
        async def start():
            self.registry = CollectorRegistry()
            self.sidecar = Sidecar(DEFAULT_REGION, self.registry, NoOpTracer())
            self.server = grpc.aio.server(handlers=self.sidecar.handlers, options=self.sidecar.server_options)
            self.server.add_insecure_port(self.address)
            await self.sidecar.start()
            await self.server.start()

        self.run(start())

    def stop(self):
        self.run(self.server.stop(None))
        self.run(self.sidecar.close())

    def stub(self, token=None, options=()):
        self.stubs.append(Stub(self.address, token, options))
        return self.stubs[-1]


@pytest.fixture(scope="session")
def loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield loop
    loop.call_soon_threadsafe(loop.stop)


@pytest.fixture
def region(transactional_db):
    return Region.objects.get(name=DEFAULT_REGION)


@pytest.fixture
def start_sidecar(region, loop, monkeypatch):
    monkeypatch.setitem(replicas.POLL_SECONDS, "sqlite", 0.01)
    running = []

    def start():
        running.append(RunningSidecar(loop))
        return running[-1]

    yield start
    for each in running:
        for stub in each.stubs:
            stub.channel.close()
        each.stop()


@pytest.fixture
def sidecar(start_sidecar):
    return start_sidecar()


@pytest.fixture
def stub(sidecar):
    return sidecar.stub()


@pytest.fixture
def small_pages(monkeypatch):
    """Lets a few journals cross the boundaries that otherwise take thousands."""
    monkeypatch.setattr(index, "PAGE_SIZE", 3)
    monkeypatch.setattr(feed, "CHANGES_PER_READ", 3)
