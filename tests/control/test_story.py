"""An operator offboards a tenant, calls it off, and on another day deletes the wrong prefix."""

from datetime import timedelta

from journals import operations
from journals.catalog.history import list_changes
from journals.control.cancelling import cancel
from journals.control.explaining import explain
from journals.models import Journal
from tests.support.acting import act, add_tenant, counts, states, waiting
from tests.support.journals import TESTER


def offboard(region, selector):
    return [
        act(region, action, selector=selector, after=after, reason="contract ended").operation
        for action, after in [("freeze", None), ("suspend", "7d"), ("delete", "30d")]
    ]


def specs():
    return dict(Journal.objects.values_list("name", "encoded_spec"))


def test_an_offboarded_tenant_is_frozen_then_suspended_then_deleted(region, timeline, small_batches):
    add_tenant(region, "acme", 10)
    add_tenant(region, "other", 2)
    start = timeline.now()
    *_, deletion = offboard(region, "tenant=acme")

    timeline.settle()
    assert states("acme/") == {"frozen"}
    assert [
        (step.action, step.due_at - start) for step in explain(region, "acme/part-000", actor=TESTER)
    ] == [
        ("suspend", timedelta(days=7)),
        ("delete", timedelta(days=30)),
    ]
    for delay, expected in [
        ("6d23h59m59s", {"frozen"}),
        ("1s", {"suspended"}),
        ("22d23h59m59s", {"suspended"}),
        ("1s", {"deleting"}),
        ("23h59m59s", {"deleting"}),
        ("1s", set()),
    ]:
        timeline.advance(delay)
        assert states("acme/") == expected

    assert (states("other/"), waiting(), counts(deletion)) == ({"active"}, [], {"done": 10})
    changes = list_changes(actor=TESTER, region=region, journal="acme/part-007")
    assert [(change.action, change.actor, change.reason) for change in changes][:4] == [
        (action, "tester", "contract ended") for action in ("remove", "delete", "suspend", "freeze")
    ]


def test_an_offboarding_is_called_off_and_a_wrong_delete_is_undone(region, timeline, small_batches):
    add_tenant(region, "acme", 10)
    add_tenant(region, "billing", 7)
    original = specs()
    freeze, suspension, _ = offboard(region, "tenant=acme")

    timeline.advance("2d")
    assert cancel(region, selector="tenant=acme", actor=TESTER) == 10
    operations.undo(freeze, actor=TESTER)
    timeline.advance("40d")
    assert (specs(), waiting(), counts(suspension)) == (original, [], {"cancelled": 10})

    mistake = act(region, "delete", selector="prefix=billing/").operation
    timeline.advance("2d")
    assert states("billing/") == set()
    undo = operations.undo(mistake, actor=TESTER)
    timeline.advance("40d")
    assert (specs(), states(), counts(undo)) == (original, {"active"}, {"done": 7})
