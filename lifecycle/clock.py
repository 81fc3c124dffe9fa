"""Where a Scheduler reads the time."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lifecycle.scheduler import Scheduler

Delay = timedelta | float


def as_timedelta(delay: Delay) -> timedelta:
    """A plain number is seconds."""
    return delay if isinstance(delay, timedelta) else timedelta(seconds=delay)


def require_aware(moment: datetime) -> datetime:
    if not isinstance(moment, datetime):
        raise TypeError(f"expected a datetime, not {moment!r}")
    if moment.utcoffset() is None:
        raise ValueError(f"{moment} is a naive datetime; give it a time zone")
    return moment


class Clock:
    """The real time."""

    def now(self) -> datetime:
        return datetime.now(UTC)


class MockClock(Clock):
    """Time that moves only when told to. Workers leave the Schedulers on it alone."""

    def __init__(self, start: datetime | None = None) -> None:
        self._now = super().now() if start is None else require_aware(start).astimezone(UTC)
        self.schedulers: list[Scheduler] = []

    def now(self) -> datetime:
        return self._now

    def advance(self, delay: Delay) -> None:
        """Move the time. Nothing runs until a Scheduler is settled."""
        if (step := as_timedelta(delay)) < timedelta(0):
            raise ValueError(f"a clock cannot move backwards, by {-step}")
        self._now += step
