"""An operator's day in Chromium, against `manage.py serve` with its worker."""

import re
import shutil
from contextlib import closing
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.admin.browser import DESKTOP, press, sign_in, watched_tab
from tests.support.installation import Installation
from tests.support.serving import Serving

PASSWORD = "a long pass phrase"
JOURNALS = "/admin/journals/journal/"

pytestmark = pytest.mark.slow


def tree(team, count=3):
    """Each test works on a team of its own, so that all can share one server."""
    children = "".join(f"  - name: {team}/part-{number:02}\n" for number in range(count))
    return (
        f"name: {team}/\nreplication: 1\nlabels: [{{name: team, value: {team}}}]\n"
        "fragment: {length: 268435456, compression_codec: NONE, refresh_interval: 5m}\n"
        f"children:\n{children}"
    )


@pytest.fixture(scope="module")
def server(tmp_path_factory, migrated_sqlite):
    folder = tmp_path_factory.mktemp("browser")
    shutil.copytree(migrated_sqlite, folder / "data")
    installation = Installation(folder, DJANGO_SUPERUSER_PASSWORD=PASSWORD)
    installation.run("createsuperuser", "--noinput", "--username=root", "--email=")
    trees = [*map(tree, ["search", "edit", "conflict", "cancel", "policy", "ticks"]), tree("bulk", 60)]
    installation.run("journals", "apply", "-", stdin="---\n".join(trees))
    with Serving(installation, "web", "worker") as server:
        yield server


@pytest.fixture(scope="module")
def session(browser, server):
    context = browser.new_context(base_url=server.url, viewport=DESKTOP)
    page = context.new_page()
    page.goto("/admin/")
    sign_in(page, "root", PASSWORD)
    page.wait_for_url("/admin/")
    page.close()
    return context


@pytest.fixture
def page(session, server):
    with watched_tab(session, server.url) as page:
        yield page


def list_team(page, team):
    page.goto(f"{JOURNALS}?q=team={team}")


def open_journal(page, name):
    page.goto(f"{JOURNALS}named/?name={quote(name)}")


def states(page):
    return page.locator("#journals tbody .badge")


def test_signing_in_takes_the_right_password_and_returns_to_the_page_asked_for(browser, server):
    with closing(browser.new_context(base_url=server.url)) as context:
        page = context.new_page()
        list_team(page, "search")
        sign_in(page, "root", "a wrong one")
        expect(page.get_by_text("Please enter a correct username and password")).to_be_visible()
        sign_in(page, "root", PASSWORD)
        expect(states(page)).to_have_count(3)


def test_searching_by_name_selector_label_and_prefix(page):
    page.goto(JOURNALS)
    box = page.get_by_role("searchbox", name="Search")
    box.fill("team in (search")
    box.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("at character 16")
    box.fill("ARCH/part-01")
    box.press("Enter")
    expect(page.locator("td.name")).to_have_text(["search/part-01"])

    page.goto(JOURNALS)
    page.locator("summary", has_text="team").click()
    page.get_by_role("link", name="search 3").click()
    expect(box).to_have_value("team=search")
    expect(states(page)).to_have_count(3)

    page.goto(JOURNALS)
    page.get_by_role("link", name="edit/", exact=True).click()
    expect(page.locator("td.name")).to_have_text([f"edit/part-0{number}" for number in range(3)])


def test_an_edit_in_human_units_shows_in_history_and_can_be_restored(page):
    open_journal(page, "edit/part-00")
    expect(page.get_by_label("Target size")).to_have_value("256 MiB")
    page.get_by_label("Retention").fill("30d")
    page.get_by_label("Reason").fill("keep a month")
    press(page, "Save")
    expect(page.locator("#yaml")).to_contain_text("retention: 720h0m0s")
    expect(page.locator("#history")).to_contain_text(re.compile(r"30d.*keep a month", re.S))

    page.get_by_role("link", name="Restore to before this").click()
    press(page, "Restore")
    expect(page.get_by_label("Retention")).to_have_value("")


