"""Measure a prune beside `gazctl journals prune`, and its memory as the number of fragments grows."""

import argparse
import json
import os
import secrets
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import django
import obstore
from obstore.store import S3Store

from benchmarks.harness import DATABASES, ROUNDS, duration, heading, in_turns, installed, ratio, row, seconds
from benchmarks.sidecar.target import gazctl_variables
from tests.support.installation import Installation
from tests.support.rest import Rest, admin_token
from tests.support.s3 import CREDENTIALS, S3, proxy_to
from tests.support.servers import wait_until
from tests.support.serving import Serving

if TYPE_CHECKING:
    from tests.support.gazette import Gazette

SIZE = 16


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, default="postgres")
    commands = parser.add_subparsers(required=True)
    speed = commands.add_parser("speed", help="needs running brokers, named as for the tests")
    speed.set_defaults(run=_speed)
    speed.add_argument("gazctl", metavar="GAZCTL", help="the path of the program")
    speed.add_argument("--s3", nargs=2, metavar=("ENDPOINT", "BUCKET"), help="default: a MinIO of its own")
    speed.add_argument("--journals", type=int, default=200)
    speed.add_argument("--fragments", type=int, default=5000)
    speed.add_argument("--latency-ms", type=float, nargs="+", default=[0, 20])
    speed.add_argument("--rounds", type=int, default=ROUNDS)
    memory = commands.add_parser("memory", help="in a file store")
    memory.set_defaults(run=_memory)
    memory.add_argument("--journals", type=int, nargs="+", default=[200, 1])
    memory.add_argument("--fragments", type=int, nargs="+", default=[100_000, 1_000_000])
    options = parser.parse_args(argv)
    options.run(options)


