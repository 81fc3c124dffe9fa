"""The App's shutdown (Drain, grace period, second signal) for a worker that `celery worker` started."""

import asyncio
import contextlib
import os
import signal
import threading
from collections.abc import Callable
from typing import Any

from celery import signals

from lifecycle.process.app import Option, build_app, exit_now
from lifecycle.process.celery import abandon_tasks, skip_queued_tasks_when_stopping
from lifecycle.process.host import Process, die_on_next_signal
from lifecycle.process.service import Service, Setup


class StockWorker(Service, Process):
    """Make one from `celeryd_init`. Celery keeps the main thread; at its signal an App starts in another."""

    def __init__(self, worker: Any, *options: Option) -> None:
        Process.__init__(self)
        self._worker = worker
        self._app = build_app(self._init, options)
        self._app.shutdown_plan(self.environ)  # refuses a bad variable now, not at the signal
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._stopped = threading.Event()
        signals.worker_ready.connect(lambda sender, **_: skip_queued_tasks_when_stopping(sender), weak=False)
        signals.worker_process_init.connect(self._prepare_child, weak=False)
        signals.worker_shutting_down.connect(self._begin, weak=False)
        signals.worker_shutdown.connect(self._end, weak=False)

    def _prepare_child(self, **_: object) -> None:
        # Or a signal to the whole process group would kill the tasks in flight.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def _begin(self, *, sig: str, how: str, **_: object) -> None:
        """Runs in Celery's signal handler, which must return for the tasks in flight to finish."""
        if how == "Warm":
            die_on_next_signal()
            self._signal = signal.Signals[sig]
            self._thread.start()

    def _end(self, **_: object) -> None:
        self._stopped.set()
        if self._thread.ident:
            self._thread.join()

    def _run(self) -> None:
        if code := asyncio.new_event_loop().run_until_complete(self._app.run(self)).code:
            exit_now(self, code)

    async def _init(self, setup: Setup) -> list[Service]:
        setup.telemetry.logger.addFilter(lambda record: record.msg != "process.started")  # it did long ago
        return [self]

    def on_stop_signal(self, callback: Callable[[signal.Signals], None]) -> None:
        self._deliver_signal = callback

    async def serve(self, stopping: asyncio.Event) -> None:
        self._deliver_signal(self._signal)  # only now, since a signal during init would skip the Drain
        try:
            await self._app.host.in_thread(self._stopped.wait)
        except asyncio.CancelledError:
            await self._app.host.in_thread(self._abandon)
            raise

    def _abandon(self) -> None:
        abandon_tasks(self._worker)
        for pid in self._worker.pool.info.get("processes", ()):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
