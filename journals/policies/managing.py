"""Saving, enabling, resuming, adopting and deleting policies."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from journals import clock
from journals.access import audit
from journals.access.actors import Actor
from journals.access.authors import require_control
from journals.actions.policy_approvals import admit_policy, admit_resume
from journals.catalog.approvals import asking
from journals.catalog.conditions import meeting
from journals.catalog.locking import locked
from journals.clock import scheduler
from journals.errors import Refused
from journals.models import PURGE, REMOVE, Journal, Policy, Region
from journals.models.policy import PauseCause
from journals.policies import caps
from journals.policies.calendars import plan_run
from journals.policies.deadlines import Planner
from journals.policies.fields import FIELDS, build_policy, policy_to_dict
from journals.policies.finding import current
from journals.policies.tracking import replan, replan_batch
from journals.spec.conditions import parse_conditions
from journals.spec.errors import show

# Given a policy as it is stored under the lock, it raises if that is not what its user was shown.
Check = Callable[[Policy], None]


@asking()
def save_policy(
    region: Region,
    fields: Mapping[str, Any],
    *,
    actor: Actor,
    policy: Policy | None = None,
    check: Check | None = None,
) -> Policy:
    """Create a policy, or change the given fields of one, and plan its timers afresh."""
    with locked(region) as region:
        old = _checked(policy, check) if policy else None
        new = build_policy(region, fields, actor=actor, policy=old)
        if Policy.objects.filter(region=region, name=new.name).exclude(pk=new.pk).exists():
            raise Refused(f"region {region} already has a policy {show(new.name)}")
        if old and all(getattr(old, field) == getattr(new, field) for field in FIELDS):
            return old
        store_edit(old, new, actor=actor)
    return new


def _checked(policy: Policy, check: Check | None) -> Policy:
    policy = current(policy)
    if check:
        check(policy)
    return policy


def store_edit(old: Policy | None, new: Policy, *, actor: Actor) -> None:
    """Whoever changes a policy answers for it from then on. It needs the region's lock."""
    admit_policy(new.region, old, new, actor=actor, count=lambda: journals_met(new).count())
    if old and old.prunes != new.prunes:
        new.recent_deletions = {}  # they are in another unit
    if not new.enabled:
        new.paused_reason = new.pause_cause = ""
    new.author = actor.name
    new.allowance = 0  # it was agreed to for the policy as it was
    new.save()
    _audit(actor, _verb(old, new), new, before=old and _facts(old), after=_facts(new))
    if not old or (old.cron, old.zone, old.enabled) != (new.cron, new.zone, new.enabled):
        plan_run(new)
    if old and old.enabled and not new.enabled:
        _call_off_purges(new)
    replan(new)


def journals_met(policy: Policy) -> QuerySet[Journal]:
    """Those that match its selector and meet its conditions now."""
    return meeting(policy.region, Planner(policy, policy.region).journals(), parse_conditions(policy.where))


def _call_off_purges(policy: Policy) -> None:
    """An erase whose journal someone else removed still has the rest of its grace."""
    scheduler.cancel_many(_keys(policy, PURGE, due_at__gt=clock.now()))


def _keys(policy: Policy, action: str, **when: datetime) -> Iterable[str]:
    timers = scheduler.transitions.filter(region=policy.region.name, **when)
    return timers.filter(arguments__policy=policy.pk, arguments__action=action).values_list("key", flat=True)


def _verb(old: Policy | None, new: Policy) -> str:
    if not old:
        return "add"
    return "edit" if old.enabled == new.enabled else "enable" if new.enabled else "disable"


def _facts(policy: Policy) -> dict[str, Any]:
    return policy_to_dict(policy) | {"author": policy.author}


def _audit(actor: Actor, verb: str, policy: Policy, **sides: Any) -> None:
    audit.record(actor, f"policy.{verb}", policy, region=policy.region, **sides)


def set_enabled(policy: Policy, enabled: bool, *, actor: Actor, check: Check | None = None) -> Policy:
    """Disabling drops its timers, and calls off the deletions that it has begun."""
    return save_policy(policy.region, {"enabled": enabled}, actor=actor, policy=policy, check=check)


@asking()
def resume_policy(
    policy: Policy, *, actor: Actor, at_most: int | None = None, check: Check | None = None
) -> Policy:
    """Go on after a pause, as its author. It agrees to the deletions that are due, up to `at_most`."""
    require_control(actor, policy)
    with locked(policy.region):
        policy = _checked(policy, check)
        if not policy.paused_reason:
            raise Refused(f"policy {policy} is not paused")
        due = caps.due_now(policy)
        due = due if at_most is None else min(due, at_most)
        admit_resume(policy.region, policy, due, actor=actor)
        if policy.deletes:
            policy.allowance = due
        elif policy.pause_cause == PauseCause.BYTE_CAP:
            policy.recent_deletions = {}
        before = {"author": policy.author, "paused": policy.paused_reason}
        _audit(actor, "resume", policy, before=before, after={"author": actor.name, "due": due})
        policy.author = actor.name
        _go_on(policy)
    return policy


def adopt_policy(policy: Policy, *, actor: Actor, check: Check | None = None) -> Policy:
    """Become its author. It keeps its limits, and goes on within its cap if it had paused for its author."""
    require_control(actor, policy)
    with locked(policy.region):
        policy = _checked(policy, check)
        _audit(actor, "adopt", policy, before={"author": policy.author}, after={"author": actor.name})
        policy.author = actor.name
        policy.save(update_fields=["author"])
        if policy.pause_cause == PauseCause.AUTHOR:
            _go_on(policy)
    return policy


def _go_on(policy: Policy) -> None:
    # A pause that was stored with no cause dropped timers without marking their journals.
    rearm = not policy.pause_cause
    policy.paused_reason = policy.pause_cause = ""
    policy.save()
    plan_run(policy, policy.next_run_at)
    replan(policy, rearm=rearm)
    scheduler.run_now(_keys(policy, REMOVE, due_at__lte=clock.now()))


def delete_policy(policy: Policy, *, actor: Actor) -> None:
    """As disabling it does, and forget it."""
    require_control(actor, policy)
    position, before = "", _facts(policy)
    while True:
        with locked(policy.region):
            Policy.objects.filter(pk=policy.pk).update(enabled=False)
            policy = current(policy)
            plan_run(policy)
            if not (position := replan_batch(policy, position)):
                _audit(actor, "remove", policy, before=before)
                _call_off_purges(policy)
                policy.delete()
                return
