"""A policy acts with its author's present rights."""

import pytest
from django.contrib.auth.models import Group, User

from journals.access.users import actor_for
from journals.control.explaining import explain
from journals.models.audit import AuditEntry
from journals.models.grant import Grant
from journals.policies import adopt_policy, delete_policy, resume_policy, save_policy, set_enabled
from journals.policies.selectors import delete_selector, save_selector
from tests.support.acting import add_policy, add_tenant, state, states, stored
from tests.support.journals import TESTER


def deactivate(user):
    user.is_active = False
    user.save()


def demote(user):
    user.groups.set(Group.objects.filter(name="viewer"))


def limit(user):
    Grant.objects.create(user=user, all_regions=True, selector="tenant=other")


@pytest.fixture
def bob(region, timeline):
    add_tenant(region, "acme", 3)
    user = User.objects.create_user("bob")
    user.groups.set(Group.objects.filter(name="operator"))
    return user


@pytest.mark.parametrize("leaves_after", ["1m", "11m"])
@pytest.mark.parametrize(
    ("leave", "reason"),
    [
        (deactivate, "bob is deactivated"),
        (User.delete, "bob has been removed"),
        (demote, "bob is no longer an operator"),
        (limit, "grants of its author bob"),
    ],
)
def test_a_leavers_policy_pauses_until_it_is_adopted(region, timeline, bob, leave, reason, leaves_after):
    policy = add_policy(
        region, selector="tenant=acme", action="delete", after="10m", grace="10m", actor=actor_for(bob)
    )
    timeline.advance(leaves_after)
    before = states()
    leave(bob)
    timeline.advance("25m")
    policy.refresh_from_db()
    assert (states(), policy.status) == (before, "paused") and reason in policy.paused_reason
    assert "paused" in explain(region, "acme/part-000", actor=TESTER)[0].obstacle

    assert adopt_policy(policy, actor=TESTER).author == "tester"
    timeline.advance("10m")
    assert states() == set()


def test_the_pause_shows_as_soon_as_the_author_is_deactivated(
    region, bob, django_capture_on_commit_callbacks
):
    policy = add_policy(region, selector="tenant=acme", action="freeze", after="9d", actor=actor_for(bob))
    with django_capture_on_commit_callbacks(execute=True):
        deactivate(bob)
    policy.refresh_from_db()
    assert policy.paused_reason == "its author bob is deactivated"


def test_a_leavers_policy_goes_on_placing_holds(region, timeline, bob):
    add_policy(region, selector="tenant=acme", action="hold", after="1d", actor=actor_for(bob))
    deactivate(bob)
    timeline.advance("1d")
    assert stored("acme/part-000").is_held


def test_whoever_edits_a_policy_answers_for_it(region, timeline, bob):
    policy = add_policy(region, selector="tenant=none", action="freeze", after="1d")
    save_policy(region, {"selector": "tenant=acme"}, actor=actor_for(bob), policy=policy)
    deactivate(bob)
    timeline.advance("2d")
    assert state("acme/part-000") == "active"
    resume_policy(policy, actor=TESTER)
    timeline.settle()
    assert states() == {"frozen"}


def test_adopting_does_not_agree_to_more_than_the_cap(region, timeline, bob):
    policy = add_policy(region, selector="tenant=acme", action="delete", cap=2, actor=actor_for(bob))
    deactivate(bob)
    for _ in range(2):
        timeline.settle()
        policy = adopt_policy(policy, actor=TESTER)
    assert states() == {"active"} and "its cap is 2" in policy.paused_reason


def test_the_audit_log_has_each_change_with_its_actor(region, timeline, bob):
    AuditEntry.objects.all().delete()
    saved = save_selector(region, "ours", "tenant=none", actor=TESTER)
    policy = add_policy(region, saved_selector="ours", action="delete", cap=1, enabled=False)
    set_enabled(policy, True, actor=actor_for(bob))
    save_selector(region, "ours", "tenant=acme", actor=actor_for(bob))
    timeline.settle()
    resume_policy(policy, actor=TESTER)
    set_enabled(policy, False, actor=TESTER)
    delete_policy(policy, actor=TESTER)
    delete_selector(saved, actor=TESTER)
    entries = AuditEntry.objects.order_by("id")
    assert [f"{entry.actor} {entry.action}" for entry in entries] == [
        *("tester selector.add", "tester policy.add", "bob policy.enable", "bob selector.edit"),
        *("bob policy.edit", "almanac policy.pause", "tester policy.resume", "tester policy.disable"),
        *("tester policy.remove", "tester selector.remove"),
    ]
    assert (entries[4].before["selector"], entries[4].after["selector"]) == ("tenant=none", "tenant=acme")
