"""The lifecycle on the real clock, with real processes, seen as a gRPC client sees it."""

import json

import psycopg
import pytest

from benchmarks.harness import load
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_an_operation_survives_the_death_of_its_worker(production):
    url = production.environment["DATABASE_URL"]
    load(production, 2500)
    production.run("journals", "schedule", "-l", "prefix=tenants/", "freeze", "--no-wait")
    with psycopg.connect(url, autocommit=True) as database:

        def read(sql):
            return database.execute(sql).fetchone()[0]

        # A lock on the last journal keeps the worker in its last batch until it is killed.
        with psycopg.connect(url) as blocker:
            blocker.execute("SELECT 1 FROM journals_journal ORDER BY name DESC LIMIT 1 FOR UPDATE")
            with Serving(production, "worker"):
                wait_until(
                    lambda: read("SELECT count(*) FROM journals_journal WHERE state = 'frozen'") == 2000, 60
                )
                wait_until(lambda: read("SELECT count(*) FROM pg_locks WHERE NOT granted"), 60)

        with Serving(production, "worker"):
            wait_until(lambda: read("SELECT state FROM journals_operation") == "finished", 60)
        assert read("SELECT counts FROM journals_operation") == {"done": 2500}
        assert read("SELECT count(*) FROM journals_change WHERE action = 'freeze'") == 2500
