"""The chores that tell people what has happened, or is about to."""

from datetime import datetime

from journals.actions import notices, webhooks
from journals.catalog import events
from journals.clock import chores
from journals.notifications import channels, digests
from journals.worker.routing import region_of
from lifecycle.scheduler import Transition


@chores.handler(webhooks.NOTICE)
def give_notice(due: Transition) -> None:
    if region := region_of(due):
        webhooks.give_notice(region, datetime.fromisoformat(due.arguments["minute"]))


chores.handler(webhooks.DELIVER, lease=3 * webhooks.TIMEOUT_SECONDS, max_attempts=webhooks.MAX_ATTEMPTS)(
    webhooks.deliver
)


@chores.handler(notices.WARN)
def warn(due: Transition) -> None:
    if region := region_of(due):
        notices.warn(region, datetime.fromisoformat(due.arguments["hour"]))


@chores.handler(events.DIGEST, batch=2000)
def digest(due: list[Transition]) -> None:
    if region := region_of(due[0]):
        digests.digest(region, [each.arguments for each in due])


chores.handler(
    channels.SEND,
    lease=channels.TIMEOUT_SECONDS + 10,
    destination="group",
    max_attempts=webhooks.MAX_ATTEMPTS,
)(channels.send)
