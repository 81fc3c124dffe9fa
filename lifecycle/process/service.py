"""Services, and the Setup that they are built from."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from lifecycle.process.host import Host, Process
from lifecycle.process.telemetry import Telemetry


class StartupError(Exception):
    """A fault that the operator can fix, such as a port in use. It is reported as one line."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


@dataclass
class Setup:
    """What init, and later the Drain, are given."""

    process: Process
    host: Host
    telemetry: Telemetry
    stop_hooks: list[Callable[[], object]] = field(default_factory=list)

    def on_stop(self, hook: Callable[[], object]) -> None:
        """Call `hook`, plain or async, once the Services have stopped or init has failed. Newest first."""
        self.stop_hooks.append(hook)

    async def call(self, function: Callable[..., object], *arguments: object) -> None:
        """Run an async function on the loop, or a plain one in a thread."""
        if inspect.iscoroutinefunction(function):
            await function(*arguments)
        elif inspect.isawaitable(result := await self.host.in_thread(function, *arguments)):
            await result


class Service:
    async def serve(self, stopping: asyncio.Event) -> None:
        """Work until `stopping` is set or, if a load balancer routes here, until `shutdown`.

        Returning or raising any earlier shuts the App down.
        """
        raise NotImplementedError

    async def shutdown(self, deadline: float) -> None:
        """Called after the Drain. This and `serve` are cancelled at `deadline`, on the loop's clock."""


class Job(Service):
    """Runs `work(stopping)` once, in a span. The App ends when it does."""

    def __init__(self, setup: Setup, work: Callable[[asyncio.Event], Awaitable[object]]) -> None:
        self._tracer = setup.telemetry.tracer
        self._work = work

    async def serve(self, stopping: asyncio.Event) -> None:
        with self._tracer.start_as_current_span("job"):
            await self._work(stopping)
