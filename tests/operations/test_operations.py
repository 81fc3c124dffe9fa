import pytest

from journals import operations
from journals.clock import scheduler
from journals.control.cancelling import cancel
from journals.errors import NotFound, Refused
from journals.models import Journal, Operation
from journals.spec.errors import SpecError
from tests.support.acting import act, add_tenant, counts, state, states, stored, waiting
from tests.support.journals import TESTER, put, remove, spec


@pytest.fixture
def names(region, timeline, small_batches):
    return add_tenant(region, "acme", 8)


def outcomes(operation, *results):
    return {each.journal: each.detail for each in operation.outcomes.filter(result__in=results)}


def test_an_operation_acts_on_exactly_the_journals_of_its_preview(region, timeline, names):
    receipt = act(region, "freeze", selector="tenant=acme", preview=True)
    assert (receipt.count, receipt.sample[0].diff[0].after) == (8, "O_RDONLY")
    remove(region, *names[:2])
    put(region, spec(names[0], tenant="acme"), spec("acme/new", tenant="acme"))
    timeline.settle()
    assert states() == {"active"}

    operations.confirm(receipt.operation, actor=TESTER)
    timeline.settle()
    assert counts(receipt.operation) == {"done": 6, "skipped": 2}
    assert outcomes(receipt.operation, "skipped") == {
        names[0]: "has been deleted and created again",
        names[1]: "has been deleted",
    }
    assert (state(names[0]), state("acme/new"), receipt.operation.state) == ("active", "active", "finished")


def test_a_preview_is_confirmed_once_and_while_it_is_fresh(region, timeline, names):
    first, second = (act(region, "freeze", selector="tenant=acme", preview=True).operation for _ in range(2))
    operations.confirm(first, actor=TESTER)
    timeline.advance("25h")
    for operation, reason in (first, "is finished"), (second, "preview it again"):
        with pytest.raises(Refused, match=reason):
            operations.confirm(operation, actor=TESTER)


@pytest.mark.parametrize("after", [None, "1h"])
def test_one_bad_journal_does_not_fail_the_rest(region, timeline, names, after):
    act(region, "hold", names[4])
    operation = act(region, "delete", selector="tenant=acme", after=after, grace="0s").operation
    timeline.advance("1h")
    assert counts(operation) == {"done": 7, "refused": 1}
    assert outcomes(operation, "refused") == {names[4]: "is held; release it before deleting it"}


@pytest.mark.parametrize("selector", ["", " ", "tenant=", "tenant", "prefix=acme/, env!="])
def test_a_wildcard_needs_consent_for_what_is_destructive(region, timeline, names, selector):
    with pytest.raises(SpecError, match="allow_wildcard"):
        act(region, "delete", selector=selector)
    assert not Operation.objects.exists()
    preview = act(region, "delete", selector=selector, preview=True).operation
    with pytest.raises(SpecError, match="allow_wildcard"):
        operations.confirm(preview, actor=TESTER)
    act(region, "resume", selector=selector)
    act(region, "delete", selector=selector, allow_wildcard=True)
    timeline.settle()
    assert states() == {"deleting"}


def test_journals_can_be_named_or_given_as_a_query(region, timeline, names):
    with pytest.raises(NotFound, match="acme/typo"):
        act(region, "freeze", journals=[names[0], "acme/typo"])
    assert act(region, "freeze", journals=[]).count == 0
    assert act(region, "freeze", journals=names[:2] * 2).count == 2
    assert act(region, "suspend", journals=Journal.objects.filter(name=names[2])).count == 1
    timeline.settle()
    assert [state(name) for name in names[:4]] == ["frozen", "frozen", "suspended", "active"]


def test_a_selector_narrowed_by_a_query_still_needs_consent(region, names):
    narrowed = {"selector": "tenant=", "journals": Journal.objects.filter(name=names[0])}
    with pytest.raises(SpecError, match="allow_wildcard"):
        act(region, "delete", **narrowed)
    assert act(region, "delete", **narrowed, allow_wildcard=True).count == 1


