"""What a recurring policy does when its time comes. Everything here needs the region's lock."""

from typing import Any

from django.db.models import QuerySet

from journals.clock import scheduler
from journals.models import MatchState, Policy
from journals.policies import caps
from journals.policies.calendars import plan_run
from journals.policies.standings import Standing, having


def journals_of_run(policy: Policy) -> QuerySet[Any, Any] | None:
    """Names and create revisions, or None if there is to be no run now. It sets the timer for the next.

    A pause leaves the run's time in the past, so a resume runs it once, however many were missed.
    """
    if not (policy.enabled and policy.cron) or policy.paused_reason:
        return None
    # Each run tries again what was refused.
    policy.matches.filter(state=MatchState.REFUSED).update(state=MatchState.ARMED, reason="", at=None)
    due = policy.matches.filter(having(Standing.DUE))
    if policy.prunes:  # an earlier run is still trying these, since their store was away
        trying = scheduler.transitions.filter(region=policy.region.name, arguments__policy=policy.pk)
        due = due.exclude(journal__any_of=list(trying.values_list("group", flat=True)))
    is_any = due.exists()
    if is_any and policy.deletes:
        caps.check_deletions(policy)
    if policy.paused_reason:
        return None
    plan_run(policy)
    return due.values_list("journal", "create_revision") if is_any else None
