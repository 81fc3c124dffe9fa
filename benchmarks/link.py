"""Measure how soon a linked region follows a running Gazette broker, beside the broker's own times."""

import argparse
import os
import statistics
import time
from collections.abc import Sequence
from functools import partial
from itertools import count

from benchmarks.data import SHAPES, journal_name
from benchmarks.harness import DATABASES, duration, heading, installed, resident_megabytes, row, seconds
from benchmarks.sidecar.target import BATCH, Target, creating, list_request
from journals.spec.journal_pb2 import ApplyRequest
from tests.support.grpc_stub import make_token
from tests.support.servers import wait_until
from tests.support.serving import Serving

ROUNDS = 5
# Between changes, for the broker to finish what the last one started.
PAUSE_SECONDS = 2


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", metavar="HOST:PORT", help="an empty, throwaway broker; keys in GAZETTE_KEYS")
    parser.add_argument("--journals", type=int, default=100_000)
    parser.add_argument("--shape", choices=SHAPES, default="typical")
    parser.add_argument("--database", choices=DATABASES, default="postgres")
    options = parser.parse_args(argv)

    peer = Target(options.peer, make_token(keys=os.environ["GAZETTE_KEYS"]), options.shape)
    if peer.names():
        parser.error("the peer holds journals; this benchmark writes to it, so give it an empty one")
    peer.fill(options.journals)
    peer.settle()

    def list_everything() -> None:
        list(peer.stub.stream("List", list_request()))

    with installed(options.database) as installation, Serving(installation, "link") as link:
        print(f"\n{options.journals:,} {options.shape} journals on {options.database}")
        heading("Step", "Almanac", "Gazette alone", "Ratio")
        listing = statistics.median(seconds(list_everything) for _ in range(3))
        installation.run(
            *f"regions add eu --gazette {options.peer} --keys-from GAZETTE_KEYS --writable".split()
        )
        first = seconds(lambda: wait_until(lambda: link.events("link.following"), 600))
        _compare("first mirror, beside a listing", first, listing)

        with Serving(installation, "grpc", "--region=eu") as sidecar:
            almanac = Target(sidecar.grpc_address, make_token(), options.shape)
            if almanac.names() != peer.names():
                raise RuntimeError("the mirror differs from the cluster")
            _compare("a change there reaches a watcher", *(_reaching(peer, each) for each in (almanac, peer)))
            starts = count(options.journals, BATCH)
            _compare(
                f"Apply of {BATCH}",
                *(_applying(each, [next(starts) for _ in range(ROUNDS)]) for each in (almanac, peer)),
            )
        print(f"\nThe link process holds {resident_megabytes(link.pid):.0f} MB.")


def _reaching(peer: Target, watched: Target) -> float:
    watch = watched.stub.list(f"name={journal_name(0)}", watch=True)
    versions = (each.spec for response in watch for each in response.journals)
    spec = next(versions)

    def change() -> None:
        spec.max_append_rate += 10**6
        peer.apply(ApplyRequest(changes=[ApplyRequest.Change(upsert=spec, expect_mod_revision=-1)]))
        next(versions)

    timings = []
    for _ in range(ROUNDS):
        time.sleep(PAUSE_SECONDS)
        timings.append(seconds(change))
    watch.cancel()
    return statistics.median(timings)


def _applying(target: Target, starts: list[int]) -> float:
    timings = []
    for start in starts:
        time.sleep(PAUSE_SECONDS)
        timings.append(seconds(partial(target.apply, creating(BATCH, target.shape, start))))
    return statistics.median(timings)


def _compare(step: str, ours: float, theirs: float) -> None:
    row(step, duration(ours), duration(theirs), f"{ours / theirs:.1f}x")


if __name__ == "__main__":
    main()
