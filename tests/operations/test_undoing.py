"""An undo takes back its own change, once, and leaves what others have done since."""

import pytest

from journals import operations
from journals.control.cancelling import cancel
from journals.errors import Refused
from tests.support.acting import act, add_tenant, counts, state, states, stored
from tests.support.journals import TESTER, put, remove, spec


@pytest.fixture(autouse=True)
def names(region, timeline, small_batches):
    return add_tenant(region, "acme", 4)


@pytest.fixture
def run(region, timeline):
    def run(action, **options):
        operation = act(region, action, selector="tenant=acme", **options).operation
        timeline.settle()
        return operation

    return run


@pytest.fixture
def undo(timeline):
    def undo(operation):
        undoing = operations.undo(operation, actor=TESTER)
        timeline.settle()
        return counts(undoing)

    return undo


@pytest.mark.parametrize(
    ("action", "opposite"), [("freeze", "unfreeze"), ("hold", "release"), ("suspend", "resume")]
)
def test_undoing_an_old_action_leaves_a_later_one(run, undo, names, action, opposite):
    old = run(action)
    run(opposite)
    run(action)
    protected = stored(names[0]).encoded_spec
    assert undo(old) == {"skipped": 4}
    assert stored(names[0]).encoded_spec == protected


@pytest.mark.parametrize("action", ["freeze", "hold"])
def test_a_protection_that_a_later_operation_also_asked_for_stays_until_that_is_undone(run, undo, action):
    first, second = run(action), run(action)
    assert undo(first) == {"skipped": 4}
    undo(second)
    assert undo(first) == {"done": 4}


def test_undoing_an_old_update_leaves_a_later_one_to_the_same_value(run, undo, names):
    old, _, _ = (run("update", update={"replication": value}) for value in (2, 3, 2))
    assert (undo(old), stored(names[0]).spec.replication) == ({"skipped": 4}, 2)


def test_an_operation_is_undone_once(run, undo):
    freeze = run("freeze")
    second = operations.preview_undo(freeze, actor=TESTER)
    undo(freeze)
    run("freeze")
    with pytest.raises(Refused, match="already been undone"):
        undo(freeze)
    with pytest.raises(Refused, match="already been undone"):
        operations.confirm(second, actor=TESTER)
    assert states() == {"frozen"}


def test_a_revision_is_undone_once(region, timeline, names):
    revision = remove(region, names[0])
    operations.undo_revision(region, revision, actor=TESTER)
    timeline.settle()
    with pytest.raises(Refused, match="already been undone"):
        operations.undo_revision(region, revision, actor=TESTER)


def test_an_operation_is_not_undone_again_by_its_revision(region, timeline, run, undo, names):
    freeze = run("freeze")
    revision = stored(names[0]).mod_revision
    undo(freeze)
    run("freeze")
    again = operations.undo_revision(region, revision, actor=TESTER)
    timeline.settle()
    assert (counts(again), states()) == ({"unchanged": 3}, {"frozen"})


def test_an_undo_that_was_stopped_can_be_finished_by_another(run, undo):
    freeze = run("freeze")
    first = operations.undo(freeze, actor=TESTER)
    operations.lend_a_hand(first)
    operations.stop(first, actor=TESTER)
    assert (undo(freeze), states()) == ({"done": 1}, {"active"})


@pytest.mark.parametrize("wait", ["1h", "2d"])
def test_a_freeze_can_be_undone_after_a_delete_was(run, undo, timeline, wait):
    freeze, deletion = run("freeze"), run("delete")
    timeline.advance(wait)
    assert (undo(deletion), states()) == ({"done": 4}, {"frozen"})
    assert (undo(freeze), states()) == ({"done": 4}, {"active"})


def test_a_freeze_can_be_undone_after_a_suspension(run, undo, names):
    freeze = run("freeze")
    run("suspend")
    assert (undo(freeze), stored(names[0]).spec.flags, states()) == ({"done": 4}, 0, {"suspended"})


def test_an_undo_leaves_a_new_journal_that_looks_the_same(region, run, undo, names):
    update = run("update", update={"replication": 2})
    same = stored(names[0]).spec
    remove(region, names[0])
    put(region, same)
    assert undo(update) == {"done": 3, "skipped": 1}


def test_an_undo_says_that_it_deletes(region, names):
    revision = put(region, spec("new/one"), spec("new/two"), spec(names[0], tenant="moved"))
    preview = operations.preview_undo_revision(region, revision, actor=TESTER)
    assert preview.title == f"Undo revision {revision}: delete 2 journals and change 1 back"


def test_the_undo_of_a_scheduled_action_says_that_its_timers_go(run):
    preview = operations.preview_undo(run("delete", after="2d"), actor=TESTER)
    assert preview.title.endswith("cancel 4 timers")
    assert {effect.note for effect in operations.sample(preview, actor=TESTER)} == {"its timer is cancelled"}


def test_a_deletion_is_followed_to_its_end(region, timeline, run, names):
    deletion = run("delete", after="1d", grace="2d")
    for delay, status in ("0s", "scheduled"), ("1d", "deleting"):
        timeline.advance(delay)
        deletion.refresh_from_db()
        assert (deletion.state, deletion.status) == ("finished", status)
    explained = operations.explained(deletion, deletion.outcomes.all())
    assert {outcome.detail for outcome in explained} == {"is being deleted; removal follows"}
    cancel(region, journal=names[0], actor=TESTER)
    act(region, "hold", names[1])
    timeline.advance("2d")
    assert (counts(deletion), deletion.status) == ({"done": 2, "cancelled": 2}, "finished")
    details = [outcome.detail for outcome in deletion.outcomes.all()]
    assert details == ["was spared by tester", "was spared by a hold of tester", "", ""]
    assert state(names[2]) == "gone"
