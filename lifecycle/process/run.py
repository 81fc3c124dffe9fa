"""One run of an App: init, serve, the Drain, shutdown, stop hooks, telemetry."""

import asyncio
import contextlib
import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lifecycle.process.drain import Drain, DrainContext, ServiceReturned, Signalled, whereabouts
from lifecycle.process.service import Service, Setup, StartupError

# Past the deadline, cancelled Services get this long to hand their work back, and stop hooks as long again.
CLEANUP_SECONDS = 1.5
# The most that a run lasts past the deadline, clean-up included. With the exit itself, under 5 s.
TELEMETRY_SECONDS = 4.5
# A Drain that lasts says this often what it is waiting for.
DRAIN_REPORT_SECONDS = 10


@dataclass(frozen=True)
class ExitStatus:
    """`cause` has a line for each failure, such as `drain: the balancer is down`."""

    code: int
    cause: str = ""


class Run:
    def __init__(
        self, setup: Setup, drain: Drain | None, drain_timeout: float | None, grace_period: float
    ) -> None:
        self._setup = setup
        self._drain = drain
        self._drain_timeout = math.inf if drain_timeout is None else drain_timeout
        self._grace_period = grace_period
        self._log = setup.telemetry.logger
        self._loop = asyncio.get_running_loop()
        self._cause: asyncio.Future[BaseException] = self._loop.create_future()
        self._stopping = asyncio.Event()
        self._failures: list[str] = []
        self._exit_code = 0

    async def to_end(self, init: Callable[[Setup], Awaitable[Sequence[Service]]]) -> ExitStatus:
        self._setup.process.on_stop_signal(lambda number: self._stop(Signalled(number)))
        steps = asyncio.create_task(self._steps(init))
        while not steps.done():
            try:
                await asyncio.shield(steps)
            except asyncio.CancelledError as cancelled:
                self._stop(cancelled)
        return steps.result()

    def _stop(self, cause: BaseException) -> None:
        if not self._cause.done():
            self._cause.set_result(cause)
            self._stopping.set()
            self._log.info("process.stopping", extra={"cause": str(cause) or "cancelled"})

    async def _steps(self, init: Callable[[Setup], Awaitable[Sequence[Service]]]) -> ExitStatus:
        services = await self._init(init)
        serving = [asyncio.create_task(self._serve(service)) for service in services]
        if serving:
            self._log.info("process.started")
            await self._run_drain(await self._cause, serving)
        deadline = self._loop.time() + self._grace_period
        closing = [asyncio.create_task(self._attempt("shutdown", s.shutdown(deadline))) for s in services]
        await self._finish("shutdown", serving + closing, deadline)
        await self._run_stop_hooks(deadline)
        status = ExitStatus(self._exit_code, "\n".join(self._failures))
        if serving:
            self._log.info("process.stopped", extra={"code": status.code})
        await self._flush_telemetry(min(deadline, self._loop.time()) + TELEMETRY_SECONDS)
        return status

    async def _init(self, init: Callable[[Setup], Awaitable[Sequence[Service]]]) -> Sequence[Service]:
        """The Services, or none if init fails or the shutdown overtakes it."""
        services: list[Service] = []

        async def build() -> None:
            services.extend(await init(self._setup))

        building: asyncio.Future[Any] = asyncio.create_task(self._attempt("init", build()))
        await asyncio.wait([building, self._cause], return_when=asyncio.FIRST_COMPLETED)
        if building.cancel():
            await asyncio.wait([building], timeout=CLEANUP_SECONDS)
        return services

    async def _serve(self, service: Service) -> None:
        self._stop(ServiceReturned(await self._attempt("serve", service.serve(self._stopping))))

    async def _run_drain(self, cause: BaseException, serving: list[asyncio.Task[None]]) -> None:
        if not self._drain or all(task.done() for task in serving):
            return
        context = DrainContext(cause, asyncio.gather(*serving, return_exceptions=True), self._setup.host)
        draining = asyncio.create_task(
            self._attempt("drain", self._setup.call(self._drain, context, self._setup))
        )
        waited = 0.0
        while True:
            step = min(DRAIN_REPORT_SECONDS, self._drain_timeout - waited)
            if (await asyncio.wait([draining], timeout=step))[0]:
                return
            waited += step
            place = whereabouts(self._drain, draining)
            if waited >= self._drain_timeout:
                self._fail("drain", TimeoutError(f"still waiting after {waited:g} s, in {place}"))
                draining.cancel()
                return
            self._log.warning("process.draining", extra={"seconds": waited, "waiting_in": place})

    async def _run_stop_hooks(self, deadline: float) -> None:
        """They share the grace period. Those left when it is over are still called, in a failed App."""
        for hook in reversed(self._setup.stop_hooks):
            end = deadline if self._loop.time() < deadline else deadline + 2 * CLEANUP_SECONDS
            running = asyncio.create_task(self._attempt("stop", self._setup.call(hook)))
            await self._cut_off("stop", [running], end)

    async def _finish(self, step: str, tasks: Sequence[asyncio.Task], deadline: float) -> None:
        if tasks and (late := await self._cut_off(step, tasks, deadline)):
            await asyncio.wait(late, timeout=CLEANUP_SECONDS)

    async def _cut_off(self, step: str, tasks: Sequence[asyncio.Task], deadline: float) -> set[asyncio.Task]:
        """Wait until the deadline, then cancel and return those that are late."""
        if late := (await asyncio.wait(tasks, timeout=deadline - self._loop.time()))[1]:
            self._fail(step, TimeoutError(f"still busy after the grace period of {self._grace_period:g} s"))
        for task in late:
            task.cancel()
        return late

    async def _flush_telemetry(self, deadline: float) -> None:
        # A collector that is down costs spans. It does not fail the process.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                await self._setup.call(self._setup.telemetry.shutdown)

    async def _attempt(self, step: str, work: Awaitable[object]) -> BaseException | None:
        """Await one step. Its error fails the run, but never the steps that follow."""
        try:
            await work
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            self._fail(step, error)
            return error
        return None

    def _fail(self, step: str, error: BaseException) -> None:
        text = str(error) or type(error).__name__
        self._failures.append(f"{step}: {text}")
        self._exit_code = 1
        if isinstance(error, StartupError):
            self._exit_code = error.exit_code
            print(text, file=self._setup.process.stderr)
        else:
            trace = error if error.__traceback__ else None
            self._log.error("process.failed", extra={"step": step, "error": text}, exc_info=trace)
