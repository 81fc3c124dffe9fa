"""The Celery side: the wake task, and the sweep that arms it from the table."""

import logging
import mmap
import threading
import time
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from celery import bootsteps, shared_task, signals
from celery.concurrency import thread
from django.db import Error as DatabaseError
from django.db import connection

from lifecycle.clock import database_time
from lifecycle.models import Transition
from lifecycle.scheduler import alarm, store
from lifecycle.scheduler.core import Scheduler, schedulers
from lifecycle.scheduler.lanes import Lane, Lanes
from lifecycle.scheduler.queue import TAKE_AHEAD
from lifecycle.scheduler.runner import Runner

logger = logging.getLogger("lifecycle.scheduler")

# A wake works until this long after its time, then lets other tasks in. Each sweep sends another.
TURN = timedelta(seconds=2)
PROMPT = timedelta(milliseconds=250)
SQLITE_POLL_SECONDS = 0.1
TIMES_PER_QUERY = 200

_halted = mmap.mmap(-1, 1)  # shared with prefork children
_lanes: dict[str, Lanes] = {}  # by scheduler


def halt() -> None:
    """Start no more transitions in this worker or its pool. Safe in a signal handler."""
    _halted[0] = 1


def is_halted() -> bool:
    return bool(_halted[0])


def _served() -> list[Scheduler]:
    return [
        scheduler
        for scheduler in schedulers()
        if scheduler.queue.handlers and not scheduler.activity.stopped and scheduler.clock.moves_by_itself
    ]


@shared_task(name=alarm.WAKE_TASK, ignore_result=True, acks_late=False)
def wake(name: str, bucket: int) -> None:
    """Run whatever is due. The message names no transition, so losing or repeating it is harmless."""
    try:
        connection.ensure_connection()  # through which the clock is read
        for scheduler in _served():
            if scheduler.name == name:
                _work(scheduler, bucket)
    except DatabaseError as error:
        _disconnect(error)


class _WorkerRunner(Runner):
    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__(scheduler.queue, scheduler.activity, scheduler.lateness)
        self.scheduler = scheduler
        self.lanes = _lanes.setdefault(scheduler.name, Lanes())

    def should_stop(self) -> bool:
        return is_halted() or super().should_stop()


class _WakeRunner(_WorkerRunner):
    """Runs in Celery's pool, and so leaves whatever may hang on an outside system to other threads."""

    def __init__(self, scheduler: Scheduler, bucket_end: datetime) -> None:
        super().__init__(scheduler)
        self.bucket_end = bucket_end
        # A wake that was prompt found an idle process, so there may be another.
        self.call_for_help = scheduler.clock.now() < bucket_end + PROMPT

    def take(self, only: Mapping[str, object]) -> list[Transition]:
        taken = self.queue.take(
            only, until=self.bucket_end, call_for_help=self.call_for_help, avoid=self.lanes.full()
        )
        self.call_for_help &= not taken
        return taken

    def run(self, taken: list[Transition]) -> None:
        handler, started = self.queue.handlers[taken[0].handler], time.monotonic()
        if not handler.lease:
            super().run(taken)
            if not store.on_postgres():
                # SQLite's other writers poll for its lock, and would find it held for a whole backlog.
                time.sleep(min((time.monotonic() - started) / 5, SQLITE_POLL_SECONDS))
        elif self.lanes.enter(lane := handler.lane_of(taken[0])):
            work = _LaneRunner(self.scheduler).work
            threading.Thread(target=work, args=[lane, taken], name="lifecycle-outside", daemon=True).start()
        else:  # another wake took the last place meanwhile
            self.queue.release(taken)


class _LaneRunner(_WorkerRunner):
    def work(self, lane: Lane, taken: list[Transition]) -> None:
        """Go on with the same destination for a turn, then let one that has waited longer have the place."""
        end = self.queue.clock.now() + TURN
        same_lane = {f'"{column}" =': value for column, value in lane}
        try:
            with self.activity.working():
                self.run(taken)
            while self.queue.clock.now() < end and self.run_next(same_lane):
                pass
        except DatabaseError as error:
            _disconnect(error)
        finally:
            connection.close()
            self.lanes.leave(lane)
        alarm.ring(self.queue.name, [self.queue.clock.now()])


