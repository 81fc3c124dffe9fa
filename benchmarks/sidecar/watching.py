"""How soon, and in how many bytes, one change reaches every watcher."""

import resource
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks.harness import ROUNDS, Sample, by_column, heading, ratio, resident_megabytes, row
from benchmarks.sidecar.target import Target, list_request, v2_request
from benchmarks.sidecar.wire import Connection, Stream, framed, receive_until
from journals.spec.journal_pb2 import ListResponseV2

Watchers = list[tuple[Connection, Stream]]

WATCHERS = 50
CROWD = 2000
# A message with no journals. Gazette's encoder gives it an empty header.
END_OF_SNAPSHOT = framed(b""), framed(bytes.fromhex("12060a0012001a00"))


def measure_watches(almanac: Target, peer: Target | None, pid: int, gazette_style: bool) -> None:
    heading("One change reaches", "Time", "Bytes", "Sooner than Gazette", "Fewer bytes")
    baseline: list[Sample] = []

    def report(label: str, result: list[Sample], *, compared: bool = True) -> None:
        ratios = map(ratio, baseline, result) if baseline and compared else ["", ""]
        row(label, result[0], f"{result[1].median:,.0f}", *ratios)

    if peer:
        report(f"{WATCHERS} watchers, Gazette", baseline := _gazette_style(peer), compared=False)
    if gazette_style:
        report(f"{WATCHERS} watchers, Almanac's List", _gazette_style(almanac))
    for count, label in [
        (WATCHERS, f"{WATCHERS} watchers"),
        (1, "1 watcher"),
        (CROWD, f"{CROWD:,} watchers"),
    ]:
        before, revision = resident_megabytes(pid), almanac.touch()
        with _watching(
            almanac, count, "ListV2", v2_request(watch=True, resume_revision=revision)
        ) as watchers:
            receive_until(watchers, lambda stream: stream.size > 0)
            results = [_one_change(almanac, watchers, _observed(revision + n)) for n in range(1, 16)]
            grown = resident_megabytes(pid) - before
        memory = f" ({grown:.0f} MB more)" * (count == CROWD)
        report(f"{label}, Almanac's ListV2{memory}", by_column(results), compared=count == WATCHERS)


def _gazette_style(target: Target) -> list[Sample]:
    """Not in turns: one server's watchers would go unread, and be dropped, while the other is measured."""
    request = list_request(watch=True, watch_resume={"etcd": {"revision": target.touch()}})
    with _watching(target, WATCHERS, "List", request) as watchers:
        time.sleep(0.5)  # a resumed watch is silent, so nothing says when it is in place
        results = by_column(_one_change(target, watchers, END_OF_SNAPSHOT) for _ in range(ROUNDS))
    target.settle()
    return results


def _one_change(target: Target, watchers: Watchers, ending: bytes | tuple[bytes, ...]) -> tuple[float, int]:
    """From the start of the Apply call until the last watcher has all of it."""
    for _, stream in watchers:
        stream.size, stream.tail = 0, b""
    with ThreadPoolExecutor(1) as pool:
        started = time.perf_counter()
        writing = pool.submit(target.touch)
        receive_until(watchers, lambda stream: stream.tail.endswith(ending))
        elapsed = time.perf_counter() - started
        writing.result()
    return elapsed, sum(stream.size for _, stream in watchers)


def _observed(revision: int) -> bytes:
    return framed(ListResponseV2(observed_revision=revision).SerializeToString())


@contextmanager
def _watching(target: Target, count: int, method: str, request: bytes) -> Iterator[Watchers]:
    connections = [target.connect() for _ in range(count)]
    yield [(connection, connection.open(method, request)) for connection in connections]
    for connection in connections:
        connection.socket.close()


def allow_many_sockets() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
