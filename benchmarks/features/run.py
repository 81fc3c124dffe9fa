"""Time each feature through each interface, on wide journals: about 1 KB and 15 labels, 3 of them unique."""

import argparse
import itertools
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from benchmarks.admin_harness import add_superuser
from benchmarks.data import journal_name, make_edits, make_spec, tenant
from benchmarks.features.interfaces import Admin, Api, Grpc, Python, Shell, tree_of
from benchmarks.harness import DATABASES, ROUNDS, heading, in_turns, installed, row, seconds, timed_in_turns
from benchmarks.sidecar import run as sidecar
from journals.client import Client
from journals.spec.labels import labels_of
from tests.support.grpc_stub import make_token
from tests.support.rest import Rest
from tests.support.serving import Serving

SHAPE = "wide"
REGIONS = 100


class Table:
    """A row for each feature and a column for each interface."""

    def __init__(self, title: str, interfaces: dict[str, object]) -> None:
        self._interfaces = interfaces
        heading(title, *interfaces)

    def time(self, title: str, feature: str, *arguments: Any, rounds: int = ROUNDS) -> None:
        """An argument that is a function is called, untimed, with the interface's name, for each call."""

        def run(name: str) -> float:
            values = [each(name) if callable(each) else each for each in arguments]
            return seconds(partial(getattr(self._interfaces[name], feature), *values))

        names = [name for name, interface in self._interfaces.items() if hasattr(interface, feature)]
        cells = dict(
            zip(names, in_turns(*(partial(run, name) for name in names), rounds=rounds), strict=True)
        )
        row(title, *(cells.get(name, "") for name in self._interfaces))


def measure(database: str, size: int) -> None:
    with installed(database) as installation:
        password = secrets.token_urlsafe()
        token = add_superuser(installation, password)
        with (
            Serving(installation, "web") as web,
            Serving(installation, "grpc") as grpc,
            Serving(installation, "worker"),
        ):
            api = Api(web.url, token)
            interfaces = {
                "Shell": Shell(installation),
                "REST": api,
                "Admin": Admin(web.url, password, api),
                "gRPC": Grpc(grpc.grpc_address),
                "Python": Python(grpc.grpc_address),
            }
            for name in ["REST", "Admin", *(f"r{number}" for number in range(REGIONS - 3))]:
                api.rest.post("../", name=name)
            small_regions = [
                Client(grpc.grpc_address, make_token(region=f"r{n}")) for n in range(REGIONS - 3)
            ]
            for client in small_regions:
                client.apply(make_edits(100, SHAPE))

            table = Table(f"{size:,} journals, {database}", interfaces)
            _time_catalog(table, size)
            with _writing(grpc.grpc_address, start=2 * size + 10_000):
                table.time("Search by a label, during writes", "search", "shard=s07")
            _time_lifecycle(table, api.rest)
            [each] = timed_in_turns(lambda: [client.list() for client in small_regions])
            row(f"List each of {len(small_regions)} regions of 100", "", "", "", "", each)


def _time_catalog(table: Table, size: int) -> None:
    tree = tree_of(list(make_edits(size, SHAPE)))
    for title, feature in [("Plan a YAML file of them all", "plan_tree"), ("Apply that file", "apply_tree")]:
        table.time(title, feature, lambda name: "default" if name == "Shell" else name, tree, rounds=1)
    unique = dict(labels_of(make_spec(7, SHAPE)))["example.com/id"]
    for title, selector in {
        "a label (1%)": "tenant=t007",
        "a unique label": f"example.com/id={unique}",
        "a name prefix (1%)": "prefix=tenants/t007/",
        "a label's prefix (6%)": "example.com/id:prefix=a",
        "exclusion alone (25%)": "env notin (prod, staging)",
        "exclusion alone (none)": "!tenant",
    }.items():
        table.time(f"Search by {title}", "search", selector)
    table.time("Read everything", "export_json", rounds=ROUNDS if size < 10_000 else 1)
    table.time("Export everything as YAML", "export_yaml", rounds=ROUNDS if size < 10_000 else 1)
    starts = itertools.count(size, 127)
    table.time("Create 127 journals", "create", lambda _: list(make_edits(127, SHAPE, next(starts))))


def _time_lifecycle(table: Table, rest: Rest) -> None:
    for title, feature in ("Schedule an action", "schedule"), ("Cancel it", "cancel"), ("History", "history"):
        table.time(title, feature, _each_of(map(journal_name, itertools.count())))
    table.time("Preview freezing 50%", "preview", "env=prod")
    table.time("Freeze 1%, to the end", "freeze", _each_of(f"tenant={tenant(n)}" for n in itertools.count()))
    policy = rest.post("policies/", name="tidy", selector="env=dev", action="freeze", after="7d")
    table.time("Simulate a policy on 25%", "simulate", policy)


def _each_of(values: Iterator[str]) -> Callable[[str], str]:
    return lambda _: next(values)


@contextmanager
def _writing(address: str, start: int) -> Iterator[None]:
    """Creates journals one at a time, as fast as the sidecar takes them."""
    stop = threading.Event()

    def write() -> None:
        with Client(address, make_token()) as client:
            for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(start)):
                client.apply(make_edits(1, SHAPE, number))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--journals", type=int, nargs="+", default=[1000, 100_000])
    parser.add_argument("--databases", choices=DATABASES, nargs="+", default=DATABASES)
    parser.add_argument(
        "--largest", type=int, default=1_000_000, help="list, apply and watch alone; 0 skips it"
    )
    options = parser.parse_args(argv)
    for database, size in itertools.product(options.databases, options.journals):
        measure(database, size)
    if options.largest:
        sidecar.main([f"--journals={options.largest}"])
