"""What holds for every form, with Back, a double click, a reload and a second user."""

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from journals.access.actors import Actor
from journals.models import Change, Journal, Policy, Selector
from journals.policies import save_policy
from journals.policies.selectors import save_selector
from tests.admin.browser import press, sign_in
from tests.admin.conftest import JOURNALS, signed_in
from tests.support.journals import put, spec

pytestmark = pytest.mark.slow

NAME = "shop/orders"
JOURNAL = f"{JOURNALS}named/?name={NAME}"
OWNER = Actor.unlimited("owner")


@pytest.fixture
def page(tab, region):
    put(region, spec(NAME, env="qa"))
    return tab(signed_in("operator"))


def test_back_after_another_users_save_is_a_conflict_and_keeps_all_that_was_typed(page, tab):
    page.goto(JOURNAL)
    page.get_by_label("Retention").fill("7d")
    page.get_by_label("Labels").fill("env=mine")
    page.get_by_role("link", name="All of it").click()

    rival = tab(signed_in("operator", name="rival"))
    rival.goto(JOURNAL)
    rival.get_by_label("Replication").fill("2")
    press(rival, "Save")

    page.go_back()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("someone changed this journal")
    press(page, "Save")
    journal = Journal.objects.get()
    assert (journal.spec.replication, journal.spec.fragment.retention.seconds) == (2, 7 * 86400)
    assert journal.labels == (("env", "mine"),)


def test_back_to_a_selector_that_was_changed_is_a_conflict(page, region):
    saved = save_selector(region, "mine", "env=qa", actor=OWNER)
    page.goto(f"/admin/journals/selector/{saved.pk}/change/")
    page.get_by_label("Description").fill("typed")
    page.goto("/admin/")
    save_selector(region, "mine", "env=prod", actor=OWNER, replace=True)
    page.go_back()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed after you opened it")
    press(page, "Save")
    assert Selector.objects.values_list("text", "description").get() == ("env=prod", "typed")


def test_back_leaves_a_tick_on_its_own_journal(page, region):
    page.goto(JOURNALS)
    page.get_by_label(f"Select {NAME}").check()
    page.goto("/admin/")
    put(region, spec("a/newer"))
    page.go_back()
    expect(page.get_by_label(f"Select {NAME}")).to_be_checked()
    expect(page.get_by_label("Select a/newer")).not_to_be_checked()
    expect(page.get_by_text("1 selected")).to_be_visible()


def test_a_reload_gives_the_stored_values(page):
    page.goto(JOURNAL)
    page.get_by_label("Retention").fill("7d")
    page.reload()
    expect(page.get_by_label("Retention")).to_have_value("")


def test_a_double_click_creates_and_saves_once_and_says_so(page):
    page.goto(f"{JOURNALS}add/")
    page.get_by_label("Name").fill("shop/new")
    press(page, "Create", clicks=2)
    expect(page.get_by_text("Journal shop/new is created")).to_be_visible()
    page.get_by_label("Retention").fill("7d")
    press(page, "Save", clicks=2)
    expect(page.get_by_text("Saved as revision")).to_be_visible()
    assert Change.objects.filter(journal="shop/new").count() == 2


def test_enable_does_not_act_on_a_policy_that_the_screen_no_longer_shows(page, region):
    policy = save_policy(region, {"name": "tidy", "selector": "env=qa", "action": "delete"}, actor=OWNER)
    page.goto(f"/admin/journals/policy/{policy.pk}/change/")
    page.get_by_label("Selector", exact=True).fill("env=qa, team=none")
    press(page, "Enable")
    expect(page.get_by_role("alert")).to_contain_text("changes that are not saved")
    assert not Policy.objects.get().enabled
    page.get_by_role("link", name="Discard them").click()
    press(page, "Enable")
    assert Policy.objects.get().enabled


def test_restore_shows_a_second_users_change_before_it_takes_it_back(page, tab, region):
    put(region, spec(NAME, env="wrong"))
    page.goto(JOURNAL)
    page.get_by_role("link", name="Restore to before this").click()

    rival = tab(signed_in("operator", "env", name="rival"))
    rival.goto(JOURNAL)
    rival.get_by_label("Replication").fill("2")
    press(rival, "Save")

    press(page, "Restore")
    expect(page.get_by_role("alert")).to_contain_text("Not restored")
    assert Journal.objects.get().spec.replication == 2
    press(page, "Restore", clicks=2)
    expect(page.get_by_text(f"Journal {NAME} is restored")).to_be_visible()
    assert Journal.objects.get().spec == spec(NAME, env="qa")


def test_a_download_does_not_keep_the_other_buttons_waiting(page):
    page.goto(JOURNALS)
    page.get_by_label(f"Select {NAME}").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export YAML").click()
    assert NAME in download.value.path().read_text()
    press(page, "Continue")
    expect(page.get_by_role("heading", name="1 selected journal")).to_be_visible()


def test_an_expired_session_loses_nothing(page):
    user = User.objects.get()
    page.goto(JOURNAL)
    page.get_by_label("Retention").fill("7d")
    Session.objects.all().delete()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("session has expired")

    user.set_password("a long pass phrase")
    user.save()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in").click()
    sign_in(opened.value, user.username, "a long pass phrase")
    press(page, "Save")
    assert Journal.objects.get().spec.fragment.retention.seconds == 7 * 86400
