"""Runs outstanding transitions in the caller's thread, with no broker."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.db.models import Max

from lifecycle.clock import MockClock
from lifecycle.models import State, Transition
from lifecycle.scheduler.runner import Runner

if TYPE_CHECKING:
    from lifecycle.scheduler.core import Scheduler

POLL_SECONDS = 0.01


def settle(schedulers: Sequence["Scheduler"]) -> None:
    # Ids only grow, even on replacement, so this one parts what is outstanding from what handlers add.
    newest = Transition.objects.aggregate(id=Max("id"))["id"] or 0
    for scheduler in schedulers:
        scheduler.activity.wait()
        if isinstance(scheduler.clock, MockClock):
            _run_due(scheduler, newest)
        else:
            _wait_out(scheduler, newest)


def _run_due(scheduler: "Scheduler", newest: int) -> None:
    scheduler.queue.recover()
    while Runner(scheduler).run_next({"id <=": newest}):
        pass


def _wait_out(scheduler: "Scheduler", newest: int) -> None:
    """Every delay that had begun is waited out. A back-off that ends after the last of them is not."""
    queue = scheduler.queue
    outstanding = queue.known().filter(id__lte=newest)
    pending = outstanding.filter(state=State.PENDING).unpaused(queue.clock.now())
    last = pending.aggregate(at=Max("run_at"))["at"] or queue.clock.now()
    while not scheduler.activity.stopped:
        _run_due(scheduler, newest)
        still_pending = outstanding.filter(state=State.PENDING, run_at__lte=last).unpaused(queue.clock.now())
        if not (outstanding.taken() | still_pending).exists():
            return
        time.sleep(POLL_SECONDS)