def test_a_stale_form_shows_the_conflict_and_loses_neither_edit(page, session):
    open_journal(page, "conflict/part-00")
    with closing(session.new_page()) as rival:
        open_journal(rival, "conflict/part-00")
        rival.get_by_label("Replication").fill("2")
        press(rival, "Save")
        expect(rival.get_by_text("Saved as revision")).to_be_visible()

    page.get_by_label("Retention").fill("7d")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("someone changed this journal")
    expect(page.get_by_label("Retention")).to_have_value("7d")
    press(page, "Save")
    expect(page.locator("#yaml")).to_contain_text(re.compile(r"replication: 2.*retention: 168h", re.S))


def test_a_bulk_delete_of_all_matches_is_previewed_run_and_undone(page):
    list_team(page, "bulk")
    page.get_by_label("Select all matches").check()
    page.get_by_label("Action").select_option("delete")
    press(page, "Continue")
    press(page, "Preview")
    expect(page.get_by_role("heading", name="Delete 60 journals")).to_be_visible()
    press(page, "Confirm")
    expect(page.get_by_role("link", name="60 done")).to_be_visible()
    operation = page.url
    list_team(page, "bulk")
    expect(states(page)).to_have_text(["deleting"] * 50)

    page.goto(operation)
    press(page, "Undo")
    press(page, "Confirm")
    expect(page.get_by_role("link", name="60 done")).to_be_visible()
    list_team(page, "bulk")
    expect(states(page)).to_have_text(["active"] * 50)


def test_unticking_a_row_after_select_all_leaves_that_journal_out(page):
    list_team(page, "ticks")
    page.get_by_label("Select all matches").check()
    page.get_by_label("Select ticks/part-01").uncheck()
    page.get_by_label("Action").select_option("freeze")
    press(page, "Continue")
    press(page, "Preview")
    expect(page.locator("td.name")).to_have_text(["ticks/part-00", "ticks/part-02"])


def test_a_scheduled_delete_is_explained_and_can_be_cancelled(page):
    open_journal(page, "cancel/part-00")
    page.get_by_text("Actions").click()
    page.get_by_role("link", name="Delete…").click()
    page.get_by_label("After").fill("7d")
    press(page, "Confirm")
    expect(page.locator("#next")).to_contain_text("Delete in 7 days")
    page.goto("/admin/")
    expect(page.locator(".bars .is-delete")).to_be_visible()
    page.go_back()
    press(page, "Cancel")
    expect(page.locator("#next")).to_contain_text("Nothing is scheduled")


def test_history_unfolds_a_created_journal(page):
    page.goto("/admin/journals/change/?journal=search/part-00")
    page.get_by_text("Created").click()
    expect(page.locator("details .diff")).to_contain_text("256 MiB")


def test_an_uploaded_tree_is_planned_and_then_applied(page):
    page.goto(f"{JOURNALS}import/")
    page.get_by_label("Paste YAML").fill("name: imported/one\nreplicaton: 1")
    press(page, "Show the plan")
    expect(page.get_by_role("alert")).to_contain_text("did you mean replication?")

    page.get_by_label("Paste YAML").clear()
    file = {"name": "tree.yaml", "mimeType": "application/yaml", "buffer": tree("imported").encode()}
    page.get_by_label("Or upload").set_input_files(file)
    press(page, "Show the plan")
    expect(page.locator("#plan")).to_contain_text("3 to create")
    press(page, "Apply")
    expect(page.get_by_text("Applied: 3 created")).to_be_visible()
    list_team(page, "imported")
    expect(states(page)).to_have_count(3)


def test_a_new_policy_only_previews_until_it_is_enabled(page):
    page.goto("/admin/journals/policy/add/")
    page.get_by_label("Name").fill("freeze old")
    page.get_by_label("Selector", exact=True).fill("team=policy")
    page.get_by_label("Action").select_option("freeze")
    page.get_by_label("After").fill("3d")
    press(page, "Save")
    expect(page.locator("#forecast")).to_contain_text("3 journals")
    policy = page.url
    open_journal(page, "policy/part-00")
    expect(page.locator("#next")).to_contain_text("Nothing is scheduled")

    page.goto(policy)
    press(page, "Enable")
    expect(page.get_by_text("Policy freeze old is enabled")).to_be_visible()
    open_journal(page, "policy/part-00")
    expect(page.locator("#next")).to_contain_text("Freeze in 3 days")
