"""What an App takes from the operating system. `lifecycle.testing` replaces both halves."""

import asyncio
import concurrent.futures
import contextvars
import os
import signal
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, NamedTuple, Self, TextIO, TypeVar

T = TypeVar("T")

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `host:port` or `[::1]:port`. As in Go, `:port` is every interface."""
        host, colon, port = text.strip().rpartition(":")
        bracketed = host.startswith("[") and host.endswith("]")
        if not (colon and port.isdecimal() and 0 < int(port) < 65536 and (bracketed or ":" not in host)):
            raise ValueError(f"{text!r} is not HOST:PORT with a port from 1 to 65535")
        return cls(host.strip("[]") or "0.0.0.0", int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Host:
    """The network and threads."""

    def listen(self, address: Address) -> socket.socket:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        listener = socket.create_server(address, family=family, dualstack_ipv6=address.host == "::")
        # Connections inherit this. Without it a body waits 40 ms for the ACK of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def dial(self, address: Address) -> socket.socket:
        return socket.create_connection(address)

    def grpc_target(self, address: Address) -> str:
        """The address as gRPC, which opens its own sockets, must be given it."""
        return str(address)

    def in_thread(self, function: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
        """Call a blocking function in a thread of its own, which cannot keep the process alive."""
        result: concurrent.futures.Future[T] = concurrent.futures.Future()
        result.set_running_or_notify_cancel()

        def call() -> None:
            try:
                result.set_result(function(*arguments))
            except Exception as error:
                result.set_exception(error)
            except BaseException as error:  # a SystemExit would tear down the loop that awaits it
                result.set_exception(RuntimeError(repr(error)))

        threading.Thread(target=contextvars.copy_context().run, args=[call], daemon=True).start()
        return self.outside(asyncio.wrap_future(result))

    def outside(self, work: Awaitable[T]) -> asyncio.Future[T]:
        """Mark work that goes on off the loop, which a test's fake clock must not run ahead of."""
        return asyncio.ensure_future(work)

    def from_thread(self, coroutine: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop) -> T:
        """Block a thread that `in_thread` started until the loop has run the coroutine."""
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()


class Process:
    """The environment, arguments, standard streams and signals."""

    # That of the App which runs here, for its telemetry to export through.
    host = Host()

    def __init__(self) -> None:
        self.environ: Mapping[str, str] = os.environ
        self.args: Sequence[str] = sys.argv
        self.stdin: TextIO = sys.stdin
        self.stdout: TextIO = sys.stdout
        self.stderr: TextIO = sys.stderr

    def on_stop_signal(self, callback: Callable[[signal.Signals], None]) -> None:
        """Call back on the running loop at the first SIGTERM or SIGINT. The second ends the process."""
        for number in STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, callback, number)
            # The loop still hears the signal, on its wakeup socket. This runs even while it is blocked.
            signal.signal(number, lambda *_: die_on_next_signal())


def die_on_next_signal() -> None:
    # The kernel gives a container's first process no default action.
    action = signal.SIG_DFL if os.getpid() != 1 else lambda number, _: os._exit(128 + number)
    for number in STOP_SIGNALS:
        signal.signal(number, action)
