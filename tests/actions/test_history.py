import pytest

from journals.catalog.history import list_changes, restore
from journals.errors import NotFound, Refused
from journals.models import Change, Operation
from journals.spec.errors import SpecError
from journals.worker import housekeeping
from tests.support.acting import act, state, stored, waiting
from tests.support.journals import TESTER, put, remove, spec

NAME = "shop/orders"


@pytest.fixture
def revisions(region, timeline):
    put(region, spec("shop/earlier"))
    return [put(region, spec(NAME, version=str(number))) for number in range(3)]


def test_a_change_records_who_why_before_and_after(region, revisions):
    act(region, "freeze", NAME, reason="audit")
    change = list_changes(actor=TESTER, region=region, journal=NAME).first()
    assert (change.actor, change.reason, change.before.flags, change.after.flags) == ("tester", "audit", 0, 1)


@pytest.mark.parametrize("deleted", [False, True])
def test_a_journal_is_restored_to_any_kept_revision(region, revisions, deleted):
    if deleted:
        remove(region, NAME)
    for number in 1, 0, 2:
        restore(region, NAME, revisions[number], actor=TESTER)
        assert stored(NAME).spec == spec(NAME, version=str(number))


@pytest.mark.parametrize("wait", ["1h", "2d"])
def test_a_deleted_journal_comes_back_writable(region, timeline, revisions, wait):
    act(region, "delete", NAME)
    timeline.advance(wait)
    assert restore(region, NAME, actor=TESTER, preview=True).steps and state(NAME) != "active"
    restore(region, NAME, actor=TESTER)
    assert (stored(NAME).spec, state(NAME), waiting()) == (spec(NAME, version="2"), "active", [])


def test_a_restore_keeps_the_hold_and_the_latest_suspension(region, revisions):
    suspended = spec(NAME)
    suspended.suspend.level, suspended.suspend.offset = 2, 1000
    put(region, suspended)
    remove(region, NAME)
    restore(region, NAME, revisions[0], actor=TESTER)
    act(region, "hold", NAME)
    restore(region, NAME, revisions[1], actor=TESTER)
    assert (stored(NAME).spec.suspend, stored(NAME).is_held) == (suspended.suspend, True)


@pytest.mark.parametrize(
    ("name", "revision", "error"),
    [
        (NAME, None, Refused),
        (NAME, 2, NotFound),
        (NAME, 10**30, SpecError),
        ("shop/never", 3, NotFound),
        ("", 3, NotFound),
    ],
)
def test_a_restore_with_nothing_to_go_back_to_is_refused(region, revisions, name, revision, error):
    with pytest.raises(error):
        restore(region, name, revision, actor=TESTER)


def test_history_and_spent_operations_are_trimmed_after_90_days(region, timeline, revisions, monkeypatch):
    monkeypatch.setattr(housekeeping, "INTERVAL", housekeeping.INTERVAL * 24 * 7)
    housekeeping.start()
    act(region, "freeze", journals=[NAME])
    act(region, "freeze", journals=[NAME], preview=True)
    pending = act(region, "suspend", journals=[NAME], after="200d").operation
    timeline.advance("89d")
    assert (Change.objects.count(), Operation.objects.count()) == (5, 2)
    latest = put(region, spec(NAME, version="new"))

    timeline.advance("3d")
    region.refresh_from_db()
    assert ([change.revision for change in Change.objects.all()], region.history_floor) == (
        [latest],
        latest - 1,
    )
    assert list(Operation.objects.all()) == [pending]
    with pytest.raises(SpecError, match="is not kept"):
        restore(region, NAME, revisions[0], actor=TESTER)
    restore(region, NAME, latest - 1, actor=TESTER)
    assert state(NAME) == "frozen"
