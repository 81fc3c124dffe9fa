"""Keeps timers in step with the catalog. Nothing here runs unless a journal or a policy has changed."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.dispatch import receiver

from journals import clock
from journals.access.authors import stand_in
from journals.actions import deletion, timers
from journals.catalog.locking import locked
from journals.catalog.reads import select
from journals.catalog.statements import fetch
from journals.catalog.steps import Cause, Step
from journals.catalog.storage import stored
from journals.clock import chores, scheduler
from journals.models import DELETIONS, RESTORE, UNDO, Action, Change, MatchState, Policy, Region
from journals.policies.exemptions import exempt
from journals.policies.fields import FIELDS
from journals.policies.matching import Pair, Planners
from journals.policies.reconciling import mark, reconcile
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import labels_of
from journals.spec.selectors import Selector, parse_selector
from lifecycle.scheduler import Transition

FOLLOW = "follow"
REPLAN = "replan"
BATCH = 2000

# These change nothing that a policy looks at, unless it has conditions.
_ON_STATE = frozenset({Action.FREEZE, Action.UNFREEZE, Action.SUSPEND, Action.RESUME})


@receiver(stored)
def on_stored(region: Region, steps: Sequence[Step], cause: Cause, **_: Any) -> None:
    """Runs inside every write, so it leaves the policies' work to a worker."""
    called_off = deletion.end_timers(region, steps, cause)
    if cause.action != Action.HOLD:  # a hold puts a policy off only until its release
        exempt(((t.policy_id, t.journal) for t in called_off), by=cause.actor.name, reason=cause.reason)
    if cause.policy_id:  # with the removal's timer, which on a link can fire before the action is settled
        mark(cause.policy_id, [s.name for s in steps if s.after and s.after.sets_removal], MatchState.DONE)
    if _has_policies(region, with_conditions=cause.action in _ON_STATE):
        if cause.action in (RESTORE, UNDO):
            _spare_restored(region, [step.name for step in steps if not step.before], cause)
        # Writes of the same half second are followed together.
        now = clock.now()
        _follow_later(region, region.revision, 0, now + timedelta(microseconds=-now.microsecond % 500_000))


def _has_policies(region: Region, *, with_conditions: bool) -> bool:
    wanted = "enabled AND \"where\" <> ''" if with_conditions else "enabled"
    query = f"SELECT 1 FROM {Policy._meta.db_table} WHERE region_id = %s AND {wanted} LIMIT 1"
    return bool(fetch(query, region.pk))


def _spare_restored(region: Region, names: Sequence[str], cause: Cause) -> None:
    """Bringing a journal back exempts it from any policy that would, or might, delete it again at once."""
    standing = reconcile(Planners.enabled(region, *DELETIONS), names)
    overdue = [
        pair
        for pair, (match, _) in standing.items()
        if match.is_due() or (match.state == MatchState.WAITING and not match.due_at)
    ]
    exempt(overdue, by=cause.actor.name, reason=cause.reason or "it was brought back")
    scheduler.cancel_many(timers.key_of(region, name, timers.policy_slot(pk)) for pk, name in overdue)


def _follow_later(region: Region, revision: int, after_id: int, moment: datetime) -> None:
    # A key for each revision, so that no writer waits for a worker that has another in hand.
    arguments = {"revision": revision, "after_id": after_id}
    chores.at(f"{FOLLOW}/{region.pk}/{revision}", moment, FOLLOW, arguments, region=region.name)


def follow(region: Region, transitions: list[Transition]) -> None:
    """Plan the journals of some revisions, up to a batch of them, and put the rest off."""
    (first, after_id), *later = sorted(
        (each.arguments["revision"], each.arguments["after_id"]) for each in transitions
    )
    columns = (
        "id",
        "revision",
        "journal",
        "at",
        "encoded_before",
        "state_before",
        "encoded_after",
        "state_after",
    )
    rows = Change.objects.filter(region=region).order_by("revision", "id").values_list(*columns)
    changes = list(rows.filter(revision=first, id__gt=after_id)[:BATCH])
    changes += rows.filter(revision__any_of=[revision for revision, _ in later])[: BATCH - len(changes)]
    if len(changes) == BATCH:
        last_id, last_revision = changes[-1][:2]
        for revision, start in [
            (last_revision, last_id),
            *(each for each in later if each[0] > last_revision),
        ]:
            _follow_later(region, revision, start, clock.now())
    # Writers wait while the lock is held, so all that can be is worked out first.
    enabled = Policy.objects.filter(region=region, enabled=True)
    settings = enabled.values_list("pk", "generation", "paused_reason", *FIELDS)
    before, planners = list(settings), Planners(region, enabled)
    entered = _entries(planners, changes)
    with locked(region):
        if list(settings.all()) != before:
            planners = Planners(region, enabled.all())
            entered = _entries(planners, changes)
        reconcile(planners, list({change[2] for change in changes}), entered=entered)


def _entries(planners: Planners, changes: list[tuple[Any, ...]]) -> dict[Pair, datetime]:
    """When each journal last began to match each policy."""

    def applying(name: str, encoded: bytes | None, state: str) -> set[int]:
        if not encoded:
            return set()
        spec = JournalSpec.FromString(encoded)
        selected = planners.applying_to(name, labels_of(spec), state)
        return {pk for pk in selected if planners.by_id[pk].conditions.accept_change(spec, state)}

    entered = {}
    for _, _, name, at, before, state_before, after, state_after in changes:
        if matching := applying(name, after, state_after):
            for policy_id in matching - applying(name, before, state_before):
                entered[policy_id, name] = at
    return entered


def replan(policy: Policy, position: str = "", *, rearm: bool = True) -> None:
    """Plan a batch of an edited policy's journals and leave the rest to a worker. Needs the region's lock."""
    if position := replan_batch(policy, position, rearm=rearm):
        # A new key each time, so that an edit never waits for a worker. Passes that overlap do no harm.
        key = f"{REPLAN}/{policy.pk}/{rearm:d}/{position}"
        chores.at(key, clock.now(), REPLAN, {"policy": policy.pk, "position": position, "rearm": rearm})


def replan_batch(policy: Policy, position: str, *, rearm: bool = True) -> str:
    """The name to go on from, or blank at the end."""
    known = policy.matches.filter(journal__gt=position).order_by("journal")
    names = set(known.values_list("journal", flat=True)[:BATCH])
    if policy.enabled:
        # Wider than what the policy applies to, which `reconcile` checks, but far cheaper to page through.
        wider = Selector(parse_selector(policy.selector).include)
        matching = select(policy.region, wider, actor=stand_in("", policy.scopes))
        names.update(matching.filter(name__gt=position).values_list("name", flat=True)[:BATCH])
    batch = sorted(names)[:BATCH]
    reconcile(Planners(policy.region, [policy]), batch, rearm=rearm)
    return batch[-1] if len(batch) == BATCH else ""
