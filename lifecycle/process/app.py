"""The App, the options that change it, and `main`."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

from lifecycle.durations import SECOND, parse_go_duration
from lifecycle.process.drain import Drain, drain_delay
from lifecycle.process.host import Host, Process
from lifecycle.process.run import ExitStatus, Run
from lifecycle.process.service import Service, Setup
from lifecycle.process.telemetry import Telemetry, TelemetryBuilder

Init = Callable[[Setup], Awaitable[Sequence[Service]]]


@dataclass
class App:
    init: Init
    host: Host
    telemetry: TelemetryBuilder = Telemetry.from_environment
    grace_period: float = 20
    drain: Drain | None = None
    drain_timeout: float | None = None

    def shutdown_plan(self, environ: Mapping[str, str]) -> tuple[Drain | None, float]:
        """The Drain and the grace period, once the environment has had its say."""
        delay = _duration(environ, "HUMUS_SHUTDOWN_DRAIN_DELAY")
        grace = _duration(environ, "HUMUS_SHUTDOWN_GRACE_PERIOD")
        grace = self.grace_period if grace is None else grace
        if grace <= 0:
            raise ValueError("the grace period (HUMUS_SHUTDOWN_GRACE_PERIOD) must be more than zero")
        return self.drain if delay is None else drain_delay(delay), grace

    async def run(self, process: Process) -> ExitStatus:
        """Run to the end. Cancelling this starts an orderly shutdown, as a signal does."""
        try:
            drain, grace = self.shutdown_plan(process.environ)
            process.host = self.host
            telemetry = self.telemetry(process)
        except ValueError as error:
            print(error, file=process.stderr)
            return ExitStatus(os.EX_CONFIG, str(error))
        return await Run(Setup(process, self.host, telemetry), drain, self.drain_timeout, grace).to_end(
            self.init
        )


def _duration(environ: Mapping[str, str], name: str) -> float | None:
    """Seconds, from Go's syntax: the same manifest configures Go services."""
    if not (text := environ.get(name, "").strip()):
        return None
    try:
        nanos = parse_go_duration(text)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    if nanos < 0:
        raise ValueError(f"{name}: {text!r} must not be negative")
    return nanos / SECOND


Option = Callable[[App], None]


def with_host(host: Host) -> Option:
    return lambda app: setattr(app, "host", host)


def with_telemetry(builder: TelemetryBuilder) -> Option:
    return lambda app: setattr(app, "telemetry", builder)


def with_grace_period(seconds: float) -> Option:
    return lambda app: setattr(app, "grace_period", seconds)


def with_drain(drain: Drain | None) -> Option:
    return lambda app: setattr(app, "drain", drain)


def with_drain_timeout(seconds: float | None) -> Option:
    """A Drain that takes longer fails the App, and the shutdown goes on without it."""
    return lambda app: setattr(app, "drain_timeout", seconds)


def build_app(init: Init, options: Iterable[Option], host: Host | None = None) -> App:
    if not callable(init):
        raise TypeError(f"init must be an async function, not {init!r}")
    app = App(init, host or Host())
    for option in options:
        option(app)
    return app


def main(init: Init, *options: Option) -> NoReturn:
    """Run the Services that `init` returns as this process, and exit with their status."""
    app = build_app(init, options)
    process = Process()
    exit_now(process, asyncio.new_event_loop().run_until_complete(app.run(process)).code)


def exit_now(process: Process, code: int) -> NoReturn:
    """Exit without joining threads, as `sys.exit` would: one that is stuck must not outlast the deadline."""
    with contextlib.suppress(OSError):
        process.stdout.flush()
        process.stderr.flush()
    os._exit(code)