def test_a_stopped_operation_goes_no_further(region, timeline, names):
    operation = act(region, "freeze", selector="tenant=acme").operation
    assert operations.lend_a_hand(operation)
    assert counts(operation) == {"done": 3, "waiting": 5}
    operations.stop(operation, actor=TESTER)
    timeline.settle()
    assert (counts(operation), state(names[3])) == ({"done": 3, "cancelled": 5}, "active")


def test_a_cancel_reaches_journals_that_an_operation_has_not(region, timeline, names):
    operation = act(region, "delete", selector="tenant=acme", after="1h").operation
    operations.lend_a_hand(operation)
    assert cancel(region, "delete", selector="tenant=acme", actor=TESTER) == 8
    timeline.advance("3d")
    assert (states(), counts(operation)) == ({"active"}, {"cancelled": 8})


def test_a_delete_does_not_overtake_an_earlier_hold(region, timeline, names):
    act(region, "hold", selector="tenant=acme")
    deletion = act(region, "delete", journals=names[-1:], grace="0s").operation
    timeline.advance("1s")
    assert counts(deletion) == {"refused": 1}


@pytest.mark.parametrize(
    ("before", "action", "options"),
    [
        (None, "freeze", {}),
        ("freeze", "unfreeze", {}),
        (None, "suspend", {}),
        ("suspend", "resume", {}),
        (None, "hold", {}),
        ("hold", "release", {}),
        (None, "update", {"update": {"labels": {"tenant": "moved"}, "replication": 2}}),
        (None, "freeze", {"after": "30m"}),
        (None, "freeze", {"after": "2h"}),
        ("freeze", "delete", {}),
        ("suspend", "delete", {"grace": "0s"}),
        (None, "delete", {"after": "1m", "grace": "1m"}),
    ],
)
def test_every_action_can_be_undone(region, timeline, names, before, action, options):
    if before:
        act(region, before, selector="tenant=acme")
        timeline.settle()
    original = set(Journal.objects.values_list("encoded_spec", "state"))
    operation = act(region, action, selector="tenant=acme", **options).operation
    timeline.advance("1h")

    undo = operations.undo(operation, actor=TESTER)
    timeline.advance("3d")
    assert set(Journal.objects.values_list("encoded_spec", "state")) == original
    assert (counts(undo), waiting()) == ({"done": 8}, [])


def test_an_undo_skips_and_names_the_journals_changed_since(region, timeline, names):
    act(region, "freeze", names[0])
    operation = act(region, "freeze", selector="tenant=acme").operation
    timeline.settle()
    revision = put(region, spec(names[1], tenant="acme", edited="yes"))

    undo = operations.undo(operation, actor=TESTER)
    timeline.settle()
    assert outcomes(undo, "skipped") == {names[1]: f"has changed since, last at revision {revision}"}
    assert (state(names[0]), state(names[2]), len(stored(names[1]).labels)) == ("frozen", "active", 2)


def test_undoing_a_delete_leaves_a_new_journal_of_the_same_name(region, timeline, names):
    operation = act(region, "delete", selector="tenant=acme", grace="0s").operation
    timeline.settle()
    put(region, spec(names[0], tenant="new"))
    undo = operations.undo(operation, actor=TESTER)
    timeline.settle()
    assert (counts(undo), stored(names[0]).labels) == ({"done": 7, "skipped": 1}, (("tenant", "new"),))


def test_an_undo_stops_a_timer_that_a_worker_has_already_taken(region, timeline, names):
    operation = act(region, "delete", selector="tenant=acme", after="1h", grace="0s").operation
    timeline.settle()
    scheduler.transitions.update(state="running")
    operations.undo(operation, actor=TESTER)
    timeline.settle()
    scheduler.transitions.update(state="pending")
    timeline.advance("2h")
    assert Journal.objects.count() == 8


def test_a_revision_that_was_no_operation_can_be_undone(region, timeline, names):
    undo = operations.preview_undo_revision(region, remove(region, *names), actor=TESTER)
    assert {effect.state_after for effect in operations.sample(undo, actor=TESTER)} == {"active"}
    operations.confirm(undo, actor=TESTER)
    timeline.settle()
    assert [stored(name).spec for name in names] == [spec(name, tenant="acme") for name in names]
