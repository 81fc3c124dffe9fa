"""A journal that an operator has taken from a policy stays out of it until the exemption is lifted."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from django.db import connection

from journals.access import audit
from journals.access.actors import Actor
from journals.access.authors import require_control
from journals.catalog import approvals
from journals.catalog.locking import locked
from journals.catalog.planning import chunks
from journals.errors import Refused
from journals.models import MatchState, Policy, Region
from journals.policies.deadlines import Match
from journals.policies.finding import current
from journals.policies.matching import Pair, Planners, review
from journals.policies.reconciling import by_policy, mark, reconcile, rows_of
from journals.policies.standings import Standing, choose

NAMES_IN_THE_AUDIT = 20


class Lifted(NamedTuple):
    journals: int
    # How many of them the policy acts on at once.
    due_now: int


def exempt(pairs: Iterable[tuple[int | None, str]], *, by: str, reason: str = "") -> None:
    """Remember an operator's cancel, given as policies' ids and journals' names. Needs the region's lock."""
    for policy_id, names in by_policy((policy_id, name) for policy_id, name in pairs if policy_id):
        if count := mark(policy_id, names, MatchState.CANCELLED, reason=reason, by=by):
            policy = Policy.objects.select_related("region").get(pk=policy_id)
            facts = {**journals_in_audit(names, count), "reason": reason}
            audit.record(by, "policy.exempt", policy, region=policy.region, after=facts)


def exempt_waiting(
    region: Region, names: Sequence[str], action: str | None, *, by: str, reason: str = ""
) -> set[str]:
    """From every policy that has yet to do the action, or any, to them. Returns those that had one.

    A policy that has yet to follow the last writes must not arm them afterwards.
    """
    standing = reconcile(_planners(region, action), names)
    pairs = _unfinished({pair: match for pair, (match, _) in standing.items()})
    exempt(pairs, by=by, reason=reason)
    return {name for _, name in pairs}


def policies_waiting_on(region: Region, names: Sequence[str], action: str | None) -> dict[str, int]:
    """How many of the journals `exempt_waiting` would take from each policy."""
    planners, counts = _planners(region, action), Counter[str]()
    for chunk in chunks(names):
        pairs = _unfinished(review(planners, chunk).wanted)
        counts.update(planners.by_id[policy_id].policy.name for policy_id, _ in pairs)
    return dict(counts)


def _planners(region: Region, action: str | None) -> Planners:
    return Planners.enabled(region, *filter(None, [action]))


def _unfinished(matches: Mapping[Pair, Match]) -> list[Pair]:
    return [
        pair for pair, match in matches.items() if match.state not in (MatchState.DONE, MatchState.CANCELLED)
    ]


def lift_exemptions(policy: Policy, journals: Sequence[str] | None, *, actor: Actor) -> Lifted:
    """Of the named journals, or with None of all. The policy takes them as having just begun to match."""
    require_control(actor, policy)
    names, due_now = choose(policy, Standing.EXEMPT, journals, actor), 0
    with locked(policy.region) as region:
        _require_no_approval(region, current(policy), names, actor)
    for chunk in chunks(names):
        with locked(policy.region) as region:
            rows_of(policy.pk, chunk).filter(state=MatchState.CANCELLED)._raw_delete(connection.alias)
            standing = reconcile(Planners(region, [current(policy)]), chunk)
            audit.record(actor, "policy.lift", policy, region=region, before=journals_in_audit(chunk))
        due_now += sum(match.state == MatchState.ARMED and match.is_due() for match, _ in standing.values())
    return Lifted(len(names), due_now)


def _require_no_approval(region: Region, policy: Policy, names: Sequence[str], actor: Actor) -> None:
    """Whoever approved the policy may have counted on its exemptions."""
    if policy.enabled and (because := approvals.claim(region, actor, {policy.action: names})):
        raise Refused(
            f"lifting this needs a second person's approval, since {because}; "
            "to ask for that, disable the policy, lift the exemptions and enable it again"
        )


def journals_in_audit(names: Sequence[str], count: int | None = None) -> dict[str, object]:
    return {"count": count or len(names), "journals": list(names[:NAMES_IN_THE_AUDIT])}
