import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from journals.clock import chores
from journals.control.cancelling import cancel
from tests.support.acting import act, add_policy, add_tenant
from tests.support.journals import TESTER


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        signed = f"{self.headers['Almanac-Timestamp']}.".encode() + body
        genuine = (
            self.headers["Almanac-Signature"] == "sha256=" + hmac.digest(b"secret", signed, "sha256").hex()
        )
        self.server.reports.append(json.loads(body) if genuine else "forged")
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook(settings, region, timeline):
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.reports, server.statuses = [], []
        settings.ALMANAC_WEBHOOK_URL = f"http://127.0.0.1:{server.server_port}/hook"
        settings.ALMANAC_WEBHOOK_SECRET = "secret"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        add_tenant(region, "acme", 3)
        yield server
        server.shutdown()


def test_a_finished_operation_is_reported_until_the_receiver_accepts_it(region, timeline, webhook):
    webhook.statuses = [500, 307]
    operation = act(region, "freeze", selector="tenant=acme").operation
    timeline.advance("1m")
    report, *repeats = webhook.reports
    assert (report["event"], report["operation"], report["counts"]) == (
        "operation.finished",
        operation.pk,
        {"done": 3},
    )
    assert (repeats, chores.transitions.count()) == ([report] * 2, 0)


def test_deletions_that_still_stand_are_announced_a_day_ahead(region, timeline, webhook):
    add_policy(region, selector="tenant=acme", action="delete", after="10d", grace="2d")
    cancel(region, journal="acme/part-001", actor=TESTER)
    timeline.advance("8d23h")
    assert webhook.reports == []
    timeline.advance("2d1h")
    assert [(r["event"], r["action"], r["count"], r["journals"]) for r in webhook.reports] == [
        ("deletions.upcoming", action, 2, ["acme/part-000", "acme/part-002"])
        for action in ("delete", "remove")
    ]


def test_a_paused_policy_is_reported_once(region, timeline, webhook, small_batches):
    add_tenant(region, "acme", 8)
    add_policy(region, selector="tenant=acme", action="delete", cap=2)
    timeline.advance("1h")
    assert [(report["event"], report["policy"]) for report in webhook.reports] == [("policy.paused", "rule")]
