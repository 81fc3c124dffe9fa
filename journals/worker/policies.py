"""The handlers and receivers through which policies follow the catalog, and guard what is done to it."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.dispatch import receiver

from journals import operations
from journals.access.signals import rights_changed
from journals.actions import pruning, safeguards
from journals.actions.orders import Order
from journals.actions.pins import Pins
from journals.catalog.locking import locked
from journals.catalog.planning import deleting
from journals.catalog.steps import Plan, Verdict
from journals.clock import chores, scheduler
from journals.content import usage
from journals.errors import Refused, Unavailable
from journals.models import Operation, OperationState, Region
from journals.operations import advancing
from journals.policies import calendars, clearing, pausing, rechecking, runs, tracking
from journals.policies.deadlines import Planner
from journals.policies.finding import stored_policy
from journals.policies.holding import holds_to_come
from journals.policies.reconciling import RECHECK
from journals.worker.routing import LEASE, region_of
from lifecycle.scheduler import Postpone, Transition

WAIT_FOR_LAST_RUN = timedelta(minutes=1)


@chores.handler(tracking.FOLLOW, batch=500, protected=True)
def follow(due: list[Transition]) -> None:
    if region := region_of(due[0]):
        tracking.follow(region, due)


@chores.handler(tracking.REPLAN, protected=True)
def replan(due: Transition) -> None:
    if found := stored_policy(due.arguments["policy"]):
        with locked(found.region):
            if policy := stored_policy(found.pk):
                tracking.replan(policy, due.arguments["position"], rearm=due.arguments.get("rearm", True))


@chores.handler(rechecking.FOLLOW_USAGE, batch=4, protected=True)
def follow_usage(due: list[Transition]) -> None:
    if region := region_of(due[0]):
        rechecking.follow_usage(region, list({name for each in due for name in each.arguments["journals"]}))


# It keeps trying, since nothing else would come back to a journal that waits.
@chores.handler(RECHECK, lease=LEASE, max_attempts=10_000, protected=True)
def recheck(due: Transition) -> None:
    if policy := stored_policy(due.arguments["policy"]):
        rechecking.recheck(policy)


# It keeps trying, since this timer is also what sets the next.
@scheduler.handler(calendars.RUN, max_attempts=10_000, protected=True)
def run(due: Transition) -> None:
    if not (region := region_of(due)):
        return
    with locked(region) as region:
        if not (policy := stored_policy(due.arguments["policy"])):
            return
        if last := Operation.objects.filter(policy_id=policy.pk, state=OperationState.RUNNING).first():
            raise Postpone(WAIT_FOR_LAST_RUN, f"{last}, the last run of policy {policy}, has not ended")
        if (journals := runs.journals_of_run(policy)) is not None:
            order = Planner(policy, region).order
            operations.start(region, order, journals, selector=policy.selector, where=policy.where)


@receiver(advancing.clearing)
def before_batch(region: Region, order: Order, pins: Pins, **_: Any) -> dict[str, Verdict]:
    return clearing.clear_batch(region, order, pins)


@receiver(advancing.performed)
def after_batch(order: Order, names: list[str], result: Plan, **_: Any) -> None:
    clearing.settle(order, names, result)


@receiver(pruning.removing)
def on_removing(order: Order, size: int, **_: Any) -> Unavailable | None:
    return clearing.admit_bytes(order, size) if order.policy_id else None


@receiver(usage.changed)
def on_usage_changed(region: Region, names: Sequence[str] | None, **_: Any) -> None:
    """With no names it is a consumer that has come or gone, which the next recheck finds."""
    rechecking.follow_usage_later(region, list(names or ()))


@receiver(deleting)
def on_deleting(region: Region, names: Sequence[str], **_: Any) -> dict[str, Refused]:
    return {
        name: Refused(f"journal {name} cannot be deleted, since {reason}")
        for name, reason in holds_to_come(region, names).items()
    }


@receiver(safeguards.holding)
def on_destroying(region: Region, names: Sequence[str], **_: Any) -> dict[str, str]:
    return holds_to_come(region, names)


@receiver(rights_changed)
def on_rights_changed(**_: Any) -> None:
    pausing.pause_for_leavers()
