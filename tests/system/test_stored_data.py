"""What the first release stored must open in every later one. Never regenerate the dumps."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from journals.client import Client
from tests.support.grpc_stub import make_token
from tests.support.installation import Installation
from tests.support.servers import find_program, wait_until
from tests.support.serving import Serving

DUMPS = Path(__file__).with_name("first-schema")


def load_sqlite(tmp_path, dump):
    (tmp_path / "data").mkdir()
    with closing(sqlite3.connect(tmp_path / "data/almanac.sqlite3")) as database:
        database.executescript((DUMPS / dump).read_text())
    return Installation(tmp_path)


@pytest.fixture
def on_sqlite(tmp_path):
    return load_sqlite(tmp_path, "sqlite.sql")


@pytest.fixture
def on_postgres(tmp_path, postgres):
    url = postgres.create_database()
    psql = [find_program("psql"), "-Xq", "--set=ON_ERROR_STOP=1", f"--file={DUMPS / 'postgres.sql'}", url]
    subprocess.run(psql, check=True, stdout=subprocess.DEVNULL)
    return Installation(tmp_path, DATABASE_URL=url)


@pytest.mark.parametrize("database", ["on_sqlite", "on_postgres"])
@pytest.mark.slow
def test_the_first_schema_migrates_whole(request, database):
    installation = request.getfixturevalue(database)
    installation.run("migrate")

    def read(*command, fields):
        lines = installation.run(*command, "-o", "json").stdout.splitlines()
        return [tuple(row[field] for field in fields.split()) for row in map(json.loads, lines)]

    assert read("journals", "list", "-l", "code=007", fields="name state mod_revision") == [
        ("shop/carts", "active", 2),
        ("shop/orders", "frozen", 4),
        ("shop/東京", "deleting", 5),
    ]
    assert read("journals", "history", "shop/old", fields="revision action reason") == [
        (3, "delete", "unused"),
        (2, "apply", "first load"),
    ]
    assert read("journals", "timers", fields="journal action") == [
        ("shop/carts", "freeze"),
        ("shop/東京", "remove"),
        ("shop/orders", "suspend"),
    ]
    assert read("operations", "list", fields="action state journals") == [("freeze", "finished", 1)]
    assert read("policies", "list", fields="name action") == [("tidy", "delete")]
    assert "team=shop" in installation.run("users", "list").stdout
    installation.run("journals", "restore", "shop/old")

    with (
        Serving(installation, "grpc", "worker") as server,
        Client(server.grpc_address, make_token()) as client,
    ):
        wait_until(lambda: client.list("name=shop/carts").journals[0].spec.flags)  # the overdue freeze
        assert len(client.list().journals) == 4


def test_the_first_releases_holds_and_freezes_become_stored_state(tmp_path):
    installation = load_sqlite(tmp_path, "protections.sql")
    installation.run("journals", "restore", "gone/write-only")
    for name in "frozen/write-only", "restored/write-only", "gone/write-only":
        installation.run("journals", "schedule", name, "unfreeze")

    listed = map(json.loads, installation.run("journals", "list", "-o", "json").stdout.splitlines())
    journals = {journal["name"]: journal for journal in listed}
    assert {journals[name]["flags"] for name in journals if name.endswith("write-only")} == {"O_WRONLY"}
    assert [(name, each["hold"]["reason"]) for name, each in journals.items() if each["hold"]] == [
        ("held", "case 7")
    ]
