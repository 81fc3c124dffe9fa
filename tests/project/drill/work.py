"""Each step is noted in the file `notes`. Work named `held…` waits until the file `release` exists."""

import logging
import uuid
from pathlib import Path

from celery import shared_task
from django.contrib.auth.models import Group

from lifecycle.scheduler import Scheduler
from tests.support.servers import wait_until

scheduler = Scheduler("drill")


def note(text):
    with Path("notes").open("a") as notes:
        notes.write(f"{text}\n")


@shared_task(name="drill.work", acks_late=True)
def work(name):
    note(f"started {name}")
    if name.startswith("held"):
        wait_until(Path("release").exists, timeout=300)
    note(f"finished {name}")


@scheduler.handler("record")
def record(transition):
    """Leaves a row for each run that commits."""
    logging.getLogger(__name__).info("drill.transition")
    Group.objects.create(name=f"{transition.key} {uuid.uuid4().hex}")
    work(transition.key)


def hook(context, setup):
    note(f"hook {context.cause}")


async def failing_hook(context, setup):
    raise OSError("the balancer is down")
