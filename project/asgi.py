"""Django as an ASGI application, on a fixed set of threads.

Django's own handler starts a thread for each request, which can keep no database connection, and changes
threads for each middleware. Here a request borrows one long-lived thread and runs there from start to end.
"""

import asyncio
import contextvars
import io
import logging
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing
from http import HTTPMethod
from typing import IO, Any

from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.db import InterfaceError, OperationalError
from django.http import FileResponse, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import get_resolver
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from prometheus_client import Histogram

from journals.catalog.callers import serving
from lifecycle.process import Telemetry
from lifecycle.process.http import Message, Receive, Send, send_text
from project.spool import Spool

log = logging.getLogger(__name__)

# A body is stored before any view can ask who sent it.
MAX_BODY_BYTES = 256 * 2**20
# A streamed response waits on disk for its client, which is dropped if it reads nothing for this long.
STALLED_SECONDS = 60
# While that much waits, no further stream begins.
MAX_SPOOLED_BYTES = 2**30
_W3C = (b"traceparent", b"tracestate")

OnThread = Callable[..., Awaitable[Any]]


class _BodyTooLarge(Exception):
    pass


class Application(ASGIHandler):
    def __init__(self, telemetry: Telemetry, threads: int) -> None:
        self.load_middleware(is_async=False)
        get_resolver().url_patterns  # noqa: B018 (imports the views now, not in the first request)
        self._tracer = telemetry.tracer
        self._spools: set[Spool] = set()
        signals.got_request_exception.connect(_note_outage)
        self._durations = Histogram(
            "almanac_http_request_seconds",
            "Time to answer an HTTP request",
            ["method", "route", "status"],
            registry=telemetry.registry,
        )
        # Last in, first out: a quiet server uses one thread and one connection.
        self._idle: asyncio.LifoQueue[ThreadPoolExecutor] = asyncio.LifoQueue()
        for _ in range(threads):
            self._idle.put_nowait(ThreadPoolExecutor(1, thread_name_prefix="web"))

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:  # type: ignore[override]
        try:
            body = await self.read_body(_limited(scope, receive))
        except RequestAborted:
            return
        except _BodyTooLarge:
            return await send_text(send, 413, b"a request may hold at most %d MiB\n" % (MAX_BODY_BYTES >> 20))
        with body, serving() as caller:
            gone = asyncio.ensure_future(receive())
            gone.add_done_callback(lambda _: caller.hang_up())
            try:
                async with AsyncExitStack() as borrowed:
                    on_thread = await self._borrow_thread(borrowed)
                    response = await on_thread(self._respond, scope, body)
                    if response.streaming and not response.is_async:
                        return await self._stream(response, on_thread, borrowed, gone, send)
                await self.send_response(response, send)
            finally:
                gone.cancel()

    async def _borrow_thread(self, until: AsyncExitStack) -> OnThread:
        thread, context = await self._idle.get(), contextvars.copy_context()
        until.callback(self._idle.put_nowait, thread)

        def on_thread(function: Callable[..., Any], *arguments: object) -> Awaitable[Any]:
            return asyncio.get_running_loop().run_in_executor(thread, context.run, function, *arguments)

        return on_thread

    @property
    def _is_spool_full(self) -> bool:
        return sum(spool.size for spool in list(self._spools)) > MAX_SPOOLED_BYTES

    def _respond(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        started = time.perf_counter()
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        carrier = {name.decode(): value.decode("latin-1") for name, value in scope["headers"] if name in _W3C}
        parent = TraceContextTextMapPropagator().extract(carrier)
        with self._tracer.start_as_current_span(method, parent, SpanKind.SERVER) as span:
            signals.request_started.send(sender=type(self), scope=scope)
            request, refusal = self.create_request(scope, body)
            if request:
                # A chunked request gives no length, and the parsers would take its body to be empty.
                request.META["CONTENT_LENGTH"] = str(body.seek(0, io.SEEK_END))
                body.seek(0)
            response: Any = self.get_response(request) if request else refusal
            if getattr(request, "met_outage", False):
                response = _unavailable("The database is unavailable.")
            elif response.streaming and not isinstance(response, FileResponse) and self._is_spool_full:
                response.close()
                response = _unavailable("Too many downloads are being read slowly.")
            # The pattern, never the path: paths hold journals' names, and there is no end to them.
            route = f"/{request.resolver_match.route}" if request and request.resolver_match else "other"
            status = response.status_code
            seconds = time.perf_counter() - started
            span.update_name(f"{method} {route}")
            span.set_attributes(
                {"http.request.method": method, "http.route": route, "http.response.status_code": status}
            )
            if status >= 500:
                span.set_status(StatusCode.ERROR)
            self._durations.labels(method, route, status).observe(seconds)
            fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
            log.log(logging.DEBUG if route == "other" else logging.INFO, "http.request", extra=fields)
        return _finish(response)

    async def _stream(
        self,
        response: StreamingHttpResponse,
        on_thread: OnThread,
        borrowed: AsyncExitStack,
        gone: asyncio.Future[Any],
        send: Send,
    ) -> None:
        """The view's generator may hold a cursor, so it keeps its thread, but only until it is spooled."""
        parts = iter(response)

        async def fill() -> None:
            try:
                await spool.fill(lambda: on_thread(_next_chunk, parts))
            finally:
                await asyncio.shield(on_thread(response.close))
                await borrowed.aclose()

        async def send_or_give_up(message: Any) -> None:
            async with asyncio.timeout(STALLED_SECONDS):
                await send(message)

        with closing(Spool()) as spool:
            self._spools.add(spool)
            spooled = StreamingHttpResponse(spool.chunks(), status=response.status_code)
            spooled.headers, spooled.cookies = response.headers, response.cookies
            try:
                async with asyncio.TaskGroup() as tasks:
                    work = [
                        tasks.create_task(fill()),
                        tasks.create_task(self.send_response(spooled, send_or_give_up)),
                    ]
                    gone.add_done_callback(lambda _: [task.cancel() for task in work])
            finally:
                self._spools.discard(spool)


def _note_outage(request: Any, **_: object) -> None:
    """For what no view catches, such as saving a session."""
    if request and isinstance(sys.exception(), OperationalError | InterfaceError):
        request.met_outage = True


def _unavailable(reason: str) -> HttpResponse:
    return HttpResponse(f"{reason} Try again.\n", "text/plain", 503, headers={"Retry-After": "2"})


def _limited(scope: Message, receive: Receive) -> Receive:
    if int(dict(scope["headers"]).get(b"content-length", 0)) > MAX_BODY_BYTES:
        raise _BodyTooLarge
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise _BodyTooLarge
        return message

    return counting


def _finish(response: Any) -> HttpResponseBase:
    """Only a view's own stream is spooled: anyone may ask for a static file and never read it."""
    if isinstance(response, FileResponse):
        whole = HttpResponse(response.getvalue(), status=response.status_code)
        whole.headers, whole.cookies = response.headers, response.cookies
        response.close()
        return whole
    if not response.streaming:
        response.close()
    return response


def _next_chunk(parts: Iterator[bytes]) -> bytes:
    """Join small parts, since each chunk costs a change of threads."""
    chunk = bytearray()
    for part in parts:
        chunk += part
        if len(chunk) >= ASGIHandler.chunk_size:
            break
    return bytes(chunk)
