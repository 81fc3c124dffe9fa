import os

import pytest

from journals.stores import client
from tests.stores.layouts import Cloud, Disk
from tests.support.s3 import CREDENTIALS, S3, proxy_to
from tests.support.timeline import timeline  # noqa: F401


@pytest.fixture(scope="session")
def s3_server():
    with S3() as server:
        yield server


@pytest.fixture
def no_cloud_variables(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("AWS_", "GOOGLE_", "AZURE_")):
            monkeypatch.delenv(name)


@pytest.fixture
def s3(s3_server, no_cloud_variables, monkeypatch):
    """The server, with its credentials in the environment."""
    for name, value in CREDENTIALS.items():
        monkeypatch.setenv(name, value)
    return s3_server


@pytest.fixture
def proxy(s3):
    with proxy_to(s3.endpoint) as proxy:
        yield proxy


@pytest.fixture
def disk(region, tmp_path, timeline):  # noqa: F811
    disk = Disk(tmp_path / "root")
    disk.register(region)
    return disk


@pytest.fixture
def cloud(region, s3, proxy, timeline, monkeypatch):  # noqa: F811
    """A bucket that Almanac reaches through the proxy. A fault shows at once, with no retry."""
    monkeypatch.setitem(client._RETRIES, "max_retries", 0)
    cloud = Cloud(s3, proxy.endpoint)
    cloud.register(region)
    return cloud


@pytest.fixture(params=["disk", "cloud"])
def store(request):
    return request.getfixturevalue(request.param)
