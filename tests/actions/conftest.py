import pytest

from journals.actions import firing, following, operations
from tests.support.timeline import timeline  # noqa: F401


@pytest.fixture
def small_batches(monkeypatch):
    for module in firing, following, operations:
        monkeypatch.setattr(module, "BATCH", 3)
