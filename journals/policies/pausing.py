"""A policy pauses itself at a cap, or when its author has lost the right to do what it does."""

import logging
from collections.abc import Iterable

from journals.access import audit
from journals.access.actors import Role
from journals.access.authors import HARMLESS, present_rights, reasons_to_pause
from journals.actions import webhooks
from journals.catalog.events import Event, announce
from journals.catalog.locking import locked
from journals.models import Policy
from journals.models.policy import PauseCause

logger = logging.getLogger(__name__)

# The admin's name for a policy's page, to which a notification links.
PAGE = "journals_policy_change"


def pause(policy: Policy, cause: PauseCause, reason: str) -> None:
    """It needs the region's lock."""
    policy.pause_cause, policy.paused_reason = cause, reason
    policy.save(update_fields=["pause_cause", "paused_reason"])
    region, summary = policy.region, f"Policy {policy} has paused: {reason}."
    logger.warning("policy.paused", extra={"policy": policy.name, "reason": reason})
    audit.record("almanac", "policy.pause", policy, region=region, after={"reason": reason})
    webhooks.notify("policy.paused", region, policy=policy.name, reason=reason)
    announce(
        Event.POLICY_PAUSED,
        region,
        summary,
        selector=policy.selector,
        scopes=policy.scopes,
        page=PAGE,
        page_id=policy.pk,
    )


def check_author(policy: Policy, names: Iterable[str]) -> None:
    """Pause it unless its author may now do this to all of these journals. It needs the region's lock."""
    if not policy.paused_reason:
        reasons = reasons_to_pause(policy.author, policy.region, policy.action, names)
        if reason := next(iter(reasons.values()), ""):
            pause(policy, PauseCause.AUTHOR, reason)


def pause_for_leavers() -> None:
    """So that the pause shows now, and not when a timer next fires. Lost grants show only then."""
    running = Policy.objects.filter(enabled=True, paused_reason="").exclude(action__in=HARMLESS)
    for author in set(running.values_list("author", flat=True)):
        if isinstance(lapse := present_rights(author, Role.OPERATOR), str):
            theirs = running.filter(author=author).select_related("region")
            for region in {policy.region for policy in theirs}:
                with locked(region):
                    for policy in theirs.filter(region=region):
                        pause(policy, PauseCause.AUTHOR, f"its author {author} {lapse}")
