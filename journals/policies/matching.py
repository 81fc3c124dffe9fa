"""Brings what policies remember of some journals, and their timers, into line with those journals."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from django.db import connection
from django.db.models import F, QuerySet

from journals import clock
from journals.actions import timers
from journals.catalog.planning import stored_journals
from journals.catalog.rows import insert_rows, stored_time
from journals.clock import scheduler
from journals.models import REMOVE, UNDELETE, Journal, JournalState, MatchState, Policy, PolicyMatch, Region
from journals.policies.deadlines import Match, Planner
from journals.spec.labels import Labels
from journals.spec.selectors import Selector

# A policy's id and a journal's name.
Pair = tuple[int, str]


class Planners:
    """Policies, each filed under the rarest label that it needs, so that a journal is tried against few."""

    def __init__(self, region: Region, policies: Iterable[Policy]) -> None:
        self.region = region
        self.by_id = {policy.pk: Planner(policy, region) for policy in policies}
        self._by_label: dict[tuple[str, str], list[Planner]] = defaultdict(list)
        self._others: list[Planner] = []
        needs = {each: _needed_labels(each.selector) for each in self.by_id.values() if each.policy.enabled}
        users = Counter(labels for options in needs.values() for labels in options)
        for planner, options in needs.items():
            if not options:
                self._others.append(planner)
            for label in min(options, key=users.__getitem__, default=()):
                self._by_label[label].append(planner)

    def applying_to(self, name: str, labels: Labels, state: str) -> set[int]:
        filed = (planner for label in labels for planner in self._by_label.get(label, ()))
        return {each.policy.pk for each in (*self._others, *filed) if each.applies(name, labels, state)}


def _needed_labels(selector: Selector) -> list[Labels]:
    """A journal that matches has one label from each of these."""
    exact = (c for c in selector.clauses if c.values and not (c.exclude or c.prefixes or c.name == "name"))
    return [tuple((clause.name, value) for value in clause.values) for clause in exact]


def known_matches(policy_ids: Iterable[int], names: Sequence[str]) -> dict[Pair, Match]:
    wanted = set(policy_ids)
    rows = PolicyMatch.objects.filter(journal__any_of=names).values_list("policy", "journal", *Match._fields)
    return {(row[0], row[1]): Match(*row[2:]) for row in rows if row[0] in wanted}


def reconcile(
    planners: Planners,
    names: Sequence[str],
    *,
    entered: Mapping[Pair, datetime] | None = None,
    rearm: bool = False,
) -> dict[Pair, tuple[Match, Journal]]:
    """Returns the matches that stand. It needs the region's lock, and may be repeated at will.

    `entered` says when journals began to match, where history shows it. `rearm` stores unmoved timers too.
    """
    if not (planners.by_id and names):
        return {}
    region, now, entered = planners.region, clock.now(), entered or {}
    journals, known = stored_journals(region, names), known_matches(planners.by_id, names)
    current = {
        pair: match
        for pair, match in known.items()
        if pair[1] in journals and journals[pair[1]].create_revision == match.create_revision
    }
    wanted = {pair: match for pair, match in current.items() if match.state == MatchState.CANCELLED}
    for name, journal in journals.items():
        for policy_id in planners.applying_to(name, journal.labels, journal.state):
            pair = policy_id, name
            old = current.get(pair)
            matched_at = (
                max(old.matched_at, entered.get(pair, old.matched_at)) if old else entered.get(pair, now)
            )
            wanted[pair] = planners.by_id[policy_id].match(journal, old, matched_at)

    moved = [pair for pair in known.keys() | wanted.keys() if rearm or known.get(pair) != wanted.get(pair)]
    for policy_id, own in _by_policy(moved):
        before = {name: known[policy_id, name] for name in own if (policy_id, name) in known}
        after = {name: wanted[policy_id, name] for name in own if (policy_id, name) in wanted}
        _store_matches(policy_id, before, after)
        _move_timers(planners.by_id[policy_id], journals, before, after)
    return {pair: (match, journals[pair[1]]) for pair, match in wanted.items()}


def exempt(pairs: Iterable[tuple[int | None, str]]) -> None:
    """Remember an operator's cancel, so that the policy does not arm the journal again."""
    for policy_id, names in _by_policy((policy_id, name) for policy_id, name in pairs if policy_id):
        mark(policy_id, names, MatchState.CANCELLED)


def mark(policy_id: int, names: Sequence[str], state: MatchState) -> None:
    matches = _rows(policy_id, names)
    matches.exclude(state=MatchState.CANCELLED).update(state=state)


def _rows(policy_id: int, names: Sequence[str]) -> QuerySet[PolicyMatch]:
    """The sum keeps PostgreSQL from scanning every row of a policy that is newer than its statistics."""
    return PolicyMatch.objects.alias(owner=F("policy_id") + 0).filter(owner=policy_id, journal__any_of=names)


def _by_policy(pairs: Iterable[Pair]) -> Iterator[tuple[int, list[str]]]:
    names = defaultdict(list)
    for policy_id, name in sorted(pairs):
        names[policy_id].append(name)
    return iter(names.items())


def _store_matches(policy_id: int, before: dict[str, Match], after: dict[str, Match]) -> None:
    if stale := [name for name, match in before.items() if match != after.get(name)]:
        _rows(policy_id, stale)._raw_delete(connection.alias)
    if rows := [
        (policy_id, name, *match[:3], *map(stored_time, match[3:]))
        for name, match in after.items()
        if match != before.get(name)
    ]:
        insert_rows(PolicyMatch, f"policy_id, journal, {', '.join(Match._fields)}", rows)


def _move_timers(
    planner: Planner, journals: dict[str, Journal], before: dict[str, Match], after: dict[str, Match]
) -> None:
    region, order, policy_id = planner.region, planner.order, planner.policy.pk

    def leaving(state: str) -> list[str]:
        return [
            n
            for n, match in before.items()
            if match.state == state and (n not in after or after[n].state != state)
        ]

    # A deletion that the policy began, and would no longer begin, is called off.
    spared = [
        name
        for name in leaving(MatchState.DONE)
        if name in journals and journals[name].state == JournalState.DELETING
    ]
    scheduler.cancel_many(
        [timers.key_of(region, name, timers.policy_slot(policy_id)) for name in leaving(MatchState.ARMED)]
        + [timers.key_of(region, name, timers.policy_slot(policy_id, REMOVE)) for name in spared]
    )
    now = clock.now()
    timers.arm(
        region,
        order.unlimited(UNDELETE, f"policy {planner.policy} no longer deletes it"),
        [timers.Deadline(name, before[name].create_revision, now) for name in spared],
    )
    timers.arm(
        region,
        order,
        [
            timers.Deadline(name, match.create_revision, match.due_at)
            for name, match in after.items()
            if match.state == MatchState.ARMED and match.due_at
        ],
    )