def _work(scheduler: Scheduler, bucket: int) -> None:
    now = scheduler.clock.now
    start, end = alarm.time_of(bucket), alarm.time_of(bucket + 1)
    if start > now() + PROMPT:  # the sender's clock is ahead of this one
        return
    runner = _WakeRunner(scheduler, end)
    _sleep_until(start - TAKE_AHEAD)
    while upcoming := scheduler.queue.waiting(
        {"run_at <": max(end, now())}, limit=1, avoid=runner.lanes.full()
    ):
        _sleep_until(upcoming[0].run_at - TAKE_AHEAD)
        if runner.run_next({}):
            if now() > end + TURN:
                return
        elif now() < end:  # another process got there first, or it was cancelled
            time.sleep(TAKE_AHEAD.total_seconds())
        else:
            return


def _sleep_until(moment: datetime) -> None:
    time.sleep(max((moment - database_time.now()).total_seconds(), 0))


def sweep(scheduler: Scheduler) -> None:
    """Recover abandoned work, and set an alarm for each bucket that holds something, up to the horizon."""
    database_time.synchronize()
    scheduler.queue.recover()
    now = scheduler.clock.now()
    soon = {"run_at <=": now + timedelta(seconds=alarm.HORIZON_SECONDS)}
    while True:
        found = [row.run_at for row in scheduler.queue.waiting(soon, limit=TIMES_PER_QUERY)]
        alarm.ring(scheduler.name, found)
        if len(found) < TIMES_PER_QUERY:
            return
        soon["run_at >="] = alarm.time_of(alarm.bucket_of(max(now, found[-1])) + 1)


def _disconnect(error: Exception) -> None:
    logger.warning("scheduler.database_error", extra={"error": repr(error)})
    connection.close()


class Sweeper(bootsteps.StartStopStep):
    """Sweeps in a thread of its own, so that neither a slow database nor a lost broker stalls the other."""

    requires = ("celery.worker.components:Pool",)

    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent, **options)
        self.stopped = threading.Event()

    def start(self, parent: Any) -> None:
        on_threads = isinstance(parent.pool, thread.TaskPool)
        threading.Thread(target=self._run, args=[on_threads], name="lifecycle-sweep", daemon=True).start()

    def stop(self, parent: Any) -> None:
        self.stopped.set()

    terminate = stop

    def _run(self, on_threads: bool) -> None:
        while not self.stopped.is_set() and not is_halted():
            for scheduler in _served():
                try:
                    sweep(scheduler)
                    # Other pools keep handlers out of this process, or out of other threads.
                    if on_threads and alarm.is_failing():
                        _work(scheduler, alarm.bucket_of(scheduler.clock.now()))
                except DatabaseError as error:
                    _disconnect(error)
                except Exception:  # with this thread gone, no far-off transition would ever run
                    logger.exception("scheduler.sweep_failed", extra={"scheduler": scheduler.name})
            self.stopped.wait(alarm.SWEEP_SECONDS)
        connection.close()


@signals.worker_init.connect
def _join_worker(sender: Any, **_: object) -> None:
    _halted[0] = 0
    alarm.worker_app = sender.app
    sender.app.steps["worker"].add(Sweeper)
    # Or a Redis that is read-only or full, as in a failover, would end the worker.
    sender.app.conf.broker_channel_error_retry = True


@signals.worker_shutdown.connect
@signals.worker_process_shutdown.connect
def _finish_work_outside_the_pool(**_: object) -> None:
    for scheduler in schedulers():
        scheduler.activity.wait()
    for lanes in list(_lanes.values()):
        lanes.wait_until_empty()


@signals.worker_shutting_down.connect
def _halt_on_signal(**_: object) -> None:
    halt()
