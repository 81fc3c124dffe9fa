"""Each way to make a policy destroy more passes the region's approvals."""

import pytest

from journals.access.actors import Actor
from journals.catalog.approvals import ApprovalNeeded, set_threshold
from journals.control.approving import approve
from journals.models import Policy
from journals.models.approval import Approval
from journals.policies import resume_policy, save_policy, set_enabled
from journals.policies.files import export_policies, import_policies
from journals.policies.selectors import save_selector
from tests.support.acting import add_policy, add_tenant, states
from tests.support.journals import TESTER

SECOND = Actor.unlimited("second")


@pytest.fixture
def policy(region, timeline):
    add_tenant(region, "acme", 3)
    save_selector(region, "leaving", "tenant=none", actor=TESTER)
    fields = {"saved_selector": "leaving", "where": "replication=1", "quiet_for": "2d", "cap": 2}
    policy = add_policy(region, action="delete", **fields)
    set_threshold(region, 0, actor=Actor.unlimited("shell:root"))
    return policy


def edit(**fields):
    return lambda policy: save_policy(policy.region, fields, actor=TESTER, policy=policy)


@pytest.mark.parametrize(
    "widen",
    [
        edit(selector="tenant=acme"),
        edit(where=None),
        edit(quiet_for="1h"),
        edit(even_if_used=True),
        edit(cap=9),
        lambda policy: save_selector(policy.region, "leaving", "tenant=acme", actor=TESTER),
        lambda policy: import_policies(
            policy.region, "{name: new, selector: tenant=acme, action: erase, enabled: true}", actor=TESTER
        ),
    ],
)
def test_a_wider_policy_is_stored_only_once_it_is_approved(region, policy, widen):
    before = export_policies(region, actor=TESTER)
    with pytest.raises(ApprovalNeeded):
        widen(policy)
    assert export_policies(region, actor=TESTER) == before
    approve(Approval.objects.get(), actor=SECOND)
    widen(policy)
    assert export_policies(region, actor=TESTER) != before


def test_enabling_and_resuming_wait_and_disabling_does_not(timeline, policy):
    edit(enabled=False, selector="tenant=acme")(policy)
    for change in (
        lambda: set_enabled(policy, True, actor=TESTER),
        lambda: resume_policy(policy, actor=TESTER),
    ):
        with pytest.raises(ApprovalNeeded):
            change()
        timeline.settle()
        assert states() == {"active"}
        approve(Approval.objects.get(state="pending"), actor=SECOND)
        timeline.settle()
    assert (states(), Policy.objects.get().status) == ({"deleting"}, "enabled")
