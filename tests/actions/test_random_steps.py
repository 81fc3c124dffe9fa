"""Seeded sequences of an operator's steps, with what must hold after each one."""

import random
from contextlib import suppress

import pytest

from journals import operations
from journals.catalog.history import restore
from journals.control.cancelling import cancel
from journals.control.pausing import is_paused, pause_region, resume_region
from journals.control.upcoming import list_timers
from journals.errors import CatalogError
from journals.models import Change, Journal, Operation, Policy
from journals.policies import delete_policy, resume_policy, save_policy
from journals.policies.deadlines import Planner
from journals.spec.errors import SpecError
from journals.spec.labels import HOLD, labels_of
from tests.support.acting import act
from tests.support.journals import TESTER, put, remove, spec

NAMES = ["part-a", "part-b", "part-c", "part-d"]
ACTIONS = ["delete"] * 4 + ["hold", "release", "release", "freeze", "unfreeze", "suspend", "resume"]


def take_a_step(pick, region, timeline):
    name, selector = pick(NAMES), pick(["env=qa", "env=dev", "env in (qa, dev)"])
    target, action = pick([{"journal": name}, {"selector": selector}]), pick(ACTIONS)
    grace = {"grace": pick(["0s", "1h", "3h"])} if action == "delete" else {}
    policy = Policy.objects.filter(name=(policy_name := pick(["p", "q"]))).first()
    fields = {
        "name": policy_name,
        "selector": selector,
        "action": action,
        "after": pick(["0s", "1h", "5h"]),
        "since": pick(["matched", "created", "modified"]),
        "cap": pick([1, 9, 9]),
        "enabled": pick([True, True, False]),
    }
    operation = pick([*Operation.objects.all()[:3], None])
    revision = pick([*Change.objects.order_by("-id").values_list("revision", flat=True)[:5], 1])
    steps = [
        *[lambda: put(region, spec(name, env=pick(["qa", "dev"])))] * 4,
        *[lambda: act(region, action, after=pick([None, "1h", "2h"]), **target, **grace)] * 4,
        *[lambda: save_policy(region, fields | grace, actor=TESTER, policy=policy)] * 3,
        *[lambda: timeline.advance(pick(["1s", "1h", "2h"]))] * 3,
        lambda: timeline.clock.advance(3 * 3600),  # with no worker up
        lambda: remove(region, name),
        lambda: cancel(region, pick([None, "delete"]), actor=TESTER, **target),
        lambda: restore(region, name, pick([None, revision]), actor=TESTER),
        lambda: operation and operations.undo(operation, actor=TESTER),
        lambda: operations.confirm(
            operations.preview_undo_revision(region, revision, actor=TESTER), actor=TESTER
        ),
        lambda: policy and pick([resume_policy, resume_policy, delete_policy])(policy, actor=TESTER),
        lambda: pick([pause_region, resume_region, resume_region])(region, actor=TESTER),
    ]
    with suppress(CatalogError, SpecError):
        pick(steps)()


def check_timers():
    timers = list_timers(actor=TESTER)
    ending = {timer.journal for timer in timers if timer.action in ("remove", "undelete")}
    assert ending == set(Journal.objects.filter(state="deleting").values_list("name", flat=True))
    assert {timer.journal for timer in timers} <= set(Journal.objects.values_list("name", flat=True))


def check_history():
    replayed = {}
    for change in Change.objects.order_by("revision", "id"):
        assert replayed.pop(change.journal, (None, "")) == (change.before, change.state_before)
        if change.after:
            replayed[change.journal] = change.after, change.state_after
        if change.before and HOLD in dict(labels_of(change.before)):
            assert change.state_after not in ("", "deleting")
            assert HOLD in dict(labels_of(change.after)) or change.action == "release"
    assert replayed == {each.name: (each.spec, each.state) for each in Journal.objects.all()}


def check_nothing_is_forgotten(region):
    assert not is_paused(region)
    assert not Operation.objects.filter(state="running").exists()
    assert not [each.counts for each in Operation.objects.all() if "scheduled" in each.counts]
    assert not Journal.objects.filter(state="deleting").exists()
    for policy in Policy.objects.filter(enabled=True, action="delete"):
        spared = set(policy.matches.filter(state="cancelled").values_list("journal", flat=True))
        assert all(each.is_held or each.name in spared for each in Planner(policy, region).journals())


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_of_steps_loses_a_journal_or_a_deletion(region, timeline, small_batches, seed):
    pick = random.Random(seed).choice
    for _ in range(80):
        take_a_step(pick, region, timeline)
        check_timers()
    resume_region(region, actor=TESTER)
    for _ in range(4):
        for policy in Policy.objects.exclude(paused_reason=""):
            resume_policy(policy, actor=TESTER)
        timeline.advance("9h")
    assert Change.objects.count() > 20
    check_history()
    check_nothing_is_forgotten(region)
