"""The chores that keep policies' timers in step with the catalog."""

from journals.catalog.locking import locked
from journals.clock import chores
from journals.models import Policy
from journals.policies import tracking
from journals.worker.routing import region_of
from lifecycle.scheduler import Transition


@chores.handler(tracking.FOLLOW, batch=500, protected=True)
def follow(due: list[Transition]) -> None:
    if region := region_of(due[0]):
        tracking.follow(region, due)


@chores.handler(tracking.REPLAN, protected=True)
def replan(due: Transition) -> None:
    policies = Policy.objects.select_related("region").filter(pk=due.arguments["policy"])
    if found := policies.first():
        with locked(found.region):
            if policy := policies.first():
                tracking.replan(policy, due.arguments["position"])
