"""A policy's action that was refused stays on record until it is tried again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from journals import clock
from journals.access import audit
from journals.access.actors import Actor
from journals.access.authors import require_control
from journals.catalog.events import Event, announce
from journals.catalog.locking import locked
from journals.catalog.planning import chunks
from journals.models import MatchState, Policy, PolicyMatch, Region
from journals.policies.calendars import plan_run
from journals.policies.exemptions import journals_in_audit
from journals.policies.finding import current, list_policies
from journals.policies.matching import Planners
from journals.policies.pausing import PAGE
from journals.policies.reconciling import reconcile, rows_of
from journals.policies.standings import Standing, choose

if TYPE_CHECKING:
    from prometheus_client import Metric


def record_refusals(policy: Policy, reasons: Mapping[str, str]) -> None:
    """`reasons` are by journal. It needs the region's lock."""
    names_by_reason = defaultdict(list)
    for name, reason in reasons.items():
        names_by_reason[reason].append(name)
    for reason, names in names_by_reason.items():
        matches = rows_of(policy.pk, names).exclude(state=MatchState.CANCELLED)
        matches.update(state=MatchState.REFUSED, reason=reason, at=clock.now())
    if reasons:
        summary = f"Policy {policy} was refused its {policy.action}."
        announce(Event.ACTION_REFUSED, policy.region, summary, journals=reasons, page=PAGE, page_id=policy.pk)


def retry_refusals(policy: Policy, journals: Sequence[str] | None, *, actor: Actor) -> int:
    """Of the named journals, or with None of all, and say how many. A recurring policy runs now."""
    require_control(actor, policy)
    names = choose(policy, Standing.REFUSED, journals, actor)
    for chunk in chunks(names):
        with locked(policy.region) as region:
            policy = current(policy)
            # As after a pause, its timer has fired, and is to fire again as soon as the policy may act.
            refused = rows_of(policy.pk, chunk).filter(state=MatchState.REFUSED)
            refused.update(state=MatchState.PAUSED, reason="", at=None)
            reconcile(Planners(region, [policy]), chunk)
            plan_run(policy, clock.now())
            audit.record(actor, "policy.retry", policy, region=region, after=journals_in_audit(chunk))
    return len(names)


def with_refusals(policies: QuerySet[Policy]) -> QuerySet[Any]:
    """Reads each policy's `refused` in the same query."""
    refused = PolicyMatch.objects.filter(policy=OuterRef("pk"), state=MatchState.REFUSED)
    counted = refused.values("policy").annotate(count=Count("*")).values("count")
    return policies.annotate(refused=Coalesce(Subquery(counted), 0))  # type: ignore[no-redef]


def troubled_policies(*, actor: Actor, region: Region | None = None) -> QuerySet[Any]:
    """Those that are paused or have refusals."""
    policies = with_refusals(list_policies(actor=actor, region=region).filter(enabled=True))
    return policies.filter(Q(refused__gt=0) | ~Q(paused_reason=""))


def gauges() -> Iterator["Metric"]:
    from prometheus_client.core import GaugeMetricFamily

    labels = ["region", "policy"]
    refusals = GaugeMetricFamily(
        "almanac_policy_refusals", "Journals whose action was refused, and not yet retried.", labels=labels
    )
    paused = GaugeMetricFamily("almanac_policy_paused", "1 while an enabled policy is paused.", labels=labels)
    for policy in with_refusals(Policy.objects.filter(enabled=True).select_related("region")):
        refusals.add_metric([policy.region.name, policy.name], policy.refused)
        paused.add_metric([policy.region.name, policy.name], bool(policy.paused_reason))
    yield from (refusals, paused)
