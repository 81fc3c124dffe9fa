"""The lifecycle on the real clock, with real processes, seen as a gRPC client sees it."""

import json

from journals.client import Client
from journals.spec.edits import Edit
from journals.spec.journal_pb2 import JournalSpec
from tests.support.journals import spec
from tests.support.servers import wait_until
from tests.support.serving import Serving


def connect(installation, server):
    return Client(server.grpc_address, installation.run("token", "grpc", "--write").stdout.strip())


def create(client, tenant, count):
    specs = [spec(f"{tenant}/part-{number:05}", tenant=tenant) for number in range(count)]
    client.apply(Edit(each.name, each, 0) for each in specs)
    return specs


def listed(client, tenant):
    return [journal.spec for journal in client.list(f"tenant={tenant}").journals]


def records(installation, *arguments):
    return [json.loads(line) for line in installation.run(*arguments, "-o", "json").stdout.splitlines()]


def test_the_operators_story_in_seconds(installation):
    def shell(line):
        return installation.run(*line.split()).stdout

    with Serving(installation, "grpc", "worker") as server, connect(installation, server) as client:
        leaving, staying, billing = (
            create(client, tenant, 5) for tenant in ("leaving", "staying", "billing")
        )
        shell("journals schedule -l tenant=leaving freeze --no-wait")
        shell("journals schedule -l tenant=leaving suspend --after 1s")
        shell("journals schedule -l tenant=leaving delete --after 2s --grace 1s")
        shell("journals schedule -l tenant=staying delete --after 1h")
        assert "Cancelled for 5" in shell("journals cancel -l tenant=staying")
        mistake = shell("journals schedule -l prefix=billing/ delete --grace 1s").split()[1].rstrip(":")
        shell(f"journals schedule {staying[0].name} freeze --after 1s")

        staying[0].flags = JournalSpec.O_RDONLY
        wait_until(lambda: [journal.spec for journal in client.list().journals] == staying, 60)
        shell(f"operations undo {mistake}")
        assert listed(client, "billing") == billing
        history = records(installation, "journals", "history", leaving[0].name)
        assert [change["action"] for change in history] == ["remove", "delete", "suspend", "freeze", "apply"]
        assert not server.events("transition.failed")


def test_an_operation_and_a_policy_survive_the_death_of_their_worker(production):
    policy = "{name: park, selector: tenant=acme, action: suspend, enabled: true}"
    with Serving(production, "grpc") as server, connect(production, server) as client:
        count = len(create(client, "acme", 6000))
        production.run("journals", "schedule", "-l", "tenant=acme", "freeze", "--no-wait")
        production.run("policies", "import", "-", stdin=policy)
        first = client.list("tenant=none").revision
        with Serving(production, "worker"):  # leaving the block kills it
            wait_until(lambda: client.list("tenant=none").revision > first, 60)
        assert not all(each.flags and each.suspend.level for each in listed(client, "acme"))

        with Serving(production, "worker"):
            wait_until(lambda: all(each.flags and each.suspend.level for each in listed(client, "acme")), 120)
        assert records(production, "operations", "list")[0]["outcomes"] == f"{count:,} done"
