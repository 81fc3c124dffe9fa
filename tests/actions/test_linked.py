"""Operations and cancels where each write is a call to a cluster that may not answer."""

import pytest

from journals import operations
from journals.catalog.regions import edit_region
from journals.control.cancelling import cancel
from journals.errors import Refused
from tests.link.conftest import eu, fake, gazette  # noqa: F401
from tests.support.acting import act, add_policy, counts, states, waiting
from tests.support.journals import TESTER, put

# ruff: noqa: F811


@pytest.fixture
def names(fake, eu, gazette, timeline, small_batches):
    specs = [gazette.spec(f"part-{number}") for number in range(4)]
    put(eu.region, *specs)
    return [spec.name for spec in specs]


@pytest.mark.parametrize("grace", ["0s", "1s"])
def test_an_operation_outwaits_an_outage_and_can_be_undone(fake, eu, gazette, timeline, names, grace):
    fake.stop()
    operation = act(eu.region, "delete", journals=names, grace=grace).operation
    timeline.settle()
    assert (counts(operation), bool(operation.note)) == ({"waiting": 4}, True)
    fake.start()
    timeline.advance("1m")
    assert (counts(operation), gazette.specs()) == ({"done": 4}, {})

    undo = operations.undo(operation, actor=TESTER)
    timeline.settle()
    assert (counts(undo), sorted(gazette.specs()), states()) == ({"done": 4}, names, {"active"})


def test_a_deletion_is_called_off_even_during_an_outage(fake, eu, gazette, timeline, names):
    act(eu.region, "delete", names[0], grace="30s")
    fake.stop()
    assert cancel(eu.region, journal=names[0], actor=TESTER) == 1
    fake.start()
    timeline.advance("1m")
    assert (gazette.specs()[names[0]].flags, states(), waiting()) == (0, {"active"}, [])


def test_a_read_only_link_takes_no_timers_or_policies(eu, names):
    region = edit_region(eu.region, writable=False)
    with pytest.raises(Refused, match="read-only"):
        act(region, "freeze", names[0], after="1h")
    with pytest.raises(Refused, match="read-only"):
        add_policy(region, selector="env=qa", action="freeze")
