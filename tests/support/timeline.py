"""Timers, operations and policies on a mock clock, run in the test's own thread."""

from random import Random

import pytest

from journals.clock import chores, scheduler
from journals.policies.tracking import FOLLOW
from lifecycle.durations import parse_delay


class Timeline:
    def __init__(self, clock, seed=0):
        self.clock, self.random = clock, Random(seed)
        # How often a timer overtakes the chores, as it can among workers. At 1 it always does.
        self.overtaking = 0.5

    def now(self):
        return self.clock.now()

    def step(self):
        """Run one unit of what is due, and say whether there was any."""
        if self.random.random() < self.overtaking:
            return scheduler.run_next() or self._run_chore()
        return self._run_chore() or scheduler.run_next()

    def _run_chore(self):
        """Writes are followed within half a second, which this clock would not reach by itself."""
        chores.run_now(chores.transitions.filter(handler=FOLLOW, attempts=0).values_list("key", flat=True))
        return chores.run_next()

    def settle(self):
        """Run what is due, and what that makes due. A handler's failure fails the test."""
        while self.step():
            pass
        for each in scheduler, chores:
            for failed in each.transitions.filter(attempts__gt=0).exclude(handler="deliver"):
                if not (failed.state == "failed" and failed.attempts == 1):  # which is a refusal
                    pytest.fail(f"{failed.key}: {failed.error}")

    def advance(self, delay):
        """Pass a duration such as "7d", stopping at each time when something is due."""
        end = self.now() + parse_delay(delay)
        while True:
            self.settle()
            soonest = [
                each.transitions.pending().unpaused(self.now()).order_by("run_at").first()
                for each in (scheduler, chores)
            ]
            if self.now() == end:
                return
            self.clock.advance(min([end, *(row.run_at for row in soonest if row)]) - self.now())


@pytest.fixture
def timeline(db, mock_clock, request):
    return Timeline(mock_clock, seed=request.node.name)
