"""Plain Celery ETA tasks on Redis: no results, no events, one lasting database connection a process."""

import functools
import os
from datetime import UTC, datetime

import psycopg
from celery import Celery

from benchmarks.scheduler.contender import FIRE, Timers, database_url, obey, tuning

TUNED = {"worker_prefetch_multiplier": 64}

app = Celery(broker=os.environ["REDIS_URL"])
app.conf.update(task_ignore_result=True, worker_enable_remote_control=False, **tuning(TUNED))


@functools.cache
def database() -> psycopg.Connection:
    return psycopg.connect(database_url(), autocommit=True)


@app.task(name="fire")
def fire(id: int) -> None:
    database().execute(FIRE, [id])


def single(timers: Timers) -> None:
    for id, due in timers:
        fire.apply_async((id,), eta=datetime.fromtimestamp(due, UTC))


if __name__ == "__main__":
    obey(
        lambda: app.worker_main(["worker", "--concurrency=2", "--without-mingle", "--without-gossip"]),
        lambda: {"single": single},
    )
