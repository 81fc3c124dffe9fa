"""Asks Celery to wake a worker at a given time. An alarm that is lost costs only lateness."""

import logging
import os
import threading
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string

from lifecycle.clock import database_time

if TYPE_CHECKING:
    from celery import Celery

logger = logging.getLogger("lifecycle.scheduler")

WAKE_TASK = "lifecycle.wake"
BUCKETS_PER_SECOND = 40
SWEEP_SECONDS = 0.5
# Anything further off is left to a later sweep, so the broker and the workers hold next to nothing.
HORIZON_SECONDS = 1.0
# An alarm rings this long before its bucket, so that Celery's own delays make nothing late.
HEAD_START = timedelta(milliseconds=15)

worker_app: "Celery | None" = None


def bucket_of(moment: datetime) -> int:
    return int(moment.timestamp() * BUCKETS_PER_SECOND)


def time_of(bucket: int) -> datetime:
    return datetime.fromtimestamp(bucket / BUCKETS_PER_SECOND, UTC)


def ring_after_commit(scheduler: str, moments: Iterable[datetime]) -> None:
    horizon = database_time.now() + timedelta(seconds=HORIZON_SECONDS)
    soon = {moment for moment in moments if moment <= horizon}
    if soon and (worker_app or _app_path()):
        transaction.on_commit(partial(ring, scheduler, soon))


def ring(scheduler: str, moments: Iterable[datetime]) -> None:
    now = bucket_of(database_time.now())
    _publisher.add(scheduler, {max(bucket_of(moment), now) for moment in moments})


def _app_path() -> str:
    return getattr(settings, "LIFECYCLE_CELERY_APP", "")


def is_failing() -> bool:
    """Whether the last alarm that this process tried to set was not taken."""
    return _publisher.is_failing


def _publish(app: "Celery", broker: Any, scheduler: str, bucket: int) -> None:
    eta = time_of(bucket) - HEAD_START + database_time.skew()  # Celery goes by the system clock
    app.send_task(
        WAKE_TASK,
        (scheduler, bucket),
        eta=eta if eta > datetime.now(UTC) else None,
        connection=broker,
        retry=False,
        ignore_result=True,
    )


class _Publisher:
    """Publishes from a thread of its own, so that no caller ever waits for the broker."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.is_failing = False
        self._changed = threading.Condition()
        self._armed: set[tuple[int, str]] = set()
        self._unsent: set[tuple[int, str]] = set()
        self._thread: threading.Thread | None = None

    def add(self, scheduler: str, buckets: set[int]) -> None:
        with self._changed:
            # An alarm whose time has come may have rung before the caller committed.
            now = bucket_of(database_time.now() + HEAD_START)
            self._armed = {alarm for alarm in self._armed if alarm[0] > now}
            if not (new := {(bucket, scheduler) for bucket in buckets} - self._armed):
                return
            self._armed |= new
            # While the broker hangs, what is long past is dropped: a sweep finds it.
            stale = now - HORIZON_SECONDS * BUCKETS_PER_SECOND
            self._unsent = {alarm for alarm in self._unsent if alarm[0] > stale} | new
            self._changed.notify()
            if not self._thread:
                self._thread = threading.Thread(target=self._run, name="lifecycle-alarm", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        while True:
            try:
                app = worker_app or import_string(_app_path())
                # A new connection after each failure: the old one may lead to a demoted server.
                with app.connection_for_write() as broker:
                    while True:
                        for bucket, scheduler in self._take_unsent():
                            _publish(app, broker, scheduler, bucket)
                        self.is_failing = False
            except Exception as error:
                if not self.is_failing:
                    logger.warning("alarm.not_published", extra={"error": repr(error)})
                self.is_failing = True
                time.sleep(SWEEP_SECONDS)

    def _take_unsent(self) -> list[tuple[int, str]]:
        with self._changed:
            self._changed.wait_for(lambda: self._unsent)
            alarms, self._unsent = sorted(self._unsent), set()
        return alarms


_publisher = _Publisher()
os.register_at_fork(after_in_child=_publisher.reset)
