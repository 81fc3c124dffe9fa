"""Procrastinate: async tasks, eight at a time in each process."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime

import procrastinate
from psycopg_pool import AsyncConnectionPool

from benchmarks.scheduler.contender import FIRE, Timers, database_url, obey, tuning

CONCURRENCY = 8
TUNED = {"fetch_job_polling_interval": 0.05}

app = procrastinate.App(
    connector=procrastinate.PsycopgConnector(conninfo=database_url(), min_size=CONCURRENCY)
)
pool = AsyncConnectionPool(database_url(), min_size=CONCURRENCY, kwargs={"autocommit": True}, open=False)


@app.task(name="fire")
async def fire(id: int) -> None:
    async with pool.connection() as connection:
        await connection.execute(FIRE, [id])


async def work() -> None:
    async with pool, app.open_async():
        await app.run_worker_async(concurrency=CONCURRENCY, delete_jobs="never", **tuning(TUNED))


def single(timers: Timers) -> None:
    for id, due in timers:
        fire.configure(schedule_at=datetime.fromtimestamp(due, UTC)).defer(id=id)


def bulk(timers: Timers) -> None:
    """A batch has one due time."""
    deferrer = fire.configure(schedule_at=datetime.fromtimestamp(timers[0][1], UTC))
    deferrer.batch_defer(*({"id": id} for id, _ in timers))


def client() -> dict[str, Callable[[Timers], object]]:
    app.open()
    app.schema_manager.apply_schema()
    return {"single": single, "bulk": bulk}


if __name__ == "__main__":
    obey(lambda: asyncio.run(work()), client)
