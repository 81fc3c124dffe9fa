"""Measure the sidecar, and a running Gazette broker beside it, on the same journals with the same client."""

import argparse
import time
from collections.abc import Sequence

from benchmarks.data import SHAPES
from benchmarks.harness import DATABASES, ROUNDS, duration, heading, installed, load, resident_megabytes, row
from benchmarks.sidecar import listing, watching
from benchmarks.sidecar.target import BATCH, PEER_HELP, Target, connect_peer
from tests.support.grpc_stub import make_token
from tests.support.serving import Serving

PARTS = ("list", "bare", "watch")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="HOST:PORT", help=PEER_HELP)
    parser.add_argument("--journals", type=int, default=100_000)
    parser.add_argument("--shape", choices=SHAPES, default="typical")
    parser.add_argument("--database", choices=DATABASES, default="postgres")
    parser.add_argument("--parts", choices=PARTS, nargs="*", default=PARTS, help="besides Apply")
    options = parser.parse_args(argv)
    watching.allow_many_sockets()

    timed_batches = ROUNDS * max(min(8, options.journals // BATCH // 2 // ROUNDS), 1)
    preloaded = options.journals - timed_batches * BATCH
    if peer := connect_peer(parser, options.peer, options.shape) if options.peer else None:
        peer.fill(preloaded)

    with installed(options.database) as installation:
        load(installation, preloaded, options.shape)
        if peer:
            peer.settle()
        started = time.perf_counter()
        with Serving(installation, "grpc") as server:
            ready = time.perf_counter() - started
            almanac = Target(server.grpc_address, make_token(), options.shape)
            targets = [almanac, peer] if peer else [almanac]

            print(f"\n{options.journals:,} {options.shape} journals on {options.database}")
            heading("Call", "Almanac", "Gazette", "Almanac is faster by")
            listing.measure_apply(targets, preloaded, timed_batches)
            if "list" in options.parts:
                listing.measure_lists(targets)
            heading("Sidecar", "")
            row("ready after", duration(ready))
            row("memory", f"{resident_megabytes(server.pid):.0f} MB")
            listing.measure_slow_readers(almanac, server.pid)
            # Past this size the slow forms say nothing new, and take minutes.
            modest = options.journals <= 200_000
            if "bare" in options.parts:
                listing.measure_beside_bare(installation, almanac, "" if modest else "tenant:prefix=t00")
            if "watch" in options.parts:
                watching.measure_watches(almanac, peer, server.pid, gazette_style=modest)
