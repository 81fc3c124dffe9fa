"""What policies make of some journals, given what they remember. Nothing here writes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Self

from journals import clock
from journals.catalog.planning import stored_journals
from journals.models import Journal, MatchState, Policy, PolicyMatch, Region
from journals.policies.deadlines import Match, Planner
from journals.policies.observing import Observations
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

    @classmethod
    def enabled(cls, region: Region, *actions: str) -> Self:
        """The region's enabled policies, or those with one of these actions."""
        policies = Policy.objects.filter(region=region, enabled=True)
        return cls(region, policies.filter(action__in=actions) if actions else policies)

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


class Review(NamedTuple):
    journals: dict[str, Journal]
    known: dict[Pair, Match]
    wanted: dict[Pair, Match]


def review(
    planners: Planners,
    names: Sequence[str],
    entered: Mapping[Pair, datetime] | None = None,
    seen: Observations | None = None,
    journals: dict[str, Journal] | None = None,
) -> Review:
    """`entered` says when journals began to match, where history shows it. `journals` saves reading them."""
    if not (planners.by_id and names):
        return Review({}, {}, {})
    region, now, entered = planners.region, clock.now(), entered or {}
    seen = seen or Observations(region, names)
    journals, known = journals or stored_journals(region, names), known_matches(planners.by_id, names)
    current = {
        pair: match
        for pair, match in known.items()
        if pair[1] in journals and journals[pair[1]].create_revision == match.create_revision
    }
    wanted = {pair: match for pair, match in current.items() if _lasts(planners.by_id[pair[0]].policy, match)}
    for name, journal in journals.items():
        for policy_id in planners.applying_to(name, journal.labels, journal.state):
            pair = policy_id, name
            old = current.get(pair)
            matched_at = (
                max(old.matched_at, entered.get(pair, old.matched_at)) if old else entered.get(pair, now)
            )
            if match := planners.by_id[policy_id].match(journal, old, matched_at, seen):
                wanted[pair] = match
    return Review(journals, known, wanted)


def _lasts(policy: Policy, match: Match) -> bool:
    """An exemption, and what a disabled policy has finished. The deletions that it began are called off."""
    is_finished = match.state == MatchState.DONE and not policy.enabled and not policy.deletes
    return is_finished or match.state == MatchState.CANCELLED
