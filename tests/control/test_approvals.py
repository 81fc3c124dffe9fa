"""A second person's approval, and the ways around it that must be closed."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from journals import operations
from journals.access.actors import Actor
from journals.access.users import actor_for, add_user, edit_user
from journals.catalog import approval_requests
from journals.catalog.approvals import set_threshold, threshold_of
from journals.catalog.history import restore
from journals.control import approving
from journals.control.cancelling import cancel
from journals.control.upcoming import list_timers, run_now
from journals.errors import CatalogError, Forbidden, NotFound, Refused
from journals.models import Change, Journal
from journals.models.approval import Approval
from journals.models.audit import AuditEntry
from journals.spec.errors import SpecError
from tests.control.requests import ADA, BOB, SHELL, approve, latest, needs_approval
from tests.support.acting import (
    act,
    add_policy,
    add_tenant,
    counts,
    limited_to,
    state,
    states,
    stored,
    waiting,
)
from tests.support.journals import put, remove, spec


@pytest.fixture(autouse=True)
def names(region, timeline, small_batches):
    names = add_tenant(region, "acme", 6)
    set_threshold(region, 2, actor=SHELL)
    return names


def audited():
    return list(
        AuditEntry.objects.filter(action__startswith="approval.")
        .order_by("id")
        .values_list("action", "actor")
    )


def test_it_is_off_until_it_is_set_and_only_a_shell_loosens_it(region):
    set_threshold(region, "1", actor=ADA)
    for looser in 5, "off", None:
        with pytest.raises(Forbidden, match="only a shell"):
            set_threshold(region, looser, actor=ADA)
    for bad in "", "-1", "1.5", "9" * 5000:
        with pytest.raises(SpecError, match="approval_over"):
            set_threshold(region, bad, actor=SHELL)
    set_threshold(region, "off", actor=SHELL)
    assert threshold_of(region) is None
    assert act(region, "delete", selector="tenant=acme", actor=ADA).operation.state == "running"


def test_a_large_delete_starts_only_once_another_person_approves(region, timeline):
    assert (
        "second person" in act(region, "delete", selector="tenant=acme", actor=ADA, preview=True).warnings[-1]
    )
    operation = act(region, "delete", selector="tenant=acme", actor=ADA, after="1h").operation
    timeline.advance("2h")
    assert (operation.state, states(), waiting()) == ("awaiting", {"active"}, [])
    with pytest.raises(Refused, match="only a preview"):
        operations.confirm(operation, actor=BOB)
    approve()
    timeline.advance("59m")
    assert states() == {"active"}
    timeline.advance("1m")
    assert (states(), counts(operation), operation.author) == ({"deleting"}, {"done": 6}, "ada")
    assert audited() == [("approval.request", "ada"), ("approval.approve", "bob"), ("approval.use", "ada")]
    with pytest.raises(Refused, match="no longer waiting"):
        approve()


@pytest.mark.parametrize(
    ("author", "approver"),
    [
        (ADA, ADA),
        (ADA, replace(BOB, issuers=("ada",))),
        (replace(ADA, issuers=("bob",)), BOB),
        (Actor.unlimited("shell:bob"), BOB),
        (SHELL, replace(BOB, issuers=("shell:root",))),
        (ADA, SHELL),
    ],
)
def test_the_approver_is_another_person(region, author, approver):
    act(region, "delete", selector="tenant=acme", actor=author)
    with pytest.raises(Forbidden):
        approve(approver)
    assert latest().state == "pending"


def test_the_approver_reaches_all_of_it(region):
    act(region, "delete", selector="tenant=acme", actor=limited_to("tenant=acme", "ada"))
    outsider = limited_to("tenant=other", "eve")
    with pytest.raises(NotFound):
        approving.find_approval(latest().pk, actor=outsider)
    with pytest.raises(Forbidden):
        approve(outsider)
    assert approve(limited_to("tenant=acme", "bob")).state == "used"


def test_a_shell_is_the_recorded_way_out(region, timeline):
    act(region, "delete", selector="tenant=acme", actor=SHELL)
    with pytest.raises(Forbidden, match="only a shell"):
        approving.approve(latest(), actor=ADA, emergency=True, comment="outage")
    with pytest.raises(SpecError, match="reason"):
        approving.approve(latest(), actor=SHELL, emergency=True, comment=" ")
    approving.approve(latest(), actor=SHELL, emergency=True, comment="outage")
    timeline.settle()
    assert states() == {"deleting"}
    assert AuditEntry.objects.get(action="approval.override").after["comment"] == "outage"


def test_a_release_waits_even_for_one_journal_and_so_does_the_undo_of_a_hold(region, timeline, names):
    hold = act(region, "hold", journals=names[:1], actor=ADA).operation
    timeline.settle()
    for ask in (
        lambda: act(region, "release", names[0], actor=ADA).operation,
        lambda: act(region, "release", names[0], actor=ADA, after="1s").operation,
        lambda: operations.undo(hold, actor=ADA),
        lambda: operations.undo_revision(region, stored(names[0]).mod_revision, actor=ADA),
    ):
        assert ask().state == "awaiting"
        timeline.advance("1m")
        assert stored(names[0]).is_held
    approve()
    timeline.settle()
    assert not stored(names[0]).is_held


def test_an_erase_waits_even_for_one_journal(region, names):
    assert act(region, "erase", names[0], actor=ADA, yes=True).operation.state == "awaiting"


def test_what_cannot_be_done_is_refused_and_asks_nobody(region, names):
    with pytest.raises(Refused, match="is not held"):
        act(region, "release", names[0], actor=ADA)
    assert not latest()


def test_small_requests_add_up_over_interfaces_and_tokens_for_a_day(region, timeline, names):
    assert not act(region, "delete", names[0], actor=ADA, after="9d").operation
    remove(region, names[1], actor=replace(Actor.unlimited("robot"), issuers=("ada",)))
    assert not act(region, "delete", names[0], actor=ADA).operation  # the same journal counts once
    assert act(region, "delete", names[2], actor=ADA).operation.state == "awaiting"
    assert act(region, "delete", journals=names[2:3], actor=ADA).operation.state == "awaiting"
    with needs_approval():
        remove(region, names[2], actor=ADA)
    remove(region, names[3], actor=BOB)
    put(region, spec(names[4], edited="yes"), actor=ADA)
    timeline.advance("24h")
    remove(region, names[2], actor=ADA)


def test_what_only_adds_or_protects_needs_nobody(region, timeline):
    put(region, *(spec(f"new/{number}") for number in range(5)), actor=ADA)
    for action in "freeze", "hold", "unfreeze":
        act(region, action, selector="tenant=acme", actor=ADA)
        timeline.settle()
    assert not latest()


def test_a_write_goes_through_once_it_is_approved_and_only_as_it_was_shown(region, names):
    edits = [spec(name, tenant="moved") for name in names]
    for _ in range(2):
        with needs_approval():
            put(region, *edits, actor=ADA)
    request = Approval.objects.get()
    effects = approving.effects_of_rows(request, list(approving.rows_of(request)[0]))
    assert [str(effect.diff[0]) for effect in effects] == ["labels.tenant: acme -> moved"] * 6
    assert (request.title, stored(names[0]).labels) == ("Update 6 journals", (("tenant", "acme"),))
    approve()
    with needs_approval():
        put(region, *(spec(name, tenant="elsewhere") for name in names), actor=ADA)
    with needs_approval():
        put(region, *edits, actor=Actor.unlimited("eve"))
    put(region, *edits, actor=ADA)
    assert stored(names[5]).labels == (("tenant", "moved"),)


def test_an_approved_write_is_good_for_once(region, names):
    edits = [spec(name, tenant="moved") for name in names]
    with needs_approval():
        put(region, *edits, actor=ADA)
    request = approve()
    put(region, *edits, actor=ADA)
    assert Approval.objects.get(pk=request.pk).state == "used"
    for number, name in enumerate(names):
        put(region, spec(name, tenant="acme"), actor=Actor.unlimited(f"colleague-{number}"))
    with needs_approval():
        put(region, *edits, actor=ADA)


def test_a_restore_and_an_undo_count_like_any_other_change(region, names):
    revision = stored(names[0]).create_revision
    undo = operations.confirm(operations.undo_revision(region, revision, actor=ADA), actor=ADA)
    assert (undo.state, latest().title) == ("awaiting", f"Undo revision {revision}: delete 6 journals")
    put(region, spec(names[0], edited="yes"), actor=BOB)
    set_threshold(region, 0, actor=SHELL)
    with needs_approval():
        restore(region, names[0], revision, actor=ADA)


def test_an_approved_delete_cannot_be_brought_forward_alone(region, timeline):
    act(region, "delete", selector="tenant=acme", actor=ADA, after="365d")
    approve()
    timeline.settle()
    with pytest.raises(Refused, match="second person"):
        run_now(list_timers(actor=ADA), actor=ADA)
    assert run_now(list_timers(actor=ADA)[:2], actor=ADA) == 2
    with pytest.raises(Refused, match="second person"):
        run_now(list_timers(actor=ADA).reverse()[:1], actor=ADA)


def test_a_request_lapses_after_a_day(region, timeline, names):
    operation = act(region, "delete", selector="tenant=acme", actor=ADA).operation
    with needs_approval():
        remove(region, *names, actor=ADA)
    approve()
    timeline.advance("24h")
    assert {each.state for each in Approval.objects.all()} == {"lapsed"}
    assert (counts(operation), operation.status) == ({"cancelled": 6}, "discarded")
    with needs_approval():
        remove(region, *names, actor=ADA)


def test_a_request_lapses_when_it_would_do_more(region, timeline, names):
    act(region, "hold", names[0], actor=ADA)
    act(region, "delete", selector="tenant=acme", actor=ADA)
    deletion = latest()
    act(region, "release", names[0], actor=ADA)
    approve()
    timeline.settle()
    with pytest.raises(Refused, match=f"lapsed.*{names[0]}"):
        approving.approve(deletion, actor=BOB)
    timeline.settle()
    assert (Approval.objects.get(pk=deletion.pk).state, states()) == ("lapsed", {"active"})


@pytest.mark.parametrize(("actor", "outcome"), [(ADA, "withdrawn"), (BOB, "rejected")])
@pytest.mark.parametrize("by_stopping", [False, True])
def test_a_request_can_be_turned_down(region, actor, outcome, by_stopping):
    operation = act(region, "delete", selector="tenant=acme", actor=ADA).operation
    operations.stop(operation, actor=actor) if by_stopping else approving.reject(latest(), actor=actor)
    assert (latest().state, counts(operation)) == (outcome, {"cancelled": 6})


def test_a_cancel_reaches_a_request(region, timeline, names):
    act(region, "delete", selector="tenant=acme", actor=ADA)
    assert cancel(region, journal=names[0], actor=ADA) == 1
    assert approving.rows_of(latest())[0].count() == 5
    approve()
    timeline.settle()
    assert (state(names[0]), state(names[1])) == ("active", "deleting")


def test_a_request_with_nothing_left_is_withdrawn(region):
    act(region, "delete", selector="tenant=acme", actor=ADA)
    cancel(region, selector="tenant=acme", actor=ADA)
    assert latest().state == "withdrawn"


def test_approval_lends_a_leaver_no_rights(region, timeline):
    user = add_user("leaver", groups=["operator"], actor=SHELL)
    operation = act(region, "delete", selector="tenant=acme", actor=actor_for(user)).operation
    edit_user(user, active=False, actor=SHELL)
    with pytest.raises(Refused, match="its author is deactivated"):
        approve()
    timeline.advance("5m")
    assert (states(), "done" in counts(operation)) == ({"active"}, False)


def test_requests_cannot_pile_up_without_end(region, names, monkeypatch):
    monkeypatch.setattr(approval_requests, "MAX_PENDING", 1)
    for _ in range(2):  # the same one is no further request
        with needs_approval():
            remove(region, *names, actor=ADA)
    with pytest.raises(Refused, match="withdraw some"):
        act(region, "delete", selector="tenant=acme", actor=ADA)
    assert (Approval.objects.count(), Journal.objects.count()) == (1, 6)


@pytest.mark.parametrize("seed", range(6))
def test_no_run_of_steps_takes_one_person_past_the_threshold(region, timeline, names, seed):
    pick, held, creation = random.Random(seed), names[0], stored(names[0]).create_revision
    act(region, "hold", held, actor=BOB)

    def some():
        return pick.sample(names, pick.randint(1, 3))

    def action():
        chosen = pick.choice(["delete", "release", "update", "erase", "freeze"])
        options = {"update": {"update": {"replication": 2}}, "delete": {"grace": pick.choice(["0s", "1m"])}}
        target = pick.choice([{"journal": pick.choice(names)}, {"journals": some()}])
        act(
            region,
            chosen,
            actor=ADA,
            yes=True,
            after=pick.choice([None, "9d"]),
            **target,
            **options.get(chosen, {}),
        )

    steps = [
        action,
        action,
        lambda: remove(region, *some(), actor=ADA),
        lambda: put(
            region, *(spec(name, edited="yes") for name in some() if state(name) != "gone"), actor=ADA
        ),
        lambda: run_now(list_timers(actor=ADA)[: pick.randint(1, 3)], actor=ADA),
        lambda: operations.confirm(
            operations.preview_undo_revision(region, creation + pick.randint(0, 3), actor=ADA), actor=ADA
        ),
        lambda: add_policy(region, f"p{pick.random()}", selector="tenant=acme", action="delete", actor=ADA),
        lambda: [approving.approve(each, actor=ADA) for each in Approval.objects.filter(state="pending")[:1]],
        lambda: [approving.reject(each, actor=ADA) for each in Approval.objects.filter(state="pending")],
        lambda: timeline.advance("2m"),
    ]
    for _ in range(40):
        with suppress(CatalogError):
            pick.choice(steps)()
    timeline.advance("10d")
    changes = Change.objects.filter(revision__gt=creation).exclude(state_before="")
    deleted = {change.journal for change in changes if change.state_after in ("", "deleting")}
    edited = {
        change.journal
        for change in changes
        if change.after and change.action in ("apply", "update", "undo") and change.state_before != "deleting"
    }
    assert (len(deleted) <= 2, len(edited) <= 2, stored(held).is_held) == (True, True, True)
    assert Approval.objects.exists()