def _paths(names: Sequence[str], fragments: int) -> Iterator[str]:
    for name in names:
        for begin in range(0, fragments // len(names) * SIZE, SIZE):
            yield f"{name}/{begin:016x}-{begin + SIZE:016x}-{'0' * 40}.raw"


def _speed(options: argparse.Namespace) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.support.gazette import Gazette, RealBroker

    with ExitStack() as stack:
        if not options.s3:
            s3 = stack.enter_context(S3())
            options.s3 = s3.endpoint, s3.create_bucket()
            os.environ.update(CREDENTIALS, AWS_REGION="us-east-1")
        os.environ["GAZETTE_KEYS"] = os.environ["ALMANAC_TEST_GAZETTE_KEYS"]
        # A link stops at a cluster that has lost all of its journals.
        gazette = stack.enter_context(closing(Gazette(RealBroker())))
        stack.callback(gazette.delete, gazette.create("stays")[0].name)
        installation = stack.enter_context(installed(options.database))
        address = os.environ["ALMANAC_TEST_GAZETTE"]
        installation.run(*f"regions add eu --gazette {address} --keys-from GAZETTE_KEYS --writable".split())
        server = stack.enter_context(Serving(installation, "link", "worker", "web"))
        rest = Rest(server.url, admin_token(installation), "eu")
        print(f"\n{options.fragments:,} fragments of {options.journals:,} journals, on {options.database}")
        heading("Latency", "Almanac, from a REST call to its end", "gazctl", "Almanac is faster by")
        for milliseconds in options.latency_ms:
            with proxy_to(options.s3[0]) as proxy:
                proxy.latency = milliseconds / 1000
                url = f"s3://{options.s3[1]}/?endpoint={proxy.endpoint if milliseconds else options.s3[0]}"
                installation.run("stores", "add", url, "--region=eu")
                expired = partial(_expired_journals, options, installation, gazette, url)
                ours, theirs = in_turns(
                    partial(_by_rest, rest, expired),
                    partial(_by_gazctl, options.gazctl, address, expired),
                    rounds=options.rounds,
                )
            row(f"{milliseconds:g} ms", ours, theirs, ratio(theirs, ours))


def _by_rest(rest: Rest, expired: Callable[[], AbstractContextManager[str]]) -> float:
    with expired() as selector:
        asked_at = datetime.now(UTC)
        answer = rest.post("transitions/", selector=selector, action="prune", yes=True)
        path = f"operations/{answer['operation']['id']}/"
        finished_at = wait_until(lambda: rest.get(path)["finished_at"], 600, interval=0.5)
    return (datetime.fromisoformat(finished_at) - asked_at).total_seconds()


def _by_gazctl(gazctl: str, address: str, expired: Callable[[], AbstractContextManager[str]]) -> float:
    environment = os.environ | gazctl_variables(address)
    with expired() as selector:
        command = [gazctl, "journals", "prune", "-l", selector]
        return seconds(lambda: subprocess.run(command, env=environment, check=True, capture_output=True))


@contextmanager
def _expired_journals(
    options: argparse.Namespace, installation: Installation, gazette: "Gazette", url: str
) -> Iterator[str]:
    """The selector of journals whose every fragment may go, and must have gone afterwards."""
    bucket = S3Store(
        options.s3[1],
        aws_endpoint_url_s3=options.s3[0],
        access_key_id=os.environ["AWS_ACCESS_KEY_ID"],
        secret_access_key=os.environ["AWS_SECRET_ACCESS_KEY"],
        client_options={"allow_http": True},
    )
    with ThreadPoolExecutor(8) as pool:
        run, each_has = secrets.token_hex(4), options.fragments // options.journals
        specs = [gazette.spec(f"{run}/part-{number:04}", run=run) for number in range(options.journals)]
        for spec in specs:
            spec.fragment.stores[0], spec.suspend.offset = url, each_has * SIZE
            spec.fragment.retention.nanos, spec.fragment.refresh_interval.seconds = 1, 3600
        names = [spec.name for spec in specs]
        list(pool.map(lambda path: obstore.put(bucket, path, b"x" * SIZE), _paths(names, options.fragments)))
        gazette.put(*specs)
        try:
            if any(len(gazette.fragments(name)) != each_has for name in names):
                raise RuntimeError("the brokers do not list the fragments")
            mirrored = f"SELECT name FROM journals_label WHERE value = '{run}'"
            wait_until(lambda: len(installation.query(mirrored)) == len(names), interval=1)
            yield f"run={run}"
            if left := obstore.list(bucket, gazette.prefix).collect():
                raise RuntimeError(f"{len(left):,} fragments were not pruned")
        finally:
            gazette.delete(*names)


def _memory(options: argparse.Namespace) -> None:
    heading("Journals", "Fragments", "Peak memory", "Time")
    for journals in options.journals:
        for fragments in options.fragments:
            with installed(options.database) as installation:
                root = _fill(
                    installation, [f"team/part-{number:04}" for number in range(journals)], fragments
                )
                began = time.perf_counter()
                process = subprocess.Popen(
                    installation.command("journals", "schedule", "-l", "prefix=team/", "prune", "--yes"),
                    env=installation.environment,
                    stdout=subprocess.DEVNULL,
                )
                _, status, usage = os.wait4(process.pid, 0)
                took = time.perf_counter() - began
                if status or sum(len(files) for _, _, files in os.walk(root)) != journals:
                    raise RuntimeError("the prune did not leave just the newest fragment of each journal")
            row(f"{journals:,}", f"{fragments:,}", f"{usage.ru_maxrss / 1024:.0f} MB", duration(took))


def _fill(installation: Installation, names: Sequence[str], fragments: int) -> Path:
    root = installation.folder / "store"
    for name in names:
        (root / name).mkdir(parents=True)
    for path in _paths(names, fragments):
        os.close(os.open(f"{root}/{path}", os.O_CREAT))
    fragment = {"length": 1024, "compression_codec": "NONE", "refresh_interval": "1m", "retention": "1ms"}
    tree = {"name": "team/", "replication": 1, "fragment": fragment | {"stores": ["file:///"]}}
    installation.run(
        "journals", "apply", "-", stdin=json.dumps(tree | {"children": [{"name": n} for n in names]})
    )
    installation.run("stores", "add", "file:///", "--root", root)
    return root


if __name__ == "__main__":
    main()
