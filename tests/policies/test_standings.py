"""Refusals and exemptions are kept, shown, and can be undone."""

import pytest

from journals.catalog.planning import deleting
from journals.control.cancelling import cancel
from journals.control.explaining import explain
from journals.errors import Forbidden, NotFound, Refused
from journals.models.audit import AuditEntry
from journals.policies.exemptions import lift_exemptions, policies_waiting_on
from journals.policies.refusals import gauges, retry_refusals, troubled_policies
from journals.policies.standings import Standing, count_standings, list_matches
from tests.support.acting import act, add_policy, add_tenant, limited_to, state, states
from tests.support.journals import TESTER, put, remove, spec


@pytest.fixture
def names(region, timeline, small_batches):
    return add_tenant(region, "acme", 5)


def listed(policy, standing, *fields, actor=TESTER):
    return list(list_matches(policy, standing, actor=actor).values_list("journal", *fields))


def refusals():
    return {tuple(sample.labels.values()): sample.value for sample in next(gauges()).samples}


def test_a_refusal_is_shown_and_counted_until_a_retry_works(region, timeline, names):
    for name in names[:2]:
        act(region, "delete", name, grace="9d")
    policy = add_policy(region, selector="tenant=acme", action="freeze")
    timeline.advance("1d")
    reason = "is being deleted; cancel that first"
    assert listed(policy, Standing.REFUSED, "reason") == [(name, reason) for name in names[:2]]
    assert explain(region, names[0], actor=TESTER)[0].obstacle == f"refused: {reason}"
    assert [each.refused for each in troubled_policies(actor=TESTER)] == [2]

    cancel(region, "delete", journal=names[0], actor=TESTER)
    timeline.settle()
    assert (state(names[0]), refusals()) == ("active", {("default", "rule"): 2})
    assert retry_refusals(policy, None, actor=TESTER) == 2
    timeline.settle()
    assert (state(names[0]), refusals()) == ("frozen", {("default", "rule"): 1})

    timeline.advance("9d")
    assert (refusals(), list(troubled_policies(actor=TESTER))) == ({("default", "rule"): 0}, [])


def test_a_refused_removal_is_not_begun_again_and_again(region, timeline, names):
    def object_to_removals(names, cause, **_):
        return dict.fromkeys(names if cause.action == "remove" else (), Refused("the broker rejects it"))

    policy = add_policy(region, selector="tenant=acme", action="delete", grace="1h")
    deleting.connect(object_to_removals)
    try:
        timeline.advance("90m")
    finally:
        deleting.disconnect(object_to_removals)
    assert (states(), count_standings(policy, actor=TESTER)["refused"]) == ({"active"}, 5)


def test_an_exemption_says_who_when_and_why_and_can_be_lifted(region, timeline, names):
    policy = add_policy(region, selector="tenant=acme", action="freeze", after="2d", since="created")
    assert policies_waiting_on(region, names[:3], None) == {"rule": 3}
    for name in names[:3]:
        cancel(region, "freeze", journal=name, actor=TESTER, reason="audit")
    cancelled_at = timeline.now()
    timeline.advance("3d")
    assert listed(policy, Standing.EXEMPT, "by", "reason", "at") == [
        (name, "tester", "audit", cancelled_at) for name in names[:3]
    ]

    assert lift_exemptions(policy, names[:1], actor=TESTER) == (1, 1)
    timeline.settle()
    assert [state(name) for name in names[:2]] == ["frozen", "active"]
    with pytest.raises(NotFound, match="no exempt journal"):
        lift_exemptions(policy, names[:2], actor=TESTER)
    assert lift_exemptions(policy, None, actor=TESTER) == (2, 2)
    timeline.settle()
    assert states() == {"frozen"}
    assert {"policy.exempt", "policy.lift"} < set(AuditEntry.objects.values_list("action", flat=True))


def test_a_list_leaves_out_journals_that_have_gone_or_left_the_readers_reach(region, timeline, names):
    acme = limited_to("tenant=acme")
    policy = add_policy(region, selector="prefix=acme/", action="freeze", after="2d", actor=acme)
    cancel(region, "freeze", journals=names[:3], actor=TESTER)
    remove(region, names[0])
    put(region, spec(names[1], tenant="other"))
    assert listed(policy, Standing.EXEMPT, actor=acme) == [(names[2],)]
    for change in lift_exemptions, retry_refusals:
        with pytest.raises(Forbidden):
            change(policy, None, actor=limited_to("tenant=other"))
