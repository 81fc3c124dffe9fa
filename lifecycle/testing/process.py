"""`start`: the App that `main` would run, on a fake process and host, in fake time."""

import asyncio
import io
import signal
from collections.abc import Callable, Mapping
from typing import Self, TypeVar

from lifecycle.process import App, ExitStatus, Init, Option, Process
from lifecycle.process.app import build_app
from lifecycle.testing.host import FakeHost, FakeTimeLoop

T = TypeVar("T")


class FakeProcess(Process):
    """The App runs only inside these methods, so between them a test sees it standing still."""

    stdout: io.StringIO
    stderr: io.StringIO

    def __init__(self, app: App) -> None:
        self.app = app
        self.environ = {}
        self.args = ["app"]
        self.stdin = io.StringIO()
        self.stdout = io.StringIO()
        self.stderr = io.StringIO()
        self.status: ExitStatus | None = None
        self._on_signal: Callable[[signal.Signals], None] | None = None

    def on_stop_signal(self, callback: Callable[[signal.Signals], None]) -> None:
        self._on_signal = callback

    def _launch(self) -> None:
        self._loop = FakeTimeLoop()
        self._run = self._loop.create_task(self.app.run(self))
        self._run.add_done_callback(lambda _: self._loop.stop())
        self.advance(0)

    @property
    def now(self) -> float:
        """Fake seconds since the start."""
        return self._loop.time()

    def advance(self, seconds: float) -> None:
        """Let fake time pass, until the App has nothing left to do at that time or has exited."""
        if self.status is None:
            if not self._run.done():
                self._loop.run_for(seconds)
            self.status = self._run.result() if self._run.done() else None

    def wait(self, timeout: float = 600) -> ExitStatus:
        self.advance(timeout)
        if self.status is None:
            raise TimeoutError(f"the App is still running after {timeout} s of fake time")
        return self.status

    def signal(self, number: signal.Signals = signal.SIGTERM) -> None:
        """The first signal starts the shutdown. A second ends the process at once."""
        callback, self._on_signal = self._on_signal, None
        if callback:
            self._loop.call_soon(callback, number)
            self.advance(0)
        elif self.status is None:
            self.status = ExitStatus(128 + number, f"killed by {number.name}")

    def cancel(self, reason: str | None = None) -> None:
        """Cancel the run, as a program that embeds the App would."""
        self._run.cancel(reason)
        self.advance(0)

    def call(self, client: Callable[[], T]) -> T:
        """Run a blocking client, such as an HTTP request, while the App answers it."""

        async def in_thread() -> T:
            return await self.app.host.in_thread(client)

        calling = self._loop.create_task(in_thread())
        self.advance(0)
        while not calling.done():
            self._loop.run_for(0.01)
        return calling.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Cancel whatever still runs."""
        for task in asyncio.all_tasks(self._loop):
            task.cancel()
        self._loop.run_for(0)
        self._loop.close()


StartOption = Callable[[FakeProcess], None]


def with_app(*options: Option) -> StartOption:
    """The options that `main` would be given."""

    def apply(process: FakeProcess) -> None:
        for option in options:
            option(process.app)

    return apply


def with_env(variables: Mapping[str, str]) -> StartOption:
    return lambda process: setattr(process, "environ", dict(variables))


def with_args(*arguments: str) -> StartOption:
    return lambda process: setattr(process, "args", ["app", *arguments])


def with_stdin(text: str) -> StartOption:
    return lambda process: setattr(process, "stdin", io.StringIO(text))


def start(init: Init, *options: StartOption) -> FakeProcess:
    """Run the App until it first has to wait. Use the result in a `with` block."""
    process = FakeProcess(build_app(init, (), FakeHost()))
    for option in options:
        option(process)
    process._launch()
    return process
