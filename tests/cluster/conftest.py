from tests.link.conftest import fake, gazette  # noqa: F401
