"""A real HTTP server and a real SMTP server on loopback. Either can keep a sender waiting."""

import asyncio
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from tests.support.servers import free_port


class Inbox:
    def __init__(self):
        self.messages, self.statuses = [], []
        self.hanging, self.is_open = threading.Event(), threading.Event()
        self.is_open.set()

    def accepts(self):
        """While it is not open, a message hangs and is then dropped."""
        if not (is_open := self.is_open.is_set()):
            self.hanging.set()
            self.is_open.wait()
        return is_open

    async def handle_DATA(self, server, session, envelope):
        if not await asyncio.to_thread(self.accepts):
            return "451 Try again"
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def at(self, path):
        return [message for message in self.messages if message["path"] == path]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        inbox, body = self.server.inbox, self.rfile.read(int(self.headers["Content-Length"]))
        if inbox.accepts():
            status = inbox.statuses.pop(0) if inbox.statuses else 200
            if status == 200:
                inbox.messages.append({"path": self.path.strip("/"), **json.loads(body)})
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        inbox = server.inbox = Inbox()
        inbox.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield inbox
        inbox.is_open.set()
        server.shutdown()


@pytest.fixture
def mail():
    inbox, port = Inbox(), free_port()
    inbox.url = f"mailto://127.0.0.1:{port}?from=almanac@example.com&to=team@example.com"
    controller = Controller(inbox, hostname="127.0.0.1", port=port, server_hostname="localhost")
    controller.start()
    yield inbox
    inbox.is_open.set()
    controller.stop()
