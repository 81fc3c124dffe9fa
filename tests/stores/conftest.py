import os

import pytest

from tests.support.s3 import CREDENTIALS, S3, proxy_to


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
