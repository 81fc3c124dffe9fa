"""What the benchmarks share: a loaded installation, timing, memory and the printed table."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from tests.support.installation import Installation
from tests.support.servers import Postgres, Redis

DATABASES = ("postgres", "sqlite")
ROUNDS = 5


@contextmanager
def installed(database: str = "postgres") -> Iterator[Installation]:
    """A migrated, empty installation. PostgreSQL syncs its commits to disk, as in production."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="almanac-benchmark-")))
        variables = {}
        if database == "postgres":
            variables["DATABASE_URL"] = stack.enter_context(Postgres(durable=True)).url()
            variables["REDIS_URL"] = stack.enter_context(Redis()).url()
        installation = Installation(folder, **variables)
        installation.run("migrate")
        yield installation


def load(
    installation: Installation, count: int, shape: str = "typical", region: str = "default", start: int = 0
) -> None:
    arguments = [str(count), f"--shape={shape}", f"--region={region}", f"--start={start}"]
    subprocess.run(
        [sys.executable, "-m", "benchmarks.load", *arguments], env=installation.environment, check=True
    )


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


class Sample(list[float]):
    """One figure from each run."""

    @property
    def median(self) -> float:
        return statistics.median(self)

    def spread(self, show: Callable[[float], str]) -> str:
        if len(self) == 1:
            return f"{show(self[0])} (one run)"
        return f"{show(self.median)} ({show(min(self))} to {show(max(self))})"

    def __str__(self) -> str:
        return self.spread(duration)


def in_turns(*runs: Callable[[], float], rounds: int = ROUNDS) -> list[Sample]:
    """The figures that each returns. They take turns, so noise falls on all alike."""
    return by_column([run() for run in runs] for _ in range(rounds))


def timed_in_turns(*rivals: Callable[[], object], rounds: int = ROUNDS) -> list[Sample]:
    """The seconds that each takes, after one unmeasured round."""
    for rival in rivals:
        rival()
    return in_turns(*(partial(seconds, rival) for rival in rivals), rounds=rounds)


def by_column(rounds: Iterable[Iterable[float]]) -> list[Sample]:
    return [Sample(column) for column in zip(*rounds, strict=True)]


def ratio(above: Sample, below: Sample) -> str:
    value = above.median / below.median
    return f"{value:,.{(value < 100) + (value < 2)}f}x"


def resident_megabytes(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def duration(value: float) -> str:
    return f"{value:,.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def heading(*columns: str) -> None:
    print()
    row(*columns)
    row(*("---" for _ in columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
