"""DBOS: delayed workflows with no steps."""

import functools
import signal
import time
from collections.abc import Callable

from dbos import DBOS, DBOSClient
from psycopg_pool import ConnectionPool

from benchmarks.scheduler.contender import FIRE, Timers, database_url, obey, tuning

TUNED = {"polling_interval_sec": 0.05}

pool = ConnectionPool(database_url(), min_size=8, kwargs={"autocommit": True}, open=False)


@DBOS.workflow(name="fire")
def fire(id: int) -> None:
    with pool.connection() as connection:
        connection.execute(FIRE, [id])


def launch() -> None:
    DBOS(
        config={
            "name": "benchmark",
            "system_database_url": database_url(),
            "application_version": "1",
            "log_level": "ERROR",
            "max_executor_threads": 8,
        }
    )
    DBOS.launch()


def work() -> None:
    pool.open()
    launch()
    signal.pause()


def single(sender: DBOSClient, timers: Timers) -> None:
    for id, due in timers:
        delay = max(due - time.time(), 0)
        sender.enqueue({"queue_name": "timers", "workflow_name": "fire", "delay_seconds": delay}, id)


def client() -> dict[str, Callable[[Timers], object]]:
    launch()
    DBOS.register_queue("timers", worker_concurrency=500, **tuning(TUNED))
    DBOS.destroy()
    return {"single": functools.partial(single, DBOSClient(system_database_url=database_url()))}


if __name__ == "__main__":
    obey(work, client)
