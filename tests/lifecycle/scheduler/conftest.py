import pytest

from lifecycle.scheduler import Scheduler


def recording(scheduler):
    """Gives the scheduler a handler, "record", that lists what it is called with in `scheduler.ran`."""
    scheduler.ran = []
    scheduler.handler("record")(scheduler.ran.append)
    return scheduler


def keys(transitions):
    return [transition.key for transition in transitions]


@pytest.fixture
def scheduler(mock_scheduler):
    return recording(mock_scheduler)


@pytest.fixture
def real(db):
    """A scheduler on the real clock."""
    scheduler = recording(Scheduler("real"))
    yield scheduler
    scheduler.stop(0)
