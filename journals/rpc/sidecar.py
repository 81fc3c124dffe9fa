"""The Journal service: authenticates each call, runs it, and turns its failure into a status."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from opentelemetry.trace import SpanKind, StatusCode, Tracer, use_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from prometheus_client import CollectorRegistry, Gauge, Histogram

from journals.access.grpc_tokens import stopped_keys
from journals.access.keys import auth_keys
from journals.catalog.callers import serving
from journals.catalog.locking import LONG_WAITS
from journals.errors import Forbidden, NotFound, Refused, Unavailable
from journals.rpc.applying import serve_apply
from journals.rpc.call import REVOKED, Call, Ended
from journals.rpc.listing import FreshReplica, serve_list, serve_list_v2
from journals.rpc.replicas import Replicas
from journals.rpc.threads import DATABASE_DOWN, DatabaseThreads
from journals.spec.errors import SpecError
from journals.spec.tokens import LEEWAY_SECONDS, Capability, Claims, TokenError, verify

logger = logging.getLogger(__name__)

SERVICE = "protocol.Journal"
MAX_REQUEST_BYTES = 64 * 1024 * 1024
# Clients refuse metadata over 8 KiB, and each byte of a text that is not ASCII takes three there.
MAX_DETAILS_BYTES = 2000
REVOCATION_SECONDS = 2

_BROKERS_CALLS = ("Read", "Append", "Replicate", "ListFragments", "FragmentStoreHealth")

Code = grpc.StatusCode
_CODES: dict[type[Exception], grpc.StatusCode] = {
    SpecError: Code.INVALID_ARGUMENT,
    DecodeError: Code.INVALID_ARGUMENT,
    TokenError: Code.UNAUTHENTICATED,
    Forbidden: Code.UNAUTHENTICATED,  # as Gazette answers
    NotFound: Code.NOT_FOUND,
    Refused: Code.FAILED_PRECONDITION,
    Unavailable: Code.UNAVAILABLE,
}


class Sidecar:
    service_names = (SERVICE,)
    server_options = (
        ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
        # gRPC would cancel calls once 1,000 wait to start, as when another sidecar's watchers move here.
        ("grpc.server.max_pending_requests", 20_000),
        ("grpc.server.max_pending_requests_hard_limit", 30_000),
        # gRPC would hang up on a client that pings within five minutes. Go's cannot do so within ten seconds.
        ("grpc.http2.min_ping_interval_without_data_ms", 5000),
        ("grpc.keepalive_permit_without_calls", 1),
    )

    def __init__(self, region: str, registry: CollectorRegistry, tracer: Tracer) -> None:
        self.ready = False
        self._own_region = region
        self._tracer = tracer
        self._verify = lru_cache(maxsize=1024)(partial(verify, keys=auth_keys()))
        # Apart, so that writers queueing for a region's lock never delay a listing.
        self._readers = DatabaseThreads("sidecar-read", 4)
        self._writers = DatabaseThreads("sidecar-write", LONG_WAITS + 4)
        self._replicas = Replicas(self._readers)
        self._calls: set[Call] = set()
        self._background: list[asyncio.Task[None]] = []
        self._closing = False
        self._stopped_keys: frozenset[str] | None = None

        self._seconds = Histogram(
            "almanac_rpc_seconds", "Duration of finished gRPC calls", ["method", "code"], registry=registry
        )
        Gauge("almanac_watches", "Open watches", registry=registry).set_function(
            lambda: sum(call.is_watch for call in list(self._calls))
        )

        stream, unary = grpc.unary_stream_rpc_method_handler, grpc.unary_unary_rpc_method_handler
        methods: dict[str, Any] = {
            "List": stream(partial(self._serve, "List", Capability.LIST, partial(self._list, serve_list))),
            "ListV2": stream(
                partial(self._serve, "ListV2", Capability.LIST, partial(self._list, serve_list_v2))
            ),
            "Apply": unary(partial(self._serve, "Apply", Capability.APPLY, self._apply)),
            **dict.fromkeys(_BROKERS_CALLS, grpc.stream_stream_rpc_method_handler(_refer_to_broker)),
        }
        self.handlers = (grpc.method_handlers_generic_handler(SERVICE, methods),)

    async def start(self) -> None:
        self._stopped_keys = await self._readers.read(stopped_keys)
        await self._replicas.fresh(self._own_region)
        self._background = [
            asyncio.create_task(work)
            for work in (self._replicas.follow(), self._end_stalled(), self._end_revoked())
        ]
        self.ready = True

    def end_watches(self) -> None:
        """End every call that would never finish by itself, so that its client moves to another sidecar."""
        self._closing = True
        for call in self._calls:
            if call.is_open_ended:
                call.end("the server is shutting down")

    async def close(self) -> None:
        self.ready = False
        for task in self._background:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        await self._readers.close()
        await self._writers.close()

    async def _end_stalled(self) -> None:
        while True:
            await asyncio.sleep(1)
            for call in self._calls:
                call.end_if_stalled()
            if self._closing:
                self.end_watches()

    async def _end_revoked(self) -> None:
        while True:
            await asyncio.sleep(REVOCATION_SECONDS)
            with suppress(*DATABASE_DOWN):
                self._stopped_keys = await self._readers.read(stopped_keys)
                for call in self._calls:
                    if call.claims.key in self._stopped_keys:
                        call.revoke()

    async def _list(
        self, serve: Callable[[Call, FreshReplica, bytes], Awaitable[None]], call: Call, request: bytes
    ) -> None:
        await serve(call, partial(self._replicas.fresh, call.claims.region or self._own_region), request)

    async def _apply(self, call: Call, request: bytes) -> bytes:
        call.outlast_token()  # the write cannot be called back, and UNAUTHENTICATED would deny that it landed
        region = call.claims.region or self._own_region
        with serving(call.seconds_left()):
            return await self._writers.write(serve_apply, region, call.claims, request)

    async def _serve(
        self,
        method: str,
        needs: Capability,
        work: Callable[[Call, bytes], Awaitable[bytes | None]],
        request: bytes,
        context: grpc.aio.ServicerContext[bytes, bytes],
    ) -> bytes | None:
        started, code = time.perf_counter(), Code.CANCELLED
        metadata: dict[str, Any] = dict(context.invocation_metadata() or ())
        parent = TraceContextTextMapPropagator().extract(metadata) if "traceparent" in metadata else None
        span = self._tracer.start_span(f"{SERVICE}/{method}", parent, SpanKind.SERVER)
        try:
            with use_span(span, record_exception=False, set_status_on_exception=False):
                call = Call(context, self._authenticate(metadata.get("authorization", ""), needs))
                async with call:
                    self._calls.add(call)
                    try:
                        response = await work(call, request)
                    finally:
                        self._calls.discard(call)
            code = Code.OK
            return response
        except grpc.aio.InternalError:  # a write to a client that has gone
            raise asyncio.CancelledError from None
        except Exception as error:
            code, details = _status(error)
            span.set_status(StatusCode.ERROR, code.name)
        finally:
            span.end()
            self._seconds.labels(method, code.name).observe(time.perf_counter() - started)
        # Out here because it waits for a stalled client, and the error's traceback holds a snapshot.
        await context.abort(code, _shortened(details))

    def _authenticate(self, authorization: str, needs: Capability) -> Claims:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise TokenError("send `authorization: Bearer TOKEN`; `almanac token grpc` makes a token")
        claims = self._verify(token)
        if time.time() > claims.expires_at + LEEWAY_SECONDS:
            raise TokenError("the token has expired")
        if claims.key and self._stopped_keys is None:
            raise Unavailable("the server is starting")
        if claims.key in (self._stopped_keys or ()):
            raise TokenError(REVOKED)
        if not claims.capability & needs.value:
            raise TokenError(f"the token lacks the {needs.name} capability")
        return claims


async def _refer_to_broker(_: object, context: grpc.aio.ServicerContext[bytes, bytes]) -> None:
    await context.abort(
        Code.UNIMPLEMENTED, "Almanac serves only List, ListV2 and Apply; send this call to a Gazette broker"
    )


def _shortened(details: str) -> str:
    """Both ends stay, since the cause often follows a long name or value."""
    if len(encoded := details.encode(errors="backslashreplace")) > MAX_DETAILS_BYTES:
        half = MAX_DETAILS_BYTES // 2
        encoded = encoded[:half] + b"..." + encoded[-half:]
    return encoded.decode(errors="ignore")


def _status(error: Exception) -> tuple[grpc.StatusCode, str]:
    if isinstance(error, Ended):
        return error.code, str(error)
    if isinstance(error, DATABASE_DOWN):
        logger.warning("database_unavailable", extra={"error": str(error)})
        return Code.UNAVAILABLE, "the database is unavailable"
    for kind, code in _CODES.items():
        if isinstance(error, kind):
            return code, str(error)
    logger.error("rpc_failed", exc_info=error)
    return Code.INTERNAL, "internal error"
