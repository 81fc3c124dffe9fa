import pytest

from tests.api.client import Api
from tests.api.world import World


@pytest.fixture
def api(db):
    return Api("ada", "admin")


@pytest.fixture
def world(timeline):
    return World(timeline)
