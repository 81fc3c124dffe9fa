"""Which changes to a policy wait for a second person."""

import pytest

from journals.catalog.approvals import set_threshold
from journals.control import approving
from journals.control.cancelling import cancel
from journals.errors import Refused
from journals.models import Policy
from journals.policies import resume_policy, save_policy, set_enabled
from journals.policies.exemptions import lift_exemptions
from journals.policies.files import import_policies
from journals.policies.selectors import save_selector
from tests.control.requests import ADA, BOB, SHELL, approve, latest, needs_approval
from tests.support.acting import (
    act,
    add_policy,
    add_tenant,
    state,
    states,
)
from tests.support.journals import put, spec


@pytest.fixture(autouse=True)
def names(region, timeline, small_batches):
    names = add_tenant(region, "acme", 6)
    set_threshold(region, 2, actor=SHELL)
    return names


@pytest.fixture
def policy(region):
    policy = add_policy(region, selector="tenant=acme", action="delete", after="9d", enabled=False, actor=ADA)
    with needs_approval():
        set_enabled(policy, True, actor=ADA)
    return policy


def test_a_policy_that_destroys_is_enabled_by_its_approval(region, timeline, policy):
    assert not Policy.objects.get().enabled
    assert approving.facts_of(latest()).items() >= {"selector": "tenant=acme", "after": "9d"}.items()
    assert (approve().state, Policy.objects.get().enabled) == ("used", True)
    timeline.advance("9d")
    assert states() == {"deleting"}
    set_enabled(policy, False, actor=ADA)
    with needs_approval():
        set_enabled(policy, True, actor=ADA)


def test_one_person_cannot_lift_more_exemptions_than_they_could_delete(region, timeline, policy, names):
    approve()
    cancel(region, selector="tenant=acme", actor=BOB)
    with pytest.raises(Refused, match="second person"):
        lift_exemptions(policy, None, actor=ADA)
    assert lift_exemptions(policy, names[:2], actor=ADA).journals == 2
    timeline.advance("9d")
    assert [state(name) for name in names] == ["deleting"] * 2 + ["active"] * 4


def test_a_policys_request_counts_only_what_meets_its_conditions(region, names):
    act(region, "freeze", names[0])
    with needs_approval():
        add_policy(
            region, selector="tenant=acme", where="state=frozen", action="delete", after="9d", actor=ADA
        )
    assert latest().total == 1
    act(region, "freeze", names[1])
    with pytest.raises(Refused, match="now reach 2"):
        approve()


def test_an_edit_between_request_and_approval_is_not_enabled(region, policy):
    save_policy(region, {"after": "1s"}, actor=ADA, policy=policy)
    approve()
    assert not Policy.objects.get().enabled
    with needs_approval():
        set_enabled(policy, True, actor=ADA)


def test_a_policys_request_lapses_when_it_matches_more(region, policy):
    put(region, spec("acme/new", tenant="acme"))
    with pytest.raises(Refused, match="now reach 7"):
        approve()


@pytest.mark.parametrize(
    "edit",
    [
        {"after": "1d"},
        {"selector": "tenant in (acme, b)"},
        {"grace": "1s"},
        {"cap": 9999},
        {"since": "created"},
    ],
)
def test_widening_a_policy_waits_and_narrowing_it_does_not(region, policy, edit):
    approve()
    save_policy(region, {"after": "20d", "cap": 10, "name": "renamed"}, actor=ADA, policy=policy)
    with needs_approval():
        save_policy(region, edit, actor=ADA, policy=policy)
    approve()
    save_policy(region, edit, actor=ADA, policy=policy)
    assert latest().state == "used"


def test_no_file_or_saved_selector_widens_a_policy(region):
    with needs_approval():
        import_policies(
            region, b"policies: [{name: p, selector: env=qa, action: release, enabled: true}]", actor=ADA
        )
    save_selector(region, "few", "tenant=none", actor=ADA)
    policy = add_policy(region, saved_selector="few", action="freeze", actor=ADA)
    with needs_approval():
        save_policy(region, {"action": "delete"}, actor=ADA, policy=policy)
    approve()
    save_policy(region, {"action": "delete"}, actor=ADA, policy=policy)
    with needs_approval():
        save_selector(region, "few", "tenant=acme", actor=ADA)
    assert Policy.objects.get().selector == "tenant=none"


def test_going_past_a_policys_cap_waits(region, timeline, policy):
    approve()
    save_policy(region, {"cap": 1}, actor=ADA, policy=policy)
    timeline.advance("9d")
    with needs_approval():
        resume_policy(policy, actor=ADA)
    assert states() == {"active"}
    approve()
    timeline.settle()
    assert states() == {"deleting"}
