"""The schedulers of journals, and the time that the catalog stamps on changes."""

from datetime import datetime

from lifecycle.scheduler import Scheduler

# What changes journals: timers and operations. A region's pause holds these.
scheduler = Scheduler("journals")
# What does not: planning policies, webhooks and trimming. Apart, so that no backlog of timers delays them.
chores = Scheduler("journals-chores")


def now() -> datetime:
    return scheduler.clock.now()
