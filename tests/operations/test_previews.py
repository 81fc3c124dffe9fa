"""What a request selects, and what its preview says."""

import pytest

from journals import operations
from journals.models import Journal
from journals.spec.labels import CONTENT_TYPE, RECOVERY_LOG
from tests.support.acting import act, add_tenant, counts, state
from tests.support.journals import TESTER, put, spec


@pytest.fixture(autouse=True)
def names(region, timeline):
    return add_tenant(region, "acme", 3)


def in_stores(name, *urls):
    journal = spec(name, tenant="acme")
    journal.fragment.stores.extend(urls)
    return journal


@pytest.mark.parametrize("chosen", [{"selector": "tenant=acme"}, {"journals": Journal.objects.all()}])
def test_a_bulk_delete_spares_recovery_logs_and_says_so(region, timeline, chosen):
    put(region, spec("acme/log", [(CONTENT_TYPE, RECOVERY_LOG)], tenant="acme"))
    answer = act(region, "delete", **chosen)
    timeline.settle()
    assert (answer.count, state("acme/log")) == (3, "active")
    assert any("Spares 1 recovery log" in warning for warning in answer.warnings)
    assert act(region, "hold", **chosen, preview=True).count == 4


@pytest.mark.parametrize(
    "chosen", [{"selector": f"{CONTENT_TYPE}={RECOVERY_LOG}"}, {"journals": ["acme/log"]}]
)
def test_a_recovery_log_is_deleted_when_it_is_named(region, chosen):
    put(region, spec("acme/log", [(CONTENT_TYPE, RECOVERY_LOG)]))
    assert act(region, "delete", **chosen).count == 1


def test_a_journal_that_was_edited_after_its_preview_is_left(region, timeline, names):
    preview = act(region, "delete", selector="tenant=acme", preview=True).operation
    put(region, spec(names[0], tenant="keep"))
    act(region, "freeze", names[1])
    operations.confirm(preview, actor=TESTER)
    timeline.settle()
    assert (counts(preview), state(names[0])) == ({"done": 2, "skipped": 1}, "active")


def test_a_preview_says_which_journals_lose_their_content(region, names):
    put(region, in_stores(names[0], "s3://old/"))
    (warning,) = act(region, "delete", selector="tenant=acme", preview=True).warnings
    assert warning == "Content goes with 2 journals, for want of a store."
    assert act(region, "delete", names[0], preview=True).warnings == []


def test_a_preview_says_which_stores_an_update_drops(region, names):
    put(region, in_stores(names[0], "s3://old/"), in_stores(names[1], "s3://new/", "s3://old/"))
    update = {"fragment.stores": ["s3://new/"]}
    (warning,) = act(region, "update", selector="tenant=acme", update=update, preview=True).warnings
    assert warning.startswith("Drops store s3://old/ from 2 journals")


def test_replacing_a_timer_says_so(region, timeline, names):
    assert act(region, "freeze", names[0], after="9d").warnings == []
    (warning,) = act(region, "freeze", names[0], after="1d").warnings
    assert warning.startswith("Replaces the freeze that tester had scheduled for 20")
    (warning,) = act(region, "freeze", selector="tenant=acme").warnings
    assert warning.startswith("Replaces the freeze")
