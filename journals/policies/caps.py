"""A policy that is about to destroy too much pauses itself. Everything here needs the region's lock."""

from collections.abc import Sequence

from journals import clock
from journals.clock import scheduler
from journals.models import Policy
from journals.models.policy import PauseCause
from journals.policies.pausing import pause
from journals.policies.standings import due_parts


def due_now(policy: Policy) -> int:
    """Counted apart, so that each part has its index."""
    return sum(policy.matches.filter(part).count() for part in due_parts())


def _hurried(policy: Policy, but: Sequence[str]) -> int:
    """Timers that an operator has brought forward."""
    now = clock.now()
    due = scheduler.transitions.outstanding().filter(region=policy.region.name, due_at__lte=now)
    own = due.filter(arguments__policy=policy.pk, arguments__action=policy.action)
    return own.filter(arguments__due__gt=now.timestamp()).exclude(group__in=but).count()


def check_deletions(policy: Policy, early: Sequence[str] = ()) -> None:
    """Pause it unless it may begin all the deletions that are due, so that a mistake deletes none.

    `early` are journals in hand whose timers were hurried.
    """
    due, recent = due_now(policy) + len(early) + _hurried(policy, early), _spent(policy)
    policy.allowance = min(policy.allowance, due)
    policy.save(update_fields=["allowance"])
    if due > policy.allowance and recent + due - policy.allowance > policy.cap:
        reason = (
            f"it was about to {policy.action} {due:,} journal{'s' * (due != 1)}, "
            f"after {recent:,} in the last hour, and its cap is {policy.cap:,} an hour"
        )
        pause(policy, PauseCause.CAP, reason)


def check_bytes(policy: Policy, size: int) -> None:
    """Count the bytes that a prune is about to remove, or else pause it."""
    recent = _spent(policy)
    if size <= policy.allowance or recent + size - policy.allowance <= policy.byte_cap:
        spend(policy, size)
        return
    policy.allowance = size  # which nothing can spend before a resume agrees to it
    policy.save(update_fields=["allowance"])
    reason = (
        f"it was about to prune {size:,} bytes, after {recent:,} in the last hour, "
        f"and its cap is {policy.byte_cap:,} an hour"
    )
    pause(policy, PauseCause.BYTE_CAP, reason)


def spend(policy: Policy, amount: int) -> None:
    agreed, minute = min(amount, policy.allowance), str(_minute())
    policy.allowance -= agreed
    policy.recent_deletions = recent = _last_hour(policy)
    recent[minute] = recent.get(minute, 0) + amount - agreed
    policy.save(update_fields=["allowance", "recent_deletions"])


def _spent(policy: Policy) -> int:
    return sum(_last_hour(policy).values())


def _minute() -> int:
    return int(clock.now().timestamp() // 60)


def _last_hour(policy: Policy) -> dict[str, int]:
    oldest = _minute() - 60
    return {minute: count for minute, count in policy.recent_deletions.items() if int(minute) >= oldest}
