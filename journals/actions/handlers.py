"""Everything that a worker does for journals. Stored rows refer to these by name."""

from datetime import datetime, timedelta

from journals.actions import firing, following, housekeeping, operations, timers, webhooks
from journals.catalog.storage import locked
from journals.clock import chores, scheduler
from journals.models import Operation, Policy, Region
from lifecycle.scheduler import Entry, Transition

LEASE = timedelta(minutes=2)


def _region_of(transition: Transition) -> Region | None:
    return Region.objects.filter(name=transition.region).first()


def _hand_over(region: Region, transitions: list[Transition]) -> bool:
    """The region may have been linked since, and a cluster is never called in a transaction."""
    if moved := region.is_linked and not transitions[0].handler.endswith(timers.LINKED):
        scheduler.schedule_many(
            Entry(
                each.key, each.due_at, each.handler + timers.LINKED, each.arguments, each.region, each.group
            )
            for each in transitions
        )
    return moved


@scheduler.handler(timers.FIRE, batch=firing.BATCH, protected=True)
@scheduler.handler(timers.FIRE + timers.LINKED, batch=128, lease=LEASE, protected=True)
def fire(due: list[Transition]) -> dict[str, Exception]:
    region = _region_of(due[0])
    return firing.fire(region, due) if region and not _hand_over(region, due) else {}


# An operation keeps trying for as long as it is not stopped.
@scheduler.handler(operations.ADVANCE, batch=1, max_attempts=10_000, protected=True)
@scheduler.handler(
    operations.ADVANCE + timers.LINKED, batch=1, lease=LEASE, max_attempts=10_000, protected=True
)
def advance(due: list[Transition]) -> dict[str, Exception]:
    operation = Operation.objects.select_related("region").filter(pk=due[0].arguments["operation"]).first()
    if not operation or _hand_over(operation.region, due):
        return {}
    wait = operations.advance(operation, lane=due[0].region)
    return {due[0].key: wait} if wait else {}


@chores.handler(following.FOLLOW, batch=500, protected=True)
def follow(due: list[Transition]) -> None:
    if region := _region_of(due[0]):
        following.follow(region, due)


@chores.handler(following.REPLAN, protected=True)
def replan(due: Transition) -> None:
    policies = Policy.objects.select_related("region").filter(pk=due.arguments["policy"])
    if found := policies.first():
        with locked(found.region):
            if policy := policies.first():
                following.replan(policy, due.arguments["position"])


@chores.handler(webhooks.NOTICE)
def give_notice(due: Transition) -> None:
    if region := _region_of(due):
        webhooks.give_notice(region, datetime.fromisoformat(due.arguments["minute"]))


@chores.handler(housekeeping.TRIM, protected=True)
def trim(_: Transition) -> None:
    housekeeping.trim()


chores.handler(webhooks.DELIVER, lease=3 * webhooks.TIMEOUT_SECONDS, max_attempts=webhooks.MAX_ATTEMPTS)(
    webhooks.deliver
)
