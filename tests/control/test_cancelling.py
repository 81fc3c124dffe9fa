import pytest

from journals.control.cancelling import cancel
from journals.spec.errors import SpecError
from tests.support.acting import act, add_tenant, waiting
from tests.support.journals import TESTER


@pytest.mark.parametrize("selector", ["", " ", "tenant=", "tenant"])
def test_cancelling_by_a_wildcard_needs_consent(region, timeline, selector):
    add_tenant(region, "acme", 2)
    act(region, "delete", selector="tenant=acme", after="1d")
    timeline.settle()
    with pytest.raises(SpecError, match="allow_wildcard"):
        cancel(region, selector=selector, actor=TESTER)
    assert len(waiting()) == 2
    assert cancel(region, selector=selector, allow_wildcard=True, actor=TESTER) == 2
