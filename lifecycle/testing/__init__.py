"""Fake time for schedulers and processes. The pytest fixtures are in `lifecycle.testing.fixtures`."""

from lifecycle.clock import MockClock
from lifecycle.testing.host import FakeHost
from lifecycle.testing.process import FakeProcess, start, with_app, with_args, with_env, with_stdin
from lifecycle.testing.settling import advance_and_settle_all, forget
from lifecycle.testing.telemetry import RecordedTelemetry

__all__ = [
    "FakeHost",
    "FakeProcess",
    "MockClock",
    "RecordedTelemetry",
    "advance_and_settle_all",
    "forget",
    "start",
    "with_app",
    "with_args",
    "with_env",
    "with_stdin",
]
