"""A webhook and a store that can be made to hang."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.stores.layouts import Cloud
from tests.support.s3 import CREDENTIALS, S3, proxy_to


class Outsiders:
    def __init__(self, stack):
        self.events, self.hanging = {}, set()
        self._answering = threading.Event()
        self._answering.set()
        outsiders = self

        class Webhook(BaseHTTPRequestHandler):
            def do_POST(self):
                event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                outsiders._wait("webhook")
                outsiders.events[event["id"]] = event
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")

        webhook = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Webhook))
        threading.Thread(target=webhook.serve_forever, daemon=True).start()
        stack.callback(webhook.shutdown)
        s3 = stack.enter_context(S3())
        proxy = stack.enter_context(proxy_to(s3.endpoint))
        proxy.before = lambda _: self._wait("store")
        stack.callback(self.answer)

        self.store = Cloud(s3, proxy.endpoint)
        self.variables = CREDENTIALS | {
            "ALMANAC_WEBHOOK_URL": f"http://127.0.0.1:{webhook.server_port}/",
            "ALMANAC_WEBHOOK_SECRET": "a-secret-that-is-only-for-tests",
        }

    def hang(self):
        self.hanging.clear()
        self._answering.clear()

    def answer(self):
        self._answering.set()

    def _wait(self, name):
        if not self._answering.is_set():
            self.hanging.add(name)
            self._answering.wait()
