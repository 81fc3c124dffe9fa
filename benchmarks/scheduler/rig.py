"""One contender with a database, a client and workers of its own."""

import json
import os
import random
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.harness import resident_megabytes
from benchmarks.scheduler.contender import Timers
from tests.support.servers import ROOT, SECRETS, Postgres, Redis, clean_environment, wait_until

YEAR = 365 * 86400


class Rig:
    def __init__(
        self, client: "subprocess.Popen[str]", workers: list[int], database: psycopg.Connection
    ) -> None:
        self.client = client
        self.workers = workers
        self.database = database
        self.next_id = 0

    def schedule(self, method: str, timers: Timers) -> float:
        """Timers scheduled a second."""
        assert self.client.stdin and self.client.stdout
        print(json.dumps([method, timers]), file=self.client.stdin, flush=True)
        return len(timers) / float(self.client.stdout.readline())

    def schedule_far_off(self, method: str, count: int) -> float:
        ids = self._new_ids(count)
        return self.schedule(method, [(id, time.time() + YEAR + id) for id in ids])

    def fire(self, method: str, offsets: list[float], lead: float) -> list[float]:
        """How many seconds late each timer was. They are due at these offsets from `lead` seconds on."""
        ids = self._new_ids(len(offsets))
        self.database.execute("TRUNCATE timer")
        self.database.execute("INSERT INTO timer SELECT generate_series(%s::int, %s::int)", [ids[0], ids[-1]])
        start = time.time() + lead
        timers = [(id, start + offset) for id, offset in zip(ids, offsets, strict=True)]
        self.schedule(method, timers)
        if lead and time.time() > start:
            raise RuntimeError("the timers came due while they were still being scheduled")
        self.database.execute("ANALYZE")  # as autovacuum would have, in a database that was not new
        time.sleep(max(timers[-1][1] - time.time(), 0))
        unfired = "SELECT 1 FROM timer WHERE calls = 0 LIMIT 1"
        wait_until(lambda: not self.database.execute(unfired).fetchone(), timeout=300, interval=0.2)
        rows = self.database.execute(
            "SELECT extract(epoch FROM fired_at)::float, calls FROM timer ORDER BY id"
        )
        fired_at, calls = zip(*rows, strict=True)
        if set(calls) != {1}:
            raise RuntimeError("a timer fired more than once")
        return [at - due for at, (_, due) in zip(fired_at, timers, strict=True)]

    def burst(self, method: str, count: int, scheduling_rate: float) -> float:
        """Timers fired a second, from the instant at which all are due until the last has fired."""
        return count / max(self.fire(method, [0] * count, lead=1.5 + 1.5 * count / scheduling_rate))

    def lateness_p99(self, seconds: float, scheduling_rate: float) -> float:
        """In milliseconds, at 100 timers a second with random gaps."""
        chance = random.Random(1)
        offsets = sorted(chance.uniform(0, seconds) for _ in range(int(100 * seconds)))
        late = self.fire("single", offsets, lead=1.5 + 1.5 * len(offsets) / scheduling_rate)
        return 1000 * statistics.quantiles(late, n=100)[-1]

    def worker_megabytes(self) -> float:
        """Resident memory, summed over the workers and their children."""
        pids = list(self.workers)
        for pid in self.workers:
            pids += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return sum(map(resident_megabytes, pids))

    def _new_ids(self, count: int) -> range:
        self.next_id += count
        return range(self.next_id - count, self.next_id)


@contextmanager
def rig(postgres: Postgres, module: str, python: str, worker_commands: int, *, tuned: bool) -> Iterator[Rig]:
    url = postgres.create_database()
    with ExitStack() as stack:
        redis = stack.enter_context(Redis())
        database = stack.enter_context(psycopg.connect(url, autocommit=True))
        database.execute("CREATE TABLE timer (id int PRIMARY KEY, fired_at timestamptz, calls int DEFAULT 0)")
        environment = clean_environment(DATABASE_URL=url, REDIS_URL=redis.url(), **SECRETS)
        environment["BENCHMARK_TUNED"] = "1" * tuned
        log = stack.enter_context((redis.folder / "contender.log").open("w+"))

        def start(role: str, **options: Any) -> "subprocess.Popen[str]":
            command = [python, "-m", f"benchmarks.scheduler.{module}", role]
            process = subprocess.Popen(
                command, env=environment, cwd=ROOT, text=True, stderr=log, process_group=0, **options
            )
            stack.callback(process.wait)
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
            return process

        try:
            client = start("client", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            assert client.stdout and client.stdout.readline() == "ready\n"
            workers = [start("work", stdout=log).pid for _ in range(worker_commands)]
            ready = Rig(client, workers, database)
            ready.fire("single", [0] * 200, lead=0)  # waits for the workers, and warms them
            yield ready
        except BaseException:
            print(Path(log.name).read_text()[-4000:], file=sys.stderr)
            raise
