"""A pytest plugin: name it in `pytest_plugins`. It needs pytest-django."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest
from django.utils.module_loading import autodiscover_modules

from lifecycle.testing import MockClock, forget

if TYPE_CHECKING:
    from lifecycle.scheduler import Scheduler


@pytest.fixture
def mock_clock() -> Iterator[MockClock]:
    """A MockClock that every Scheduler of the project is on for the length of the test."""
    from lifecycle.scheduler import schedulers

    autodiscover_modules("tasks")
    clock = MockClock()
    originals = {scheduler: scheduler.clock for scheduler in schedulers()}
    for scheduler in originals:
        scheduler.clock = clock
    yield clock
    for scheduler, original in originals.items():
        scheduler.clock = original
    forget(clock)


@pytest.fixture
def mock_scheduler(db: None, mock_clock: MockClock) -> Iterator["Scheduler"]:
    """A new Scheduler with no handlers, on `mock_clock`."""
    from lifecycle.scheduler import Scheduler

    scheduler = Scheduler("test", mock_clock)
    yield scheduler
    scheduler.stop(0)  # or it could run a later test's transitions before it is collected
