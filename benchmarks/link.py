"""Measure how soon a linked region follows a running Gazette broker, beside the broker's own times."""

import argparse
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

from benchmarks.data import SHAPES, journal_name
from benchmarks.harness import (
    DATABASES,
    ROUNDS,
    Sample,
    heading,
    in_turns,
    installed,
    ratio,
    resident_megabytes,
    row,
    seconds,
)
from benchmarks.sidecar.target import BATCH, PEER_HELP, Target, connect_peer, creating, list_request
from journals.spec.journal_pb2 import ApplyRequest
from tests.support.grpc_stub import make_token
from tests.support.installation import Installation
from tests.support.servers import wait_until
from tests.support.serving import Serving

# Between changes, for the broker to finish what the last one started.
PAUSE_SECONDS = 2


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", metavar="HOST:PORT", help=PEER_HELP)
    parser.add_argument("--journals", type=int, default=100_000)
    parser.add_argument("--shape", choices=SHAPES, default="typical")
    parser.add_argument("--database", choices=DATABASES, default="postgres")
    parser.add_argument("--mirrors", type=int, default=ROUNDS, help="how often the first mirror is timed")
    options = parser.parse_args(argv)

    peer = connect_peer(parser, options.peer, options.shape, may_have=options.journals)
    peer.fill(options.journals)
    peer.settle()

    def list_everything() -> None:
        list(peer.stub.stream("List", list_request()))

    print(f"\n{options.journals:,} {options.shape} journals on {options.database}")
    heading("Step", "Almanac", "Gazette alone", "Almanac's time over Gazette's")
    mirrors, listings, memory = Sample(), Sample(), Sample()
    for number in range(options.mirrors):
        with installed(options.database) as installation, Serving(installation, "link") as link:
            listings.append(seconds(list_everything))
            installation.run(
                *f"regions add eu --gazette {options.peer} --keys-from GAZETTE_KEYS --writable".split()
            )
            mirrors.append(seconds(partial(wait_until, partial(link.events, "link.following"), 600)))
            memory.append(resident_megabytes(link.pid))
            if number == options.mirrors - 1:
                _compare("first mirror, beside a listing", mirrors, listings)
                _follow(installation, peer, options.journals)
    print(f"\nAfter a first mirror the link process has {memory.spread('{:.0f} MB'.format)}.")


def _follow(installation: Installation, peer: Target, journals: int) -> None:
    with Serving(installation, "grpc", "--region=eu") as sidecar:
        targets = Target(sidecar.grpc_address, make_token(), peer.shape), peer
        if targets[0].names() != peer.names():
            raise RuntimeError("the mirror differs from the cluster")
        _compare(
            "a change there reaches a watcher", *in_turns(*(partial(_reach, peer, each) for each in targets))
        )
        starts = count(journals, BATCH)
        _compare(f"Apply of {BATCH}", *in_turns(*(partial(_apply, each, starts) for each in targets)))


def _reach(peer: Target, watched: Target) -> float:
    time.sleep(PAUSE_SECONDS)
    watch = watched.stub.list(f"name={journal_name(0)}", watch=True)
    versions = (each.spec for response in watch for each in response.journals)
    spec = next(versions)
    spec.max_append_rate += 10**6

    def change() -> None:
        peer.apply(ApplyRequest(changes=[ApplyRequest.Change(upsert=spec, expect_mod_revision=-1)]))
        next(each for each in versions if each.max_append_rate == spec.max_append_rate)

    taken = seconds(change)
    watch.cancel()
    return taken


def _apply(target: Target, starts: Iterator[int]) -> float:
    time.sleep(PAUSE_SECONDS)
    return seconds(partial(target.apply, creating(BATCH, target.shape, next(starts))))


def _compare(step: str, ours: Sample, theirs: Sample) -> None:
    row(step, ours, theirs, ratio(ours, theirs))


if __name__ == "__main__":
    main()
