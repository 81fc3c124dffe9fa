"""What the benchmarks share: a loaded installation, timing, memory and the printed table."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.installation import Installation
from tests.support.servers import Postgres, Redis

DATABASES = ("postgres", "sqlite")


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


def medians(*rivals: Callable[[], object], rounds: int = 7) -> list[float]:
    """Median seconds of each, after one unmeasured round. They take turns, so noise falls on all alike."""
    timings = [[seconds(rival) for rival in rivals] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*timings[1:], strict=True)]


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
