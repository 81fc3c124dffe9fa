"""Fake time for tests. The pytest fixtures are in `lifecycle.testing.fixtures`."""

from lifecycle.clock import MockClock
from lifecycle.testing.settling import advance_and_settle_all, forget

__all__ = ["MockClock", "advance_and_settle_all", "forget"]
