import os
from contextlib import closing

import pytest

from tests.link.linked import Linked
from tests.support.fake_broker import FakeBroker
from tests.support.gazette import Gazette, RealBroker


@pytest.fixture
def fake():
    with FakeBroker() as broker:
        yield broker


@pytest.fixture
def gazette(request):
    """On a real broker if one is given, unless the test asks for `fake` to stage a fault."""
    is_real = os.environ.get("ALMANAC_TEST_GAZETTE") and "fake" not in request.fixturenames
    gazette = Gazette(RealBroker() if is_real else request.getfixturevalue("fake"))
    yield gazette
    if is_real:
        gazette.delete(*gazette.listing())
    gazette.close()


@pytest.fixture
def eu(db, gazette, monkeypatch):
    monkeypatch.setenv("EU_KEYS", gazette.token)
    with closing(Linked(gazette.address, gazette.broker.settle)) as linked:
        yield linked
