"""A grpc.aio server as a Service, with the standard health and reflection services."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc  # type: ignore[import-untyped]
from grpc_reflection.v1alpha import reflection  # type: ignore[import-untyped]

from lifecycle.process.app import App
from lifecycle.process.drain import drain_delay
from lifecycle.process.health import Health
from lifecycle.process.host import Address
from lifecycle.process.http import listen
from lifecycle.process.service import Service, Setup, StartupError

_Response = health_pb2.HealthCheckResponse
_WATCH_INTERVAL = 0.1
# After the last call, clients get this long to receive its end before their connections are closed.
_LINGER_SECONDS = 1


def grpc_defaults(app: App) -> None:
    """The option for a process whose gRPC server is behind a load balancer."""
    app.drain = drain_delay(5)
    app.grace_period = 15


class GrpcService(Service):
    """Serves through the Drain. Open calls then get the grace period, after which they end with UNAVAILABLE.

    `end_streams` is called after the Drain, to end the calls that would never finish by themselves.
    """

    def __init__(
        self,
        setup: Setup,
        address: Address,
        handlers: Sequence[grpc.GenericRpcHandler],
        *,
        health: Health,
        service_names: Sequence[str] = (),
        options: Sequence[tuple[str, Any]] = (),
        credentials: grpc.ServerCredentials | None = None,
        end_streams: Callable[[], None] = lambda: None,
    ) -> None:
        self._host = setup.host
        self._end_streams = end_streams
        self._started = asyncio.Event()
        self._stopped = asyncio.Event()
        self._calls = _OpenCalls()
        # gRPC's default would let a second process share the port, and take half of its calls.
        self._server = grpc.aio.server(
            handlers=[self._calls, *handlers], options=[*options, ("grpc.so_reuseport", 0)]
        )
        self._health = _HealthServicer(health, service_names)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [*service_names, "grpc.health.v1.Health", reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)

        listen(setup, address).close()  # says why a bind fails, which gRPC does not
        target = setup.host.grpc_target(address)
        try:
            if credentials:
                self._server.add_secure_port(target, credentials)
            else:
                self._server.add_insecure_port(target)
        except RuntimeError:
            raise StartupError(f"cannot listen on {address} for gRPC") from None

    async def serve(self, stopping: asyncio.Event) -> None:
        await self._host.outside(self._server.start())
        self._started.set()
        await self._stopped.wait()

    async def shutdown(self, deadline: float) -> None:
        await self._started.wait()
        # The App keeps the deadline, so gRPC's own lies beyond it.
        stopping = self._host.outside(self._server.stop(deadline - asyncio.get_running_loop().time() + 60))
        # Clients hear GOAWAY first, so that those whose streams end reconnect elsewhere.
        await asyncio.sleep(0)
        self._health.closed = True
        self._end_streams()
        try:
            # gRPC waits for every client to hang up, which one that is idle or gone may never do.
            while not stopping.done():
                busy = set(self._calls.open)
                await asyncio.wait(busy or [stopping], timeout=None if busy else _LINGER_SECONDS)
                if not busy and not self._calls.open:
                    break
        finally:
            await self._host.outside(self._server.stop(None))
            self._stopped.set()


class _OpenCalls(grpc.GenericRpcHandler):
    """Handles nothing, but is asked first, in each call's own task. An interceptor would cost per message."""

    def __init__(self) -> None:
        self.open: set[asyncio.Future[None]] = set()

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> None:
        if call := asyncio.current_task():
            self.open.add(call)
            call.add_done_callback(self.open.discard)


class _HealthServicer(health_pb2_grpc.HealthServicer):
    """Asks `Health` at each call, so that it never disagrees with /readyz."""

    def __init__(self, health: Health, service_names: Sequence[str]) -> None:
        self._health = health
        self._names = {"", *service_names}
        self.closed = False

    def _status(self, name: str) -> Any:
        if name not in self._names:
            return _Response.SERVICE_UNKNOWN
        return _Response.NOT_SERVING if self._health.failing() else _Response.SERVING

    async def Check(self, request: Any, context: Any) -> Any:
        if request.service not in self._names:
            await context.abort(grpc.StatusCode.NOT_FOUND, "unknown service")
        return _Response(status=self._status(request.service))

    async def Watch(self, request: Any, context: Any) -> AsyncIterator[Any]:
        sent = None
        while True:
            if (status := self._status(request.service)) != sent:
                yield _Response(status=(sent := status))
            if self.closed:
                await context.abort(grpc.StatusCode.UNAVAILABLE, "the server is shutting down")
            await asyncio.sleep(_WATCH_INTERVAL)
