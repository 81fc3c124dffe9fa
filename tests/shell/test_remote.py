import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from journals.shell import remote
from tests.support.servers import ROOT


@pytest.fixture
def server(monkeypatch):
    """It gives every request its `answer`, as something other than a sound Almanac might."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            http.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if http.answer:
                status, headers, body = http.answer
                self.send_response_only(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body.encode())

    monkeypatch.setenv("ALMANAC_TOKEN", "token\n")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.requests, http.url = [], f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield http
        http.shutdown()


def answering(**fields):
    return 200, {}, json.dumps({"exit_code": 0, "out": "", "err": "", "needs": []} | fields)


@pytest.mark.parametrize(
    "answer, cause",
    [
        (answering(needs=["other.yaml"]), "asked for 'other.yaml', which the command does not name"),
        ((307, {"Location": "/elsewhere"}, ""), "it has moved to /elsewhere"),
        ((502, {}, "<html>"), "answered 502: Bad Gateway"),
        (None, "may have run the command"),
    ],
)
def test_an_odd_answer_is_an_error_and_nothing_more_is_sent(server, capsys, answer, cause):
    server.answer = answer
    assert remote.run(["journals", "apply", "tree.yaml", f"--server={server.url}/"]) == 1
    assert cause in capsys.readouterr().err
    assert server.requests == [{"arguments": ["apply", "tree.yaml"]}]


@pytest.mark.parametrize("options", [["--server", ""], ["--server"], ["--server=example.com"]])
def test_an_address_that_is_missing_never_means_the_local_database(capsys, options):
    arguments = ["journals", "list", *options]
    assert remote.is_asked_for(arguments) and remote.run(arguments) == 1
    assert "expected an address" in capsys.readouterr().err


def test_it_starts_without_django(server):
    server.answer = answering(exit_code=3, out="näme\n")
    command = [
        sys.executable,
        "-X",
        "importtime",
        ROOT / "manage.py",
        "journals",
        "list",
        "--server",
        server.url,
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (3, "näme\n")
    assert "urllib.request" in result.stderr and "django" not in result.stderr
