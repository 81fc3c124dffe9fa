"""The admin as it is deployed: PostgreSQL, Redis, a process for each role, a cluster and a webhook."""

import hmac
import json
import re
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from playwright.sync_api import expect

from journals.spec.journal_pb2 import JournalSpec
from tests.admin.browser import DESKTOP, press, sign_in, watched_tab
from tests.admin.conftest import JOURNALS
from tests.link.conftest import fake, gazette  # noqa: F401
from tests.support.servers import wait_until
from tests.support.serving import Serving

# ruff: noqa: F811

pytestmark = pytest.mark.slow

PASSWORD = "a long pass phrase"
SECRET = "shared with the receiver"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        digest = hmac.digest(
            SECRET.encode(), f"{self.headers['Almanac-Timestamp']}.".encode() + body, "sha256"
        )
        if self.headers["Almanac-Signature"] == f"sha256={digest.hex()}":
            self.server.reports.append(json.loads(body))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.reports = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def page(production, gazette, webhook, browser):
    production.environment |= {
        "EU_KEYS": gazette.token,
        "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
        "ALMANAC_WEBHOOK_URL": f"http://127.0.0.1:{webhook.server_port}/hook",
        "ALMANAC_WEBHOOK_SECRET": SECRET,
    }
    production.run("createsuperuser", "--noinput", "--username=root", "--email=")
    production.run("regions", "add", "eu", "--gazette", gazette.address, "--keys-from=EU_KEYS", "--writable")
    with ExitStack() as stack:
        web, *_ = (stack.enter_context(Serving(production, role)) for role in ("web", "worker", "link"))
        context = stack.enter_context(closing(browser.new_context(base_url=web.url, viewport=DESKTOP)))
        page = stack.enter_context(watched_tab(context, web.url))
        page.goto("/admin/")
        sign_in(page, "root", PASSWORD)
        yield page


def wait_for_states(page, *states):
    def shown():
        page.goto(f"{JOURNALS}?region=eu")
        return page.locator("#journals tbody td:nth-child(3) .badge:first-child").all_inner_texts()

    wait_until(lambda: shown() == list(states), 300, 0.5)


def preview_for_all(page, action):
    page.goto(f"{JOURNALS}?region=eu&selector=team=shop")
    page.get_by_label("Select all matches").check()
    page.get_by_label("Action").select_option(action)
    press(page, "Continue")


def finished_operations(webhook):
    return [report["action"] for report in webhook.reports if report["event"] == "operation.finished"]


def test_freeze_undo_hold_delete_and_restore_reach_the_cluster_and_the_webhook(page, gazette, webhook):
    kept, gone = (spec.name for spec in gazette.create("kept", "taken", team="shop"))
    gazette.append(gone, b"acknowledged")
    wait_for_states(page, "active", "active")

    def flags():
        return {spec.flags for spec in gazette.specs().values()}

    preview_for_all(page, "freeze")
    press(page, "Preview")
    press(page, "Confirm", clicks=2)
    expect(page.get_by_role("link", name="2 done")).to_be_visible()
    assert flags() == {JournalSpec.O_RDONLY}
    press(page, "Undo")
    press(page, "Confirm")
    expect(page.get_by_role("link", name="2 done")).to_be_visible()
    assert flags() == {JournalSpec.NOT_SPECIFIED}

    page.goto(f"{JOURNALS}named/?region=eu&name={kept}")
    page.get_by_text("Actions").click()
    page.get_by_role("link", name="Hold…").click()
    page.get_by_label("Reason").fill("case 17")
    press(page, "Confirm")
    expect(page.locator("#status")).to_contain_text(re.compile("by root.*case 17", re.S))

    preview_for_all(page, "delete")
    page.get_by_label("Grace").fill("1s")
    press(page, "Preview")
    press(page, "Confirm")
    wait_for_states(page, "active")
    assert (list(gazette.specs()), gazette.stored_content(gone)) == ([kept], b"acknowledged")

    page.get_by_role("link", name="Deleted journals").click()
    page.get_by_role("link", name="Restore…").click()
    press(page, "Restore")
    assert gazette.read(gone) == b"acknowledged"
    wait_until(lambda: {"freeze", "undo", "delete"} <= set(finished_operations(webhook)))


def test_a_policy_and_a_timer_wait_out_a_pause_and_then_reach_the_cluster(page, gazette):
    first, second = (spec.name for spec in [*gazette.create("first", team="shop"), *gazette.create("second")])
    wait_for_states(page, "active", "active")
    page.goto("/admin/journals/region/")
    page.get_by_role("link", name="eu", exact=True).click()
    region = page.url
    press(page, "Pause")
    expect(page.get_by_text("Lifecycle is paused in eu")).to_be_visible()

    page.goto("/admin/journals/policy/add/?region=eu")
    page.get_by_label("Name").fill("freeze the shop")
    page.get_by_label("Selector", exact=True).fill("team=shop")
    page.get_by_label("Action").select_option("freeze")
    press(page, "Save")
    press(page, "Enable")
    expect(page.get_by_text("Policy freeze the shop is enabled")).to_be_visible()
    page.goto(f"{JOURNALS}action/?region=eu&journal={second}&action=freeze")
    page.get_by_label("After").fill("1s")
    press(page, "Confirm")
    expect(page.get_by_text("In use: ")).to_be_visible()
    press(page, "Freeze")
    expect(page.get_by_text("Freeze is scheduled")).to_be_visible()
    for name in first, second:
        page.goto(f"{JOURNALS}named/?region=eu&name={name}")
        expect(page.locator("#next")).to_contain_text("paused")
        assert gazette.specs()[name].flags == JournalSpec.NOT_SPECIFIED

    page.goto(region)
    press(page, "Resume")
    wait_for_states(page, "frozen", "frozen")
    assert {spec.flags for spec in gazette.specs().values()} == {JournalSpec.O_RDONLY}
