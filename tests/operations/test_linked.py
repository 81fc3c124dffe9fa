"""Previews, outcomes and undos where journals have content and users."""

import pytest
from django.core.management import call_command

from journals import operations
from journals.access.actors import Actor
from journals.catalog.approvals import ApprovalNeeded, set_threshold
from journals.content.shards import ask_consumers
from journals.content.sweeping import sweep_region
from journals.control.approving import approve
from journals.errors import Refused
from journals.models.approval import Approval
from journals.models.usage import Consumer
from journals.spec.errors import MissingConsent
from tests.admin.conftest import JOURNALS, signed_in
from tests.api.client import Api
from tests.support.acting import act, counts, state, states
from tests.support.gazette import SOURCE_LABELS
from tests.support.journals import TESTER, put, remove
from tests.support.servers import wait_until

LINE = b'{"N":1}\n'


@pytest.fixture
def created(eu, gazette, timeline):
    return put(eu.region, *(gazette.spec(name, **SOURCE_LABELS) for name in ("one", "three", "two")))


@pytest.fixture
def names(created, eu):
    return sorted(eu.specs())


@pytest.fixture
def settle(gazette, timeline):
    def settle(until=lambda: True):
        """A real broker stores in its own time, so there `until` says what to wait for."""

        def has_settled():
            timeline.settle()
            gazette.broker.settle()
            timeline.advance("2m")
            return until()

        wait_until(has_settled)

    return settle


def details(operation):
    return [each.detail for each in operations.explained(operation, operation.outcomes.all())]


def test_a_deletion_that_waits_for_a_store_says_so_and_an_operator_can_end_it(
    fake, eu, gazette, settle, names
):
    with gazette.store_down():
        gazette.append(names[0], LINE)
        deletion = act(eu.region, "delete", journals=names, grace="0s").operation
        settle()
        assert (counts(deletion), deletion.status) == ({"done": 2, "scheduled": 1}, "deleting")
        assert "but waits: " in details(deletion)[0]
        answer = act(eu.region, "delete", names[0], discard_unstored=True)
        assert "discarded" in answer.warnings[-1]
        settle()
    assert (gazette.specs(), counts(deletion)) == ({}, {"done": 3})
    assert (deletion.status, details(deletion)) == ("finished", ["", "", ""])


def test_undoing_a_creation_reports_that_removal_follows(eu, gazette, timeline, settle, created, names):
    gazette.append(names[0], LINE)
    undo = operations.undo_revision(eu.region, created, actor=TESTER)
    assert {effect.note for effect in operations.sample(undo, actor=TESTER)} == {"removal follows"}
    operations.confirm(undo, actor=TESTER)
    operations.lend_a_hand(undo)
    assert (counts(undo), undo.status) == ({"scheduled": 3}, "deleting")
    settle(lambda: not eu.specs())
    assert (counts(undo), gazette.specs(), gazette.stored_content(names[0])) == ({"done": 3}, {}, LINE)


@pytest.mark.parametrize("grace", ["1h", "0s"])
def test_a_freeze_can_be_undone_after_a_delete_was(eu, gazette, settle, names, grace):
    gazette.append(names[0], LINE)
    done = []
    for action, options in ("freeze", {}), ("delete", {"grace": grace}):
        done.append(act(eu.region, action, journals=names, **options).operation)
        settle()
    settle(lambda: grace != "0s" or not eu.specs())
    for operation, flags in zip(reversed(done), (1, 0), strict=True):
        undo = operations.undo(operation, actor=TESTER)
        settle()
        assert (counts(undo), {spec.flags for spec in gazette.specs().values()}) == ({"done": 3}, {flags})


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_tree_that_deleted_is_undone_by_its_revision(
    fake, eu, gazette, timeline, settle, names, is_removed
):
    with gazette.store_down():
        gazette.append(names[0], LINE)
        revision = remove(eu.region, names[0])
        if not is_removed:
            timeline.advance("1m")
            undo = operations.undo_revision(eu.region, revision, actor=TESTER)
            timeline.settle()
    settle()
    if is_removed:
        assert state(names[0]) == "gone"
        undo = operations.undo_revision(eu.region, revision, actor=TESTER)
        settle()
    assert (counts(undo), gazette.specs()[names[0]].flags) == ({"done": 1}, 0)


