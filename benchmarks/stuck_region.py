"""One region's reads and timer lateness, while another is well and while a frozen process has its lock."""

import argparse
import itertools
import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime, timedelta

import django
import grpc
import requests

from benchmarks.data import make_spec
from benchmarks.harness import ROUNDS, by_column, heading, installed, load, ratio, row, seconds
from journals.client import Client
from journals.spec.documents import spec_to_dict
from journals.spec.edits import Edit
from tests.support.grpc_stub import make_token
from tests.support.installation import Installation
from tests.support.rest import Rest, admin_token
from tests.support.servers import wait_until
from tests.support.serving import Serving

WRITERS = 12  # for each of REST and gRPC: more than either has threads
WRITE_PAUSE_SECONDS = 1.0
TIMER_GAP = timedelta(milliseconds=100)
SETTLING = timedelta(seconds=5)
MEASURES = ("REST read", "gRPC listing", "timer lateness")


class Rig:
    """`default` is the region that gets stuck, and `other` the one that is measured."""

    def __init__(self, installation: Installation, server: Serving, journals: int, timers: int) -> None:
        self.installation, self.server, self.timers = installation, server, timers
        self.token = admin_token(installation)
        self.unfrozen = {region: iter(range(journals)) for region in ("default", "other")}
        self.new = itertools.count(journals)

    def set_timers(self, region: str, start: datetime) -> dict[str, datetime]:
        rest = Rest(self.server.url, self.token, region)
        due = {make_spec(next(self.unfrozen[region])).name: start + n * TIMER_GAP for n in range(self.timers)}
        for name, at in due.items():
            rest.post("transitions/", journal=name, action="freeze", at=at.isoformat())
        return due

    @contextmanager
    def writing(self) -> Iterator[None]:
        stop = threading.Event()

        def repeat(write: Callable[[int], object], phase: float) -> None:
            stop.wait(phase * WRITE_PAUSE_SECONDS)
            while not stop.wait(WRITE_PAUSE_SECONDS):
                with suppress(grpc.RpcError, requests.HTTPError):
                    write(next(self.new))

        def by_rest(number: int) -> None:
            Rest(self.server.url, self.token).post("apply/", journals=[spec_to_dict(make_spec(number))])

        with Client(self.server.grpc_address, make_token()) as client:

            def by_grpc(number: int) -> None:
                client.apply([Edit((spec := make_spec(number)).name, spec, 0)], timeout=10)

            for n, write in enumerate([by_rest, by_grpc] * WRITERS):
                threading.Thread(target=repeat, args=[write, n / WRITERS / 2], daemon=True).start()
            yield
            stop.set()

    def measure(self, *, stuck: bool) -> list[list[float]]:
        from tests.project.drills import frozen_with_the_lock  # needs Django

        start = datetime.now(UTC) + SETTLING + self.timers * TIMER_GAP  # time to set the timers
        self.set_timers("default", start - SETTLING / 2)
        due = self.set_timers("other", start)
        rest = Rest(self.server.url, self.token, "other")
        reads: list[float] = []
        listings: list[float] = []
        _sleep_until(start - SETTLING)
        with (
            frozen_with_the_lock(self.installation, "default") if stuck else nullcontext(),
            self.writing(),
            Client(self.server.grpc_address, make_token(region="other")) as client,
        ):
            client.list("name=none")
            if datetime.now(UTC) > start:
                raise RuntimeError("the timers came due before the measurement began; is the machine busy?")
            _sleep_until(start)
            while datetime.now(UTC) < max(due.values()):
                reads.append(seconds(lambda: rest.get("journals/", limit=20)))
                listings.append(seconds(lambda: client.list(f"name={next(iter(due))}")))
                time.sleep(0.05)
            wait_until(lambda: due.keys() <= self.frozen_at().keys())
        frozen_at = self.frozen_at()
        waiting = "SELECT 1 FROM lifecycle_transition WHERE scheduler = 'journals'"
        wait_until(lambda: not self.installation.query(waiting), interval=0.2)
        return [reads, listings, [(frozen_at[name] - at).total_seconds() for name, at in due.items()]]

    def frozen_at(self) -> dict[str, datetime]:
        return dict(
            self.installation.query(
                "SELECT journal, at FROM journals_change JOIN journals_region AS r ON r.id = region_id "
                "WHERE name = 'other' AND action = 'freeze'"
            )
        )


def _sleep_until(moment: datetime) -> None:
    time.sleep(max((moment - datetime.now(UTC)).total_seconds(), 0))


def _p95(samples: Sequence[float]) -> float:
    return statistics.quantiles(samples, n=20, method="inclusive")[-1]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--journals", type=int, default=20_000, help="in each region")
    parser.add_argument("--timers", type=int, default=40, help="in each region and round")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    options = parser.parse_args(argv)
    with installed() as installation:
        installation.environment["ALMANAC_IDLE_TRANSACTION_TIMEOUT"] = "1h"  # so that it stays stuck
        installation.run("regions", "add", "other")
        for region in "default", "other":
            load(installation, options.journals, region=region)
        os.environ.update(installation.environment, DJANGO_SETTINGS_MODULE="project.settings")
        django.setup()
        with Serving(installation, "web", "grpc") as server, Serving(installation, "worker"):
            rig = Rig(installation, server, options.journals, options.timers)
            rounds = [(rig.measure(stuck=False), rig.measure(stuck=True)) for _ in range(options.rounds)]

    heading("In the other region", "Normal", "With one stuck", "Ratio")
    for number, name in enumerate(MEASURES):
        for label, summarize in ("median", statistics.median), ("95th percentile", _p95):
            normal, stuck = by_column([summarize(side[number]) for side in sides] for sides in rounds)
            row(f"{name}, {label}", normal, stuck, ratio(stuck, normal))


if __name__ == "__main__":
    main()
