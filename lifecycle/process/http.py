"""An ASGI application as a Service, and the probes that every process answers."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import uvicorn
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from lifecycle.process.app import App
from lifecycle.process.drain import drain_delay
from lifecycle.process.health import Health
from lifecycle.process.host import Address
from lifecycle.process.service import Service, Setup, StartupError

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]


def http_defaults(app: App) -> None:
    """The option for a process whose HTTP server is behind a load balancer."""
    app.drain = drain_delay(5)
    app.grace_period = 10


def listen(setup: Setup, address: Address) -> socket.socket:
    try:
        return setup.host.listen(address)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise StartupError(f"cannot listen on {address}: {reason}") from None


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # signals belong to the App


class HttpService(Service):
    """Serves through the Drain, then lets open requests finish. It binds at once, so that init fails."""

    def __init__(self, setup: Setup, address: Address, application: Application) -> None:
        self._listener = listen(setup, address)
        self._application = application
        self._stopping = asyncio.Event()
        config = uvicorn.Config(
            self._handle,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            # Longer than a load balancer's usual 60 s, so that it never sends into a closing connection.
            timeout_keep_alive=75,
        )
        self._server = _Server(config)

    async def serve(self, stopping: asyncio.Event) -> None:
        self._stopping = stopping
        await self._server.serve([self._listener])

    async def shutdown(self, deadline: float) -> None:
        self._server.should_exit = True

    def abort(self) -> None:
        """Stop without waiting for open requests."""
        self._server.should_exit = self._server.force_exit = True

    async def _handle(self, scope: Message, receive: Receive, send: Send) -> None:
        async def send_and_move_client_on(message: Message) -> None:
            if self._stopping.is_set() and message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"connection", b"close")]
            await send(message)

        await self._application(scope, receive, send_and_move_client_on)


async def send_text(send: Send, status: int, text: bytes, content_type: str = "text/plain") -> None:
    headers = [(b"content-type", content_type.encode()), (b"content-length", b"%d" % len(text))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": text})


def with_probes(setup: Setup, health: Health, application: Application | None = None) -> Application:
    """Answer /healthz, /readyz and /metrics ahead of `application`, whatever it is busy with."""
    # Collectors may query a database: one lasting thread keeps a flood of scrapes to one connection.
    scraper = ThreadPoolExecutor(1, thread_name_prefix="metrics")

    async def route(scope: Message, receive: Receive, send: Send) -> None:
        match scope["path"]:
            case "/readyz" if failing := health.failing():
                await send_text(send, 503, f"not ready: {', '.join(failing)}\n".encode())
            case "/healthz" | "/readyz":
                await send_text(send, 200, b"ok\n")
            case "/metrics":
                scrape = scraper.submit(generate_latest, setup.telemetry.registry)
                metrics = await setup.host.outside(asyncio.wrap_future(scrape))
                await send_text(send, 200, metrics, CONTENT_TYPE_PLAIN_0_0_4)
            case _ if application:
                await application(scope, receive, send)
            case _:
                await send_text(send, 404, b"this process serves only /healthz, /readyz and /metrics\n")

    return route


def serve_probes(setup: Setup, address: Address, health: Health) -> None:
    """Answer probes until the stop hooks run, in a process that serves no other HTTP.

    This is no Service: it must not prolong the Drain, yet /healthz must outlast the work in flight.
    """
    server = HttpService(setup, address, with_probes(setup, health))
    serving = asyncio.create_task(server.serve(asyncio.Event()))

    async def stop() -> None:
        server.abort()  # a probe's client is no reason to wait
        await serving

    setup.on_stop(stop)
