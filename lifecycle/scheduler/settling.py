"""Runs outstanding transitions in the caller's thread, with no broker."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.db.models import Max

from lifecycle.clock import MockClock
from lifecycle.models import State, Transition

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
    while scheduler.run_next(id__lte=newest):
        pass


def _wait_out(scheduler: "Scheduler", newest: int) -> None:
    """Every delay that had begun is waited out. A back-off that ends after the last of them is not."""
    last = scheduler.queue.waiting().filter(id__lte=newest).aggregate(at=Max("run_at"))["at"]
    while not scheduler.activity.stopped:
        _run_due(scheduler, newest)
        known = scheduler.transitions.filter(handler__in=list(scheduler.queue.handlers))
        unsettled = known.taken()
        if last:
            unsettled |= known.filter(state=State.PENDING, run_at__lte=last).unpaused(scheduler.clock.now())
        if not unsettled.filter(id__lte=newest).exists():
            return
        time.sleep(POLL_SECONDS)
