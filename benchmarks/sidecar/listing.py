"""Apply, List and ListV2."""

import itertools
import pickle
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.data import journal_name, make_spec
from benchmarks.harness import (
    ROUNDS,
    Sample,
    duration,
    heading,
    in_turns,
    ratio,
    resident_megabytes,
    row,
    seconds,
    timed_in_turns,
)
from benchmarks.sidecar.target import BATCH, Target, creating, list_request, v2_request
from tests.support.installation import Installation
from tests.support.servers import free_port, is_listening, wait_until
from tests.support.serving import Child

ONE_NAME = f"name={journal_name(7)}"


def report(label: str, timings: list[Sample]) -> None:
    ours, *peers = timings
    row(label, ours, *([peers[0], ratio(peers[0], ours)] if peers else ["", ""]))


def compare(label: str, targets: list[Target], work: Callable[[Target], object], rounds: int = 7) -> None:
    for target in targets:
        target.reconnect()
    report(label, timed_in_turns(*(partial(work, target) for target in targets), rounds=rounds))


def compare_writing(label: str, targets: list[Target], timed: Callable[[Target], float], calls: int) -> None:
    """A run is the median of several calls. Gazette goes on assigning journals after it, which must end."""

    def run(target: Target) -> float:
        target.reconnect()
        timing = statistics.median(timed(target) for _ in range(calls))
        target.settle()
        return timing

    report(label, in_turns(*(partial(run, target) for target in targets)))


def measure_apply(targets: list[Target], start: int, batches: int) -> None:
    starts = {target: itertools.count(start, BATCH) for target in targets}

    def create(target: Target) -> float:
        return seconds(partial(target.apply, creating(BATCH, target.shape, next(starts[target]))))

    compare_writing(f"Apply, {BATCH} new journals", targets, create, batches // ROUNDS)
    compare_writing("Apply, one journal", targets, lambda target: seconds(target.touch), 5)


def measure_lists(targets: list[Target]) -> None:
    selectors = {
        "everything": "",
        "1% by label, adjacent names": "tenant=t007",
        "1% by label, scattered names": "shard=s07",
        "1% by name prefix": "prefix=tenants/t007/",
        "25% by exclusion alone": "env notin (prod, staging)",
        "one name": ONE_NAME,
    }
    if targets[0].shape == "wide":
        unique = next(each for each in make_spec(7, "wide").labels.labels if each.name == "example.com/id")
        selectors["one value of a unique label"] = f"{unique.name}={unique.value}"
        selectors["a prefix of a unique label"] = f"{unique.name}:prefix={unique.value[:2]}"
    for label, selector in selectors.items():
        first, *others = (target.names(selector) for target in targets)
        if any(names != first for names in others):
            raise RuntimeError(f"the servers disagree on {selector!r}")
        call = partial(_call, "List", list_request(selector))
        compare(f"List, {label}", targets, call, 7 if len(first) > 10_000 else 31)

    def batched(target: Target) -> None:
        _call(*(("ListV2", v2_request(batched=True)) if target is targets[0] else ("List", b"")), target)

    def after_write(target: Target) -> float:
        target.touch()
        return seconds(partial(_call, "List", list_request("shard=s07"), target))

    compare("batched ListV2 beside Gazette's List, everything", targets, batched)
    compare(
        "List, everything, decoded by grpcio", targets, lambda t: sum(len(r.journals) for r in t.stub.list())
    )
    compare("List, 1% scattered, decoded by grpcio", targets, lambda t: list(t.stub.list("shard=s07")), 31)
    compare_writing("List, 1% scattered, just after a write", targets, after_write, 3)


def measure_beside_bare(installation: Installation, almanac: Target, selector: str) -> None:
    almanac.reconnect()
    one, many = v2_request(ONE_NAME), v2_request(selector)
    answers = {
        each: list(almanac.connection.call("ListV2", each, keep=True).messages()) for each in (one, many)
    }
    recording, port = installation.folder / "answers", free_port()
    recording.write_bytes(pickle.dumps(answers))
    command = [sys.executable, "-m", "benchmarks.sidecar.bare", f"127.0.0.1:{port}", str(recording)]
    with Child(installation, command):
        wait_until(lambda: is_listening(port))
        targets = [almanac, Target(f"127.0.0.1:{port}", almanac.token, almanac.shape)]
        targets[1].reconnect()
        heading("ListV2", "Almanac", "bare grpcio", "Almanac's time over bare's")
        for label, request, rounds in [
            ("one name", one, 501),
            (f"{len(answers[many]):,} journals, one a message", many, ROUNDS),
        ]:
            ours, bare = timed_in_turns(
                *(partial(_call, "ListV2", request, t) for t in targets), rounds=rounds
            )
            row(label, ours, bare, ratio(ours, bare))

    with ThreadPoolExecutor() as pool:
        streaming = pool.submit(almanac.connect().call, "ListV2", many)
        waits: list[float] = []
        while not waits or not streaming.done():
            waits.append(seconds(partial(_call, "ListV2", one, almanac)))
            time.sleep(0.01)
    row(
        "one name meanwhile: median, worst",
        f"{duration(statistics.median(waits))}, {duration(max(waits))}",
        "",
        "",
    )


def measure_slow_readers(almanac: Target, pid: int) -> None:
    before, readers = resident_megabytes(pid), []
    for _ in range(50):
        almanac.touch()  # so that each holds a revision of its own
        readers.append(almanac.connect(window=2**16))
        stream = readers[-1].open("List", b"")
        while not stream.size:
            readers[-1].receive()
    row("more with 50 stalled readers", f"{resident_megabytes(pid) - before:.0f} MB")
    for reader in readers:
        reader.socket.close()


def _call(method: str, request: bytes, target: Target) -> None:
    target.connection.call(method, request)
