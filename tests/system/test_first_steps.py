import json
import os
import pty
import signal
import subprocess

import pytest

from tests.support.grpc_stub import Stub
from tests.support.servers import ROOT, wait_until
from tests.support.serving import Child, Serving

EXAMPLES = ROOT / "examples/journals.yaml"


def test_a_file_applies_streams_and_shows_a_scheduled_freeze(installation):
    name = "tenants/alder/orders/part-000"
    installation.run("journals", "apply", "-", stdin=EXAMPLES.read_text())
    token = installation.run("token", "grpc").stdout.strip()

    with Serving(installation) as server:
        stub = Stub(server.grpc_address, token)
        assert (len(list(stub.list_v2())), len(list(stub.list_v2("tenant=alder, topic=orders")))) == (19, 2)

        installation.run("journals", "schedule", name, "freeze", "--after", "300ms")

        frozen = wait_until(
            lambda: [r.spec for r in stub.list_v2() if r.spec.flags and "tenants" in r.spec.name]
        )
        assert [(spec.name, spec.flags) for spec in frozen] == [(name, frozen[0].O_RDONLY)]


def test_the_shell_watches_journals_change_and_leave(installation):
    installation.run("journals", "apply", EXAMPLES)
    command = installation.command("journals", "list", "-l", "env=dev", "-o", "json", "--watch")

    with Child(installation, command) as watch:
        wait_until(lambda: watch.log.count("\n") == 2)
        tree = installation.run("journals", "list", "-l", "env=dev", "-o", "yaml").stdout
        edited = tree.replace("flags: O_RDONLY", "delete: true").replace("replication: 1", "replication: 2")
        installation.run("journals", "apply", "-", stdin=edited)
        wait_until(lambda: watch.log.count("\n") == 4)
        watch.signal(signal.SIGINT)

        assert watch.wait() == 130
        changed, removed = map(json.loads, watch.log.splitlines()[2:])
        assert (changed["name"], changed["replication"]) == ("scratch/load-test", 2)
        assert removed == {"name": "scratch/schema-trial", "removed": True}


def test_a_bad_file_is_one_line_and_writes_nothing(installation):
    bad = EXAMPLES.read_text().replace("replication: 1", "replication: 7")

    result = installation.run("journals", "apply", "-", stdin=bad, check=False)

    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert all(part in line for part in ("line 21", "scratch/load-test", "replication", "7", "1 to 5"))
    assert installation.run("journals", "list", "-o", "json").stdout == ""


@pytest.mark.slow
def test_apply_shows_progress_only_on_a_terminal(standalone):
    screen, terminal = pty.openpty()
    command = standalone.command("journals", "apply", EXAMPLES)

    subprocess.run(command, env=standalone.environment | {"TERM": "xterm"}, stderr=terminal, check=True)

    os.set_blocking(screen, False)
    assert b"100%" in os.read(screen, 65536)
    assert standalone.run("journals", "apply", EXAMPLES, "--overwrite").stderr == ""
    os.close(screen)
    os.close(terminal)
