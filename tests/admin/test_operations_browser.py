"""Operations, timers and approvals, where it takes a browser to see what happens."""

import pytest
from playwright.sync_api import expect

from journals.catalog.approvals import set_threshold
from journals.models import Operation
from tests.admin.browser import PHONE, off_screen, press
from tests.admin.conftest import JOURNALS, signed_in
from tests.support.acting import act, add_policy, add_tenant, counts, state, states, waiting
from tests.support.journals import TESTER, put, spec

pytestmark = pytest.mark.slow


@pytest.fixture
def page(tab, region, timeline):
    return tab(signed_in("operator"))


@pytest.fixture
def names(page, region):
    return add_tenant(region, "acme", 3)


def address_of(operation):
    return f"/admin/journals/operation/{operation.pk}/change/"


def test_a_double_click_confirms_once_and_the_page_follows_the_timers(page, region, timeline, names):
    operation = act(region, "delete", selector="tenant=acme", after="2d", preview=True).operation
    page.goto(address_of(operation))
    put(region, spec(names[0], tenant="keep"))
    press(page, "Confirm", clicks=2)
    for delay, status in ("0s", "scheduled"), ("2d", "deleting"), ("1d", "finished"):
        timeline.advance(delay)
        expect(page.locator("#progress header .badge").first).to_have_text(status)
    assert (counts(operation), state(names[0])) == ({"done": 2, "skipped": 1}, "active")


def test_back_does_not_act_on_a_journal_that_has_changed_since(page, region, names):
    page.goto(f"{JOURNALS}action/?journal={names[0]}&action=delete")
    page.get_by_label("Reason").fill("unused")
    page.get_by_role("link", name="Operations").click()
    page.wait_for_url("**/operation/")
    put(region, spec(names[0], tenant="keep"))
    page.go_back()
    press(page, "Confirm")
    expect(page.get_by_text("was expected")).to_be_visible()
    expect(page.get_by_label("Reason")).to_have_value("unused")
    assert states() == {"active"}


def test_cancel_on_a_policys_timer_asks_and_can_be_backed_out_of(page, region, timeline, names):
    add_policy(region, "purge", selector="tenant=acme", action="delete", after="9d")
    timeline.settle()
    page.goto(f"{JOURNALS}upcoming/")
    page.get_by_label(f"Select {names[1]}").check()
    press(page, "Cancel")
    expect(page.get_by_text("exempts 1 journal from policy purge")).to_be_visible()
    page.get_by_role("button", name="Go back").click()
    assert len(waiting()) == 3
    press(page, "Cancel")
    press(page, "Cancel and exempt")
    assert [journal for _, journal, _ in waiting()] == [names[0], names[2]]


def test_an_authors_page_moves_on_when_a_second_user_approves_on_a_phone(page, tab, region, timeline, names):
    set_threshold(region, 1, actor=TESTER)
    page.goto(address_of(act(region, "delete", selector="tenant=acme", preview=True).operation))
    press(page, "Ask for approval")
    expect(page.get_by_text("waiting for a second person")).to_be_visible()

    bob = tab(signed_in("operator", name="bob"), PHONE)
    bob.goto("/admin/journals/approval/")
    bob.get_by_role("link", name="Delete 3 journals").click()
    expect(bob.get_by_role("link", name=names[2])).to_be_visible()
    assert off_screen(bob) == []
    press(bob, "Approve", clicks=2)
    expect(bob.get_by_text("Approved.")).to_be_visible()
    timeline.settle()
    expect(page.locator("#progress header .badge").first).to_have_text("deleting")
    assert Operation.objects.get().author == "operator"
