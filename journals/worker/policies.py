"""The handlers and receivers through which policies follow the catalog, and guard what is done to it."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from journals.access.signals import rights_changed
from journals.catalog.locking import locked
from journals.catalog.planning import deleting
from journals.clock import chores
from journals.content import usage
from journals.errors import Refused
from journals.models import Region
from journals.policies import pausing, rechecking, tracking
from journals.policies.finding import stored_policy
from journals.policies.holding import holds_to_come
from journals.policies.reconciling import RECHECK
from journals.worker.routing import LEASE, region_of
from lifecycle.scheduler import Transition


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


@receiver(usage.changed)
def on_usage_changed(region: Region, names: Sequence[str] | None, **_: Any) -> None:
    """With no names it is a consumer that has come or gone, which the next recheck finds."""
    rechecking.follow_usage_later(region, list(names or ()))


@receiver(deleting)
def on_deleting(region: Region, names: Sequence[str], **_: Any) -> dict[str, Refused]:
    return {
        name: Refused(f"journal {name} cannot be deleted, since policy {policy} is about to hold it")
        for name, policy in holds_to_come(region, names).items()
    }


@receiver(rights_changed)
def on_rights_changed(**_: Any) -> None:
    pausing.pause_for_leavers()
