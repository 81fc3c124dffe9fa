"""A journal that a policy is due to hold counts as held, however far behind the workers are."""

from collections.abc import Sequence

from journals.models import Action, MatchState, Region
from journals.policies.matching import Planners, review


def holds_to_come(region: Region, names: Sequence[str]) -> dict[str, str]:
    """The reason, by journal. It takes no lock and writes nothing."""
    planners = Planners.enabled(region, Action.HOLD)
    journals, _, wanted = review(planners, names)
    return {
        name: f"policy {planners.by_id[policy_id].policy} is about to hold it"
        for (policy_id, name), match in wanted.items()
        if match.state not in (MatchState.DONE, MatchState.CANCELLED, MatchState.WAITING)
        and match.is_due()
        and not journals[name].is_held
    }
