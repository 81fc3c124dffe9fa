"""Follows the backup and restore steps of docs/deploying.md."""

import json
import subprocess

import pytest

from journals.client import Client
from tests.support.grpc_stub import make_token
from tests.support.servers import ROOT, find_program, wait_until
from tests.support.serving import Serving

CALLED_OFF, LOST, AFTERWARDS = (f"tenants/alder/clicks/part-00{number}" for number in range(3))


@pytest.mark.slow
def test_a_restore_pauses_old_timers_and_resyncs_watchers(production, postgres):
    run, dump = production.run, production.folder / "almanac.dump"
    run("journals", "apply", ROOT / "examples/journals.yaml")
    run("journals", "schedule", CALLED_OFF, "delete", "--after", "1ms", "--grace", "0s")
    url = production.environment["DATABASE_URL"]
    subprocess.run([find_program("pg_dump"), "--format=custom", f"--file={dump}", url], check=True)

    run("journals", "cancel", CALLED_OFF, "delete")
    run("journals", "schedule", LOST, "freeze")
    with Serving(production, "grpc") as before:
        client = Client(before.grpc_address, make_token())
        watch = client.watch()
        seen = next(watch)
        assert seen.journals[LOST].spec.flags

    url = production.environment["DATABASE_URL"] = postgres.create_database()
    subprocess.run([find_program("pg_restore"), "--no-owner", f"--dbname={url}", dump], check=True)
    run("migrate")
    run("regions", "recover")
    run("journals", "schedule", AFTERWARDS, "freeze")

    with Serving(production, "grpc", "worker", ALMANAC_GRPC_ADDRESS=before.grpc_address), client:
        update = next(watch)
        assert update.revision > seen.revision
        assert {journal.spec.name: journal.spec.flags for journal in update.changed} == {
            LOST: 0,
            AFTERWARDS: 1,
        }
        (timer,) = map(json.loads, run("journals", "timers", "-o", "json").stdout.splitlines())
        assert timer["journal"] == CALLED_OFF

        run("regions", "resume", "default")
        wait_until(lambda: len(client.list().journals) == 18)
