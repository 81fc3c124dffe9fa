"""A policy's journals, by how each stands with it."""

from collections.abc import Sequence
from enum import StrEnum

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from journals import clock
from journals.access.actors import Actor
from journals.catalog.reads import select
from journals.errors import NotFound
from journals.models import MatchState, Policy, PolicyMatch
from journals.spec.edits import check_batch_size
from journals.spec.errors import SpecError, show


class Standing(StrEnum):
    DUE = "due"  # it would be acted on now, but for a pause or until the next run
    WAITING = "waiting"
    REFUSED = "refused"
    EXEMPT = "exempt"


def due_parts() -> list[Q]:
    return [Q(state=MatchState.PAUSED), Q(state=MatchState.ARMED, due_at__lte=clock.now())]


def having(standing: Standing) -> Q:
    if standing == Standing.DUE:
        return Q(*due_parts(), _connector=Q.OR)
    return Q(state=MatchState.CANCELLED if standing == Standing.EXEMPT else standing.value)


def list_matches(policy: Policy, standing: Standing, *, actor: Actor) -> QuerySet[PolicyMatch]:
    return _reached(policy, actor).filter(having(standing)).order_by("journal")


def count_standings(policy: Policy, *, actor: Actor) -> dict[str, int]:
    matches = _reached(policy, actor).filter(Q(*map(having, Standing), _connector=Q.OR))
    return matches.aggregate(**{each.value: Count("journal", filter=having(each)) for each in Standing})


def _reached(policy: Policy, actor: Actor) -> QuerySet[PolicyMatch]:
    """A row can outlive its journal until the policy is next planned."""
    same = select(policy.region, actor=actor).filter(
        name=OuterRef("journal"), create_revision=OuterRef("create_revision")
    )
    return policy.matches.filter(Exists(same))


def choose(policy: Policy, standing: Standing, journals: Sequence[str] | None, actor: Actor) -> list[str]:
    """The named journals, each of which must stand so, or with None all that do."""
    names = list_matches(policy, standing, actor=actor).values_list("journal", flat=True)
    if journals is None:
        return list(names)
    if not journals:
        raise SpecError("is empty; expected the name of a journal", field="journals")
    check_batch_size(len(journals))
    found = list(names.filter(journal__any_of=[name for name in journals if name.isprintable()]))
    if missing := set(journals).difference(found):
        raise NotFound(f"policy {policy} has no {standing} journal {show(min(missing), 512)}")
    return found
