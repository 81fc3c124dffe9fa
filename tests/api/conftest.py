import pytest

from tests.api.client import Api
from tests.api.world import World
from tests.support.timeline import timeline  # noqa: F401


@pytest.fixture
def api(db):
    return Api("ada", "admin")


@pytest.fixture
def world(timeline):  # noqa: F811
    return World(timeline)
