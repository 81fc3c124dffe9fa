import os

import pytest
from playwright.sync_api import expect

from journals.models import Journal
from tests.admin.browser import press
from tests.admin.conftest import signed_in
from tests.admin.test_importing import IMPORT
from tests.control.test_files import apply, tree

pytestmark = pytest.mark.slow


def test_a_file_that_was_mended_on_disk_is_asked_for_again(tab, region, tmp_path):
    one, two = tmp_path / "one.yaml", tmp_path / "two.yaml"
    one.write_text(tree("ab"))
    two.write_text(tree("c", "soon"))
    page = tab(signed_in("operator"))
    page.goto(IMPORT)
    page.set_input_files("[name=file]", [one, two])
    press(page, "Show the plan")
    expect(page.locator("#plan")).to_contain_text("wo.yaml, line 3")

    two.write_text(tree("c"))
    os.utime(two, (0, 0))
    press(page, "Show the plan")
    expect(page.locator("#plan")).to_contain_text("two.yaml has changed since you chose it")

    page.set_input_files("[name=file]", [one, two])
    press(page, "Show the plan")
    press(page, "Apply")
    expect(page.get_by_text("Applied: 3 created")).to_be_visible()


def test_a_consent_lasts_through_the_pages_of_its_plan(tab, region):
    apply(region, tree([f"{number:03}" for number in range(60)]))
    page = tab(signed_in("operator"))
    page.goto(IMPORT)
    page.fill("[name=text]", tree(["000"]))
    page.fill("[name=prune]", "prefix=shop/")
    press(page, "Show the plan")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)

    press(page, "That is meant")
    expect(page.get_by_role("button", name="Apply")).to_be_visible()
    press(page, "Next")
    expect(page.locator("#plan")).to_contain_text("51 to 59 of 59")
    press(page, "Apply")

    expect(page.get_by_text("This operation is the prune")).to_be_visible()
    assert Journal.objects.count() == 60
