import os
from contextlib import closing

import pytest

from journals.cluster.client import Cluster
from tests.link.conftest import fake, gazette  # noqa: F401
from tests.support.fake_broker import FakeBroker
from tests.support.fake_consumer import FakeConsumer
from tests.support.gazette import Shards


@pytest.fixture
def cluster(gazette, monkeypatch):  # noqa: F811
    monkeypatch.setenv("EU_KEYS", gazette.token)
    with closing(Cluster(gazette.address, "EU_KEYS")) as cluster:
        yield cluster


@pytest.fixture
def fake_consumer(fake):  # noqa: F811
    with FakeConsumer(fake) as consumer:
        yield consumer


@pytest.fixture
def shards(request, gazette):  # noqa: F811
    """On the consumer that goes with the test's broker."""
    if isinstance(gazette.broker, FakeBroker):
        address = request.getfixturevalue("fake_consumer").address
    else:
        address = os.environ["ALMANAC_TEST_GAZETTE_CONSUMER"]
    with closing(Shards(gazette, address)) as shards:
        yield shards
