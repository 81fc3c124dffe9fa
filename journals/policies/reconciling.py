"""Brings what policies remember, and their timers, into line with journals. All of it needs their lock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from django.db import connection
from django.db.models import F, QuerySet

from journals import clock
from journals.actions import timers
from journals.catalog.rows import insert_rows, stored_time
from journals.clock import chores, scheduler
from journals.models import REMOVE, UNDELETE, Journal, JournalState, MatchState, PolicyMatch, Region
from journals.policies.deadlines import Match, Planner
from journals.policies.matching import Pair, Planners, review
from journals.policies.observing import Observations
from lifecycle.scheduler import Entry

RECHECK = "recheck"
MINUTE = timedelta(minutes=1)

_TIMES = Match._fields.index("matched_at")
_COLUMNS = ", ".join(f'"{column}"' for column in ("policy_id", "journal", *Match._fields))


def reconcile(
    planners: Planners,
    names: Sequence[str],
    *,
    entered: Mapping[Pair, datetime] | None = None,
    seen: Observations | None = None,
    rearm: bool = False,
) -> dict[Pair, tuple[Match, Journal]]:
    """Returns the matches that stand. It may be repeated at will. `rearm` stores unmoved timers too."""
    journals, known, wanted = review(planners, names, entered, seen)
    moved = [pair for pair in known.keys() | wanted.keys() if rearm or known.get(pair) != wanted.get(pair)]
    for policy_id, own in by_policy(moved):
        before = {name: known[policy_id, name] for name in own if (policy_id, name) in known}
        after = {name: wanted[policy_id, name] for name in own if (policy_id, name) in wanted}
        _store_matches(policy_id, before, after)
        _call_off_deletions(planners.by_id[policy_id], journals, before, after)
        _move_timers(planners.by_id[policy_id], before, after)
        plan_rechecks(planners.region, policy_id, (match.recheck_at for match in after.values()))
    return {pair: (match, journals[pair[1]]) for pair, match in wanted.items()}


def mark(
    policy_id: int,
    names: Sequence[str],
    state: MatchState,
    *,
    reason: str = "",
    by: str = "",
    recheck_at: datetime | None = None,
) -> int:
    """An exemption stays as it is. Returns how many were marked."""
    if not names:
        return 0
    at = clock.now() if reason or by else None
    matches = rows_of(policy_id, names).exclude(state=MatchState.CANCELLED)
    return matches.update(state=state, reason=reason, by=by, at=at, recheck_at=recheck_at)


def rows_of(policy_id: int, names: Sequence[str]) -> QuerySet[PolicyMatch]:
    """The sum keeps PostgreSQL from scanning every row of a policy that is newer than its statistics."""
    return PolicyMatch.objects.alias(owner=F("policy_id") + 0).filter(owner=policy_id, journal__any_of=names)


def by_policy(pairs: Iterable[Pair]) -> Iterator[tuple[int, list[str]]]:
    names = defaultdict(list)
    for policy_id, name in sorted(pairs):
        names[policy_id].append(name)
    return iter(names.items())


def plan_rechecks(region: Region, policy_id: int, moments: Iterable[datetime | None]) -> None:
    """One chore for each minute. It goes on from one journal's time to the next until that minute is over."""
    now, wanted = clock.now(), [moment for moment in moments if moment]
    times = {moment.replace(second=0, microsecond=0) for moment in wanted if moment > now + MINUTE}
    if soon := [moment for moment in wanted if moment <= now + MINUTE]:
        times.add(max(min(soon), now))
    if times:
        prefix, arguments = f"{RECHECK}/{policy_id}", {"policy": policy_id}
        chores.schedule_many(
            Entry(f"{prefix}/{time.timestamp()}", time, RECHECK, arguments, region.name) for time in times
        )


def _store_matches(policy_id: int, before: dict[str, Match], after: dict[str, Match]) -> None:
    if stale := [name for name, match in before.items() if match != after.get(name)]:
        rows_of(policy_id, stale)._raw_delete(connection.alias)
    if rows := [
        (policy_id, name, *match[:_TIMES], *(time and stored_time(time) for time in match[_TIMES:]))
        for name, match in after.items()
        if match != before.get(name)
    ]:
        insert_rows(PolicyMatch, _COLUMNS, rows)


def _in_state(state: MatchState, matches: dict[str, Match]) -> dict[str, Match]:
    return {name: match for name, match in matches.items() if match.state == state}


def _call_off_deletions(
    planner: Planner, journals: dict[str, Journal], before: dict[str, Match], after: dict[str, Match]
) -> None:
    """Those that the policy began, and would no longer begin."""
    region, now = planner.region, clock.now()
    spared = [
        name
        for name in _in_state(MatchState.DONE, before).keys() - _in_state(MatchState.DONE, after).keys()
        if name in journals and journals[name].state == JournalState.DELETING
    ]
    removal = timers.policy_slot(planner.policy.pk, REMOVE)
    scheduler.cancel_many(timers.key_of(region, name, removal) for name in spared)
    timers.arm(
        region,
        planner.order.unlimited(UNDELETE, f"policy {planner.policy} no longer deletes it"),
        [timers.Deadline(name, before[name].create_revision, now) for name in spared],
    )


def _move_timers(planner: Planner, before: dict[str, Match], after: dict[str, Match]) -> None:
    region, slot = planner.region, timers.policy_slot(planner.policy.pk)
    # A recurring policy's runs take the journals that are due, so these have no timers of their own.
    armed = {} if planner.policy.cron else _in_state(MatchState.ARMED, after)
    dropped = _in_state(MatchState.ARMED, before).keys() - armed.keys()
    keys = {timers.key_of(region, name, slot) for name in dropped}
    if keys and planner.policy.cron:  # a run's own timer may be among them, and the run must hear of it
        found = timers.timers_of(region, list(dropped))
        timers.drop([timer for timer in found if timer.key in keys], "its policy has planned it afresh")
    else:
        scheduler.cancel_many(keys)
    deadlines = [timers.Deadline(name, m.create_revision, m.due_at) for name, m in armed.items() if m.due_at]
    timers.arm(region, planner.order, deadlines)
    # One that fired before its deadline was hurried by an operator, which a pause must not undo.
    fired = _in_state(MatchState.PAUSED, before)
    if hurried := [
        timers.key_of(region, name, slot)
        for name, match in armed.items()
        if name in fired and fired[name].due_at == match.due_at and not match.is_due()
    ]:
        scheduler.run_now(hurried)
