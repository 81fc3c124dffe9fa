"""Runs outstanding transitions in the caller's thread, with no broker."""

import time
from collections.abc import Sequence

from django.db.models import Max

from lifecycle.models import State, Transition
from lifecycle.scheduler.runner import Runner

POLL_SECONDS = 0.01


def settle(runners: Sequence[Runner]) -> None:
    # Ids only grow, even on replacement, so this one parts what is outstanding from what handlers add.
    newest = Transition.objects.aggregate(id=Max("id"))["id"] or 0
    for runner in runners:
        runner.activity.wait()
        if runner.queue.clock.moves_by_itself:
            _wait_out(runner, newest)
        else:
            _run_due(runner, newest)


def _run_due(runner: Runner, newest: int) -> None:
    runner.queue.recover()
    while runner.run_next({"id <=": newest}):
        pass


def _wait_out(runner: Runner, newest: int) -> None:
    """Every delay that had begun is waited out. A back-off that ends after the last of them is not."""
    queue = runner.queue
    outstanding = queue.known().filter(id__lte=newest)
    pending = outstanding.filter(state=State.PENDING).unpaused(queue.clock.now())
    last = pending.aggregate(at=Max("run_at"))["at"] or queue.clock.now()
    while not runner.activity.stopped:
        _run_due(runner, newest)
        still_pending = outstanding.filter(state=State.PENDING, run_at__lte=last).unpaused(queue.clock.now())
        if not (outstanding.taken() | still_pending).exists():
            return
        time.sleep(POLL_SECONDS)
