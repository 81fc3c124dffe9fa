"""Comes back to journals whose usage has changed, and to those that wait to fall out of use."""

from collections.abc import Sequence
from uuid import uuid4

from journals import clock
from journals.catalog.locking import locked
from journals.clock import chores
from journals.models import MatchState, Policy, PolicyMatch, Region
from journals.policies.deadlines import LATEST_RECHECK, Planner
from journals.policies.finding import stored_policy
from journals.policies.matching import Planners
from journals.policies.observing import Observations
from journals.policies.reconciling import MINUTE, plan_rechecks, reconcile

FOLLOW_USAGE = "follow-usage"
BATCH = 500


def follow_usage_later(region: Region, names: Sequence[str]) -> None:
    """For the sweep, which must not wait for the region's lock."""
    for start in range(0, len(names), BATCH):
        if _concerned(region, batch := list(names[start : start + BATCH])):
            key = f"{FOLLOW_USAGE}/{uuid4().hex}"
            chores.at(key, clock.now(), FOLLOW_USAGE, {"journals": batch}, region=region.name)


def follow_usage(region: Region, names: Sequence[str]) -> None:
    with locked(region) as region:
        reconcile(Planners(region, _concerned(region, names)), names)


def _concerned(region: Region, names: Sequence[str]) -> list[Policy]:
    """A policy that only spares journals in use asks before it acts, so it need not hear of every write."""
    soon = clock.now() + LATEST_RECHECK
    waiting = PolicyMatch.objects.filter(
        journal__any_of=names, state=MatchState.WAITING, recheck_at__lte=soon
    )
    policies = Policy.objects.filter(region=region, enabled=True)
    waited_for = set(waiting.values_list("policy", flat=True).distinct()) if policies else set()
    return [policy for policy in policies if policy.pk in waited_for or Planner(policy, region).needs_usage]


def recheck(policy: Policy) -> None:
    """Ask about a batch of the journals that have waited long enough, and come back for the next."""
    region = policy.region
    waiting = policy.matches.filter(state=MatchState.WAITING).order_by("recheck_at")
    if names := list(waiting.filter(recheck_at__lte=clock.now()).values_list("journal", flat=True)[:BATCH]):
        seen = Observations(region, names)
        seen.ask(Planner(policy, region).quiet_for)
        with locked(region):
            if current := stored_policy(policy.pk):
                reconcile(Planners(region, [current]), names, seen=seen)
    soon = waiting.filter(recheck_at__lte=clock.now() + MINUTE)
    plan_rechecks(region, policy.pk, soon.values_list("recheck_at", flat=True)[:1])
