"""What every contender shares: the work that a timer does, and the commands that the driver gives."""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

FIRE = "UPDATE timer SET fired_at = clock_timestamp(), calls = calls + 1 WHERE id = %s"

Timers = list[tuple[int, float]]  # an id, and a due time in seconds since the epoch


def database_url() -> str:
    return os.environ["DATABASE_URL"].replace("postgres://", "postgresql://")


def tuning(settings: dict[str, Any]) -> dict[str, Any]:
    """These settings with `--tuned`, and otherwise none, which leaves a peer its defaults."""
    return settings if os.environ["BENCHMARK_TUNED"] else {}


def obey(work: Callable[[], object], client: Callable[[], dict[str, Callable[[Timers], object]]]) -> None:
    """Be a worker, or be a client: schedule each line of timers, and answer with the seconds that it took."""
    if sys.argv[1] == "work":
        work()
        return
    methods = client()
    print("ready", flush=True)
    for line in sys.stdin:
        method, timers = json.loads(line)
        started = time.perf_counter()
        methods[method](timers)
        print(time.perf_counter() - started, flush=True)
