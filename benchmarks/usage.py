"""Measure usage beside `gazctl journals fragments` on running brokers, and sorted pages in a large region."""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

from benchmarks.data import make_spec
from benchmarks.harness import (
    DATABASES,
    ROUNDS,
    by_column,
    heading,
    installed,
    load,
    ratio,
    resident_megabytes,
    row,
    seconds,
    timed_in_turns,
)
from benchmarks.sidecar.target import BATCH, PEER_HELP, Target, connect_peer, gazctl_variables
from journals.spec.edits import Edit, request_from_edits
from journals.spec.journal_pb2 import NONE
from tests.support.installation import Installation
from tests.support.rest import Rest, admin_token
from tests.support.servers import wait_until
from tests.support.serving import Serving

SORTS = {"100 largest": "-bytes", "100 longest idle": "-idle"}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", metavar="HOST:PORT", help=PEER_HELP)
    parser.add_argument("--root", type=Path, required=True, help="its --broker.file-root")
    parser.add_argument("--gazctl", default="gazctl")
    parser.add_argument("--journals", type=int, default=5_000)
    parser.add_argument("--fragments", type=int, default=10, help="a journal, on average")
    parser.add_argument(
        "--large", type=int, default=100_000, help="journals with made-up usage, on no broker"
    )
    parser.add_argument("--database", choices=DATABASES, default="postgres")
    options = parser.parse_args(argv)

    peer = connect_peer(parser, options.peer)
    _fill(peer, options.root, options.journals, options.fragments)
    with installed(options.database) as installation:
        token = admin_token(installation)
        print(
            f"\n{options.journals:,} journals of about {options.fragments} fragments, on {options.database}"
        )
        _beside_gazctl(installation, token, peer, options.gazctl)
        print(f"\n{options.large:,} journals")
        _sorted_pages(installation, token, options.large)


def _fill(peer: Target, root: Path, count: int, fragments: int) -> None:
    edits = []
    for number in range(count):
        spec, draw = make_spec(number), random.Random(number)
        spec.replication, spec.fragment.compression_codec, spec.fragment.stores[:] = 1, NONE, ["file:///"]
        (root / spec.name).mkdir(parents=True, exist_ok=True)
        stored_at = time.time() - draw.uniform(0, 90 * 86400)
        for _ in range(draw.randint(1, 2 * fragments - 1)):
            begin = spec.suspend.offset
            spec.suspend.offset += draw.randint(1, 2**28)
            # A listing goes by names alone, so the files can be empty.
            (file := root / spec.name / f"{begin:016x}-{spec.suspend.offset:016x}-{'1' * 40}.raw").touch()
            os.utime(file, (stored_at, stored_at))
        edits.append(Edit(spec.name, spec, 0))
    for start in range(0, count, BATCH):
        peer.apply(request_from_edits(edits[start : start + BATCH]))
    wait_until(lambda: all(each.route.members for page in peer.stub.list() for each in page.journals), 600, 1)
    peer.settle()


def _beside_gazctl(installation: Installation, token: str, peer: Target, gazctl: str) -> None:
    def list_fragments() -> bytes:
        command = [gazctl, "journals", "fragments", "-l", "prefix=tenants/", "--format", "json"]
        return subprocess.check_output(command, env=os.environ | gazctl_variables(peer.address))

    installation.run("regions", "add", "eu", "--gazette", peer.address, "--keys-from", "GAZETTE_KEYS")
    with Serving(installation, "link", ALMANAC_USAGE_RATE="99999") as link:
        wait_until(
            lambda: installation.query("SELECT 1 FROM journals_sweep WHERE finished_at IS NOT NULL"), 600, 1
        )
        memory = resident_megabytes(link.pid)
    peer.settle()

    heading("Step", "Almanac", "gazctl", "Ratio")
    rounds = [(*json.loads(_inside(installation, "sweep")), seconds(list_fragments)) for _ in range(ROUNDS)]
    first, unchanged, theirs = by_column(rounds)
    for step, ours in ("first sweep", first), ("a sweep that finds no change", unchanged):
        row(step, ours, theirs, f"{ratio(ours, theirs)} as long")
    with Serving(installation, "web") as web:
        rest = Rest(web.url, token, "eu")
        pages = (partial(rest.get, "journals/", sort=sort) for sort in SORTS.values())
        *timings, theirs = timed_in_turns(*pages, list_fragments)
        for step, ours in zip(SORTS, timings, strict=True):
            row(f"REST: {step}", ours, theirs, f"{ratio(theirs, ours)} sooner")
        total = rest.get("usage/")["total"]
    fragments = [json.loads(line)["spec"] for line in list_fragments().splitlines()]
    listed = sum(int(each["end"]) - int(each.get("begin", 0)) for each in fragments)
    if (total["bytes"], total["fragments"]) != (listed, len(fragments)):
        raise RuntimeError(f"Almanac has {total}, and gazctl {listed} bytes in {len(fragments)} fragments")
    print(f"\nBoth count {listed:,} bytes. After a sweep the link process has {memory:.0f} MB.")


def _sorted_pages(installation: Installation, token: str, count: int) -> None:
    load(installation, count)
    _inside(installation, "make-up")
    with Serving(installation, "web") as web:
        rest = Rest(web.url, token)
        plain = partial(rest.get, "journals/")
        calls = {step: partial(plain, sort=sort) for step, sort in SORTS.items()}
        calls["100 largest of one tenant"] = partial(plain, sort="-bytes", selector="tenant=t077")
        calls["idle>30d, bytes>1GiB"] = partial(plain, where="idle>30d, bytes>1GiB")
        calls["replication<3"] = partial(plain, where="replication<3")
        calls["totals by tenant"] = partial(rest.get, "usage/totals/", by="tenant")
        heading("Call", "Time", "A plain first page", "Ratio")
        for step, call in calls.items():
            ours, first = timed_in_turns(call, plain, rounds=7)
            row(f"REST: {step}", ours, first, ratio(ours, first))


def _inside(installation: Installation, task: str) -> str:
    code = f"import django; django.setup(); from benchmarks.usage import TASKS; TASKS[{task!r}]()"
    variables = installation.environment | {"DJANGO_SETTINGS_MODULE": "project.settings"}
    return subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)


def _time_sweeps() -> None:
    from journals.catalog.linked.links import forget_usage
    from journals.content.sweeping import sweep_region
    from journals.models import Region

    region = Region.objects.get(name="eu")
    forget_usage(region)
    sweep = partial(sweep_region, region)
    print(json.dumps([seconds(sweep), seconds(sweep)]))


def _make_up_usage() -> None:
    from django.db import connection

    from journals import clock
    from journals.models import DEFAULT_REGION, Journal, Region
    from journals.models.usage import Reading, Sweep

    region, now, draw = Region.objects.get(name=DEFAULT_REGION), clock.now(), random.Random(0)
    Sweep.objects.create(region=region, is_example=True, checked_at=now, finished_at=now)
    readings = (
        Reading(
            journal_id=pk,
            region=region,
            journal_name=name,
            read_at=now,
            bytes=(size := draw.randrange(2**32)),
            write_head=size,
            fragments=size // 2**28 + 1,
            idle_since=now - timedelta(days=draw.uniform(0, 90)),
        )
        for pk, name in Journal.objects.filter(region=region).values_list("id", "name")
    )
    Reading.objects.bulk_create(readings, batch_size=2_000)
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {Reading._meta.db_table}")


TASKS = {"sweep": _time_sweeps, "make-up": _make_up_usage}

if __name__ == "__main__":
    main()
