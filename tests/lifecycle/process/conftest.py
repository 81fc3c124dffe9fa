import contextlib

import pytest

from lifecycle.testing import start


@pytest.fixture
def run():
    """Start an App of the given Services, in fake time."""
    with contextlib.ExitStack() as stack:

        def run(services, *options):
            async def init(setup):
                return services

            return stack.enter_context(start(services if callable(services) else init, *options))

        yield run
