"""The chores that tell people what has happened, or is about to."""

from datetime import datetime

from journals.actions import webhooks
from journals.clock import chores
from journals.worker.routing import region_of
from lifecycle.scheduler import Transition


@chores.handler(webhooks.NOTICE)
def give_notice(due: Transition) -> None:
    if region := region_of(due):
        webhooks.give_notice(region, datetime.fromisoformat(due.arguments["minute"]))


chores.handler(webhooks.DELIVER, lease=3 * webhooks.TIMEOUT_SECONDS, max_attempts=webhooks.MAX_ATTEMPTS)(
    webhooks.deliver
)
