"""The Scheduler, with the project's own settings, on a prefork worker of two processes."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import django
from django.core.management import call_command
from django.db import connection

from benchmarks.scheduler.contender import FIRE, Timers, obey
from project.celery import app

django.setup()

from lifecycle.scheduler import Entry, Scheduler, Transition  # noqa: E402

scheduler = Scheduler("benchmark")


@scheduler.handler("fire")
def fire(transition: Transition) -> None:
    with connection.cursor() as cursor:
        cursor.execute(FIRE, [transition.arguments["id"]])


@scheduler.handler("fire_batch", batch=1000)
def fire_batch(transitions: list[Transition]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(FIRE.replace("%s", "ANY(%s)"), [[each.arguments["id"] for each in transitions]])


def single(timers: Timers) -> None:
    for id, due in timers:
        scheduler.at(f"timer:{id}", datetime.fromtimestamp(due, UTC), fire, {"id": id})


def bulk(handler: str, timers: Timers) -> None:
    scheduler.schedule_many(
        Entry(f"timer:{id}", datetime.fromtimestamp(due, UTC), handler, {"id": id}) for id, due in timers
    )


def client() -> dict[str, Callable[[Timers], object]]:
    call_command("migrate", verbosity=0)
    return {"single": single, "bulk": partial(bulk, "fire"), "batch": partial(bulk, "fire_batch")}


if __name__ == "__main__":
    obey(
        lambda: app.worker_main(["worker", "--concurrency=2", "--without-mingle", "--without-gossip"]), client
    )
