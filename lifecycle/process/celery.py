"""A Celery worker as a Service."""

import asyncio
import functools
import threading
from collections.abc import Callable
from typing import Any

from celery import Celery, bootsteps, signals
from celery.worker import state
from celery.worker.consumer import Consumer

from lifecycle.process.service import Service, Setup

# How soon an idle consumer notices that it should stop. Celery's own loops take up to four seconds.
_TICK_SECONDS = 0.05


class CeleryService(Service):
    """Runs tasks on threads, since a process that has started gRPC must not fork.

    From the signal on it starts no task. Those in flight finish, and the rest go back to the broker.
    Celery keeps its stop flag in a module, so a process runs one of these at a time.
    """

    def __init__(self, setup: Setup, app: Celery, *, concurrency: int) -> None:
        self._host = setup.host
        self._app = app
        self._concurrency = concurrency
        self._worker: Any = None

    def is_consuming(self) -> bool:
        """False until the broker is reached, and whenever the connection to it is lost."""
        return self._worker is not None and self._worker.consumer.consuming.is_set()

    async def serve(self, stopping: asyncio.Event) -> None:
        state.should_stop = None
        working: asyncio.Future[Any] = self._host.in_thread(self._work)
        told = asyncio.create_task(stopping.wait())
        await asyncio.wait([working, told], return_when=asyncio.FIRST_COMPLETED)
        told.cancel()
        # An exit code. Calling the worker's stop() from another thread hangs.
        state.should_stop = 0  # type: ignore[assignment]
        signals.worker_shutting_down.send(sender=self._app.main, sig=None, how="Warm", exitcode=0)
        try:
            await working
        except asyncio.CancelledError:
            await self._host.in_thread(abandon_tasks, self._worker)
            raise

    def _work(self) -> None:
        self._worker = self._app.WorkController(
            pool_cls="threads",
            ready_callback=_announce_ready,
            consumer_cls=_Consumer,
            concurrency=self._concurrency,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        )
        self._worker.start()
        if self._worker.exitcode or state.should_stop is None:
            raise RuntimeError("the Celery worker stopped by itself")


def _announce_ready(consumer: Any) -> None:
    """Apps start their recurring work at this signal, which otherwise only `celery worker` sends."""
    skip_queued_tasks_when_stopping(consumer)
    signals.worker_ready.send(sender=consumer)


def abandon_tasks(worker: Any) -> None:
    """Give unfinished tasks back to the broker now, rather than after its visibility timeout."""
    if worker and (tasks := worker.consumer.task_consumer):
        worker.consumer.perform_pending_operations()  # acknowledges the tasks that did finish
        # Restoring alone would feed the tasks to this worker's own open BRPOP, and lose them.
        tasks.channel.close()


def skip_queued_tasks_when_stopping(consumer: Any) -> None:
    """Celery's thread pool would run every prefetched task before it stops."""

    def unless_stopping(run_task: Callable[..., None], *arguments: object) -> None:
        if state.should_stop is None:
            run_task(*arguments)

    if executor := getattr(consumer.pool, "executor", None):
        executor.submit = functools.partial(executor.submit, unless_stopping)


class _Watch(bootsteps.StartStopStep):
    """Tracks the connection to the broker, and keeps the consumer's loop from sleeping long."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, consumer: Any) -> None:
        if consumer.hub:
            consumer.hub.call_repeatedly(_TICK_SECONDS, lambda: None)
        else:
            drain_events = consumer.connection.drain_events
            consumer.connection.drain_events = lambda timeout: drain_events(timeout=_TICK_SECONDS)
        consumer.consuming.set()

    def stop(self, consumer: Any) -> None:
        consumer.consuming.clear()


class _Consumer(Consumer):
    class Blueprint(Consumer.Blueprint):  # type: ignore[misc, valid-type]
        default_steps = [*Consumer.Blueprint.default_steps, _Watch]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.consuming = threading.Event()
        super().__init__(*arguments, **options)
