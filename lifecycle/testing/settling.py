"""Settling for a test that holds the clock rather than the Schedulers."""

from lifecycle.clock import Delay, MockClock


def advance_and_settle_all(clock: MockClock, delay: Delay = 0) -> None:
    """Advance the clock and run what is then due on each of its Schedulers, but not what that schedules."""
    from lifecycle.scheduler.settling import settle  # needs Django's models, which this package does not

    clock.advance(delay)
    settle([scheduler.runner for scheduler in clock.schedulers if scheduler.clock is clock])


def forget(clock: MockClock) -> None:
    """Let go of the Schedulers that have been put on this clock."""
    clock.schedulers.clear()