@pytest.fixture
def read_by_a_shard(eu, gazette, shards, names, monkeypatch):
    monkeypatch.setenv("SHARD_KEYS", gazette.broker.keys)
    Consumer.objects.create(region=eu.region, address=shards.address, keys_from="SHARD_KEYS")
    shards.add(names[1], disable=True)
    eu.sync()
    sweep_region(eu.region)
    ask_consumers(eu.region)
    return names[1]


@pytest.mark.parametrize("action", ["freeze", "delete"])
def test_a_preview_says_how_many_are_in_use_and_how_much_they_contain(
    eu, gazette, names, read_by_a_shard, action
):
    gazette.append(names[0], LINE)
    sweep_region(eu.region)
    assert act(eu.region, action, journals=names, preview=True).warnings[:2] == [
        "In use: 2 of 3 (1 written in the last 24 hours, 1 used by a shard).",
        "Content: 8 B.",
    ]


def test_usage_that_is_unknown_is_not_shown_as_none(eu, names):
    warnings = act(eu.region, "delete", journals=names, preview=True).warnings
    assert warnings == ["In use: 0 of 3; unknown for 3.", "Content: unknown."]


def test_deleting_what_a_shard_reads_needs_consent_in_every_way(eu, timeline, settle, names, read_by_a_shard):
    with pytest.raises(MissingConsent, match=r"even_if_used: shard \S+ reads it"):
        act(eu.region, "delete", read_by_a_shard)
    with pytest.raises(Refused, match="reads it"):
        remove(eu.region, read_by_a_shard)
    for after in None, "1s":
        operation = act(eu.region, "delete", journals=[read_by_a_shard], after=after).operation
        timeline.advance("1s")
        assert counts(operation) == {"refused": 1}
    assert "deleting" not in states()
    act(eu.region, "delete", journals=[read_by_a_shard], even_if_used=True, after="1s", grace="1s")
    settle(lambda: state(read_by_a_shard) == "gone")


def test_conditions_and_a_sort_choose_by_usage_and_never_by_a_guess(eu, gazette, names):
    def chosen(**options):
        return [effect.journal for effect in act(eu.region, "freeze", preview=True, **options).sample]

    assert chosen(selector="", sort="-bytes", limit=2) == chosen(where="bytes<1KiB") == []
    for size, name in enumerate(names):
        gazette.append(name, LINE * size)
    sweep_region(eu.region)
    assert chosen(where="bytes>0") == names[1:]
    assert chosen(where="bytes>0", sort="-bytes") == names[:0:-1]
    assert chosen(selector="", sort="-bytes", limit=1) == names[2:]


def test_a_write_to_a_cluster_waits_for_approval(eu, gazette, settle, names):
    set_threshold(eu.region, 1, actor=TESTER)
    before = gazette.specs()
    with pytest.raises(ApprovalNeeded):
        remove(eu.region, *names)
    assert gazette.specs() == before
    approve(Approval.objects.get(), actor=Actor.unlimited("bob"))
    remove(eu.region, *names)
    settle(lambda: not eu.specs())
    assert gazette.specs() == {}


@pytest.mark.parametrize("interface", ["shell", "rest", "admin"])
def test_each_interface_can_end_a_wait_for_a_store(fake, eu, gazette, settle, names, interface):
    with gazette.store_down():
        gazette.append(names[0], LINE)
        act(eu.region, "delete", names[0], grace="0s")
        settle()
        assert state(names[0]) == "deleting"
        if interface == "shell":
            call_command("journals", "schedule", names[0], "delete", "--discard-unstored", "--region", "eu")
        elif interface == "rest":
            body = {"journal": names[0], "action": "delete", "discard_unstored": True}
            Api("ada", "operator").post("/api/v1/regions/eu/transitions/", body)
        else:
            client, address = signed_in("operator"), f"{JOURNALS}action/?region=eu&journal={names[0]}"
            question = client.post(address, {"go": "", "action": "delete", "discard_unstored": "on"})
            assert "cannot be restored" in question.text
            client.post(address, dict(question.context["fields"]))
        settle()
        assert names[0] not in gazette.specs()
