"""A policy that is about to delete too much pauses itself. Everything here needs the region's lock."""

import logging

from journals import clock
from journals.actions import webhooks
from journals.models import MatchState, Policy

logger = logging.getLogger(__name__)


def due_now(policy: Policy) -> int:
    return policy.matches.filter(state=MatchState.ARMED, due_at__lte=clock.now()).count()


def admit(policy: Policy, count: int) -> bool:
    """Whether the policy may begin `count` deletions. All that are due count, so a mistake deletes none."""
    due, recent = max(count, due_now(policy)), sum(_last_hour(policy).values())
    policy.allowance = min(policy.allowance, due)
    if due > policy.allowance and recent + due - policy.allowance > policy.cap:
        policy.paused_reason = (
            f"it was about to delete {due:,} journal(s), after {recent:,} in the last hour, "
            f"and its cap is {policy.cap:,} an hour"
        )
        logger.warning("policy.paused", extra={"policy": policy.name, "reason": policy.paused_reason})
        webhooks.notify("policy.paused", policy.region, policy=policy.name, reason=policy.paused_reason)
    policy.save(update_fields=["allowance", "paused_reason"])
    return not policy.paused_reason


def spend(policy_id: int, count: int) -> None:
    if policy := Policy.objects.filter(pk=policy_id).first():
        agreed, minute = min(count, policy.allowance), str(_minute())
        policy.allowance -= agreed
        policy.recent_deletions = recent = _last_hour(policy)
        recent[minute] = recent.get(minute, 0) + count - agreed
        policy.save(update_fields=["allowance", "recent_deletions"])


def _minute() -> int:
    return int(clock.now().timestamp() // 60)


def _last_hour(policy: Policy) -> dict[str, int]:
    oldest = _minute() - 60
    return {minute: count for minute, count in policy.recent_deletions.items() if int(minute) >= oldest}
