import pytest
from playwright.sync_api import expect

from journals.control.cancelling import cancel
from journals.models import Policy
from tests.admin.browser import PHONE, off_screen, press
from tests.admin.conftest import signed_in
from tests.admin.test_policies import POLICIES, address
from tests.support.acting import add_policy, add_tenant, limited_to
from tests.support.journals import TESTER

pytestmark = pytest.mark.slow


@pytest.fixture
def paused(region, timeline):
    names = add_tenant(region, "a-tenant-whose-name-is-far-too-long-for-the-screen-of-a-phone", 4, env="qa")
    fields = {"selector": "env=qa", "where": "replication<3", "action": "delete", "cap": 1}
    policy = add_policy(
        region, "retire-the-journals-of-tenants-that-have-left", actor=limited_to("env=qa"), **fields
    )
    cancel(region, journal=names[0], actor=TESTER, reason="The auditors have yet to read it")
    timeline.settle()
    return policy


def test_resume_does_not_act_while_the_screen_shows_a_narrower_selector(tab, paused):
    page = tab(signed_in("operator"))
    page.goto(address(paused))
    page.get_by_label("Selector", exact=True).fill("env=qa, team=none")
    for simulated in False, True:
        if simulated:
            press(page, "Simulate")
        press(page, "Resume")
        expect(page.locator("#form-notice")).to_contain_text("changes that are not saved")
        assert Policy.objects.get().status == "paused"
    page.get_by_role("link", name="Discard them").click()
    press(page, "Resume", clicks=2)
    expect(page.get_by_text("is running again")).to_be_visible()
    assert Policy.objects.get().allowance == 3


def test_enable_still_works_after_simulate(tab, region):
    policy = add_policy(region, selector="env=qa", action="prune", cron="0 3 * * *", enabled=False)
    page = tab(signed_in("operator"))
    page.goto(address(policy))
    expect(page.get_by_label("Byte cap")).to_have_value("1 TiB")
    expect(page.get_by_label("Quiet for")).to_be_hidden()
    press(page, "Simulate")
    press(page, "Enable")
    expect(page.get_by_text("Policy rule is enabled")).to_be_visible()


def test_the_pages_fit_a_phone_and_an_exemption_is_lifted_there(tab, paused):
    page = tab(signed_in("operator"), PHONE)
    for each in POLICIES, address(paused), address(paused, "journals") + "?standing=exempt":
        page.goto(each)
        page.wait_for_load_state("networkidle")
        assert off_screen(page) == [], each
    press(page, "Lift all")
    press(page, "Lift")
    expect(page.get_by_text("Lifted for 1 journal")).to_be_visible()
