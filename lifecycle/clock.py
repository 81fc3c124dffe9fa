"""Where a Scheduler reads the time."""

import time
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import connection

Delay = timedelta | float

_EPOCH = datetime.fromtimestamp(0, UTC)
_MAX_AGE_SECONDS = 10
_READ = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"


def as_timedelta(delay: Delay) -> timedelta:
    """A plain number is seconds."""
    return delay if isinstance(delay, timedelta) else timedelta(seconds=delay)


def require_aware(moment: datetime) -> datetime:
    if not isinstance(moment, datetime):
        raise TypeError(f"expected a datetime, not {moment!r}")
    if moment.utcoffset() is None:
        raise ValueError(f"{moment} is a naive datetime; give it a time zone")
    return moment


class DatabaseTime:
    """The time by the database's clock, which is the one that every process shares.

    It is read now and then, and carried forward between readings by the monotonic clock. So neither a wrong
    system clock nor one that jumps makes anything early.
    """

    def __init__(self) -> None:
        # Nanoseconds from the monotonic clock to the database's. None while the system clock stands in.
        self._offset: int | None = None
        self._read_at = 0.0

    def now(self) -> datetime:
        # By the system clock, since the monotonic one stands still while the machine sleeps.
        if abs(time.time() - self._read_at) > _MAX_AGE_SECONDS:
            self.synchronize()
        return _EPOCH + timedelta(microseconds=self._nanoseconds() // 1000)

    def skew(self) -> timedelta:
        """How far this machine's clock is ahead."""
        return datetime.now(UTC) - self.now()

    def synchronize(self) -> None:
        """Read the clock, if this thread has a connection that is free. SQLite's clock is this machine's."""
        if connection.vendor != "postgresql":
            self._read_at = time.time()
        elif connection.connection is not None:
            self._read(connection.connection)

    def _read(self, postgres: Any) -> None:
        import psycopg

        status = psycopg.pq.TransactionStatus
        if postgres.info.transaction_status not in (status.IDLE, status.INTRANS):
            return
        asked_at = time.monotonic_ns()
        try:
            reading = postgres.execute(_READ).fetchone()[0] * 1000
        except psycopg.Error:  # the caller's next statement meets the same fault
            return
        least, most = reading - time.monotonic_ns(), reading - asked_at
        offset = self._nanoseconds() - time.monotonic_ns()
        # A slow answer says little, so an estimate that it does not contradict stays.
        self._offset = offset if least <= offset <= most else least
        self._read_at = time.time()

    def _nanoseconds(self) -> int:
        return time.time_ns() if self._offset is None else time.monotonic_ns() + self._offset


database_time = DatabaseTime()


class Clock:
    """The real time, as the database has it."""

    # Whether waiting brings a transition due. Alarms, workers and inline calls all rest on that.
    moves_by_itself = True

    def now(self) -> datetime:
        return database_time.now()

    def advance(self, delay: Delay) -> None:
        raise TypeError("the real clock cannot be advanced; put the scheduler on a MockClock")

    def attach(self, scheduler: Any) -> None:
        """Called as a Scheduler is put on this clock."""


class MockClock(Clock):
    """Time that moves only when told to. Workers leave the Schedulers on it alone."""

    moves_by_itself = False

    def __init__(self, start: datetime | None = None) -> None:
        self._now = datetime.now(UTC) if start is None else require_aware(start).astimezone(UTC)
        self.schedulers: list[Any] = []

    def attach(self, scheduler: Any) -> None:
        if scheduler not in self.schedulers:
            self.schedulers.append(scheduler)

    def now(self) -> datetime:
        return self._now

    def advance(self, delay: Delay) -> None:
        """Move the time. Nothing runs until a Scheduler is settled."""
        if (step := as_timedelta(delay)) < timedelta(0):
            raise ValueError(f"a clock cannot move backwards, by {-step}")
        self._now += step
