import pytest

from tests.stores.test_operations import shell
from tests.support.journals import put, spec


@pytest.mark.parametrize(
    "line",
    [
        "journals list -l replication=1",
        "journals schedule -l replication=1 freeze --preview",
        "journals schedule -l replication=1 freeze",
        "policies add rule freeze -l replication=1",
    ],
)
def test_a_field_in_a_selector_gets_a_hint(region, line):
    put(region, spec("tt/a"))
    assert "no journal has a label replication" in shell(line)
