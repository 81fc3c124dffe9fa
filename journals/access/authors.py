"""What acts later for a person keeps their limits, and is seen only by those who reach as far."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar

from django.db.models import Q, QuerySet

from journals.access.actors import Actor, Role, Scope
from journals.access.reach import visible_regions
from journals.access.rights import present_rights
from journals.errors import Forbidden
from journals.models import UNDELETE, Action, Journal, Region
from journals.models.authored import Authored
from journals.spec.selectors import parse_selector

Work = TypeVar("Work", bound=Authored)

# These neither destroy nor restrict, so they go on whatever has become of their author.
HARMLESS = frozenset({Action.HOLD, Action.ACTIVATE, Action.UNFREEZE, Action.RESUME, UNDELETE})


def scopes_of(actor: Actor, region: Region) -> str:
    """The actor's limits in the region, as Authored stores them."""
    if actor.reaches_all_of(region):
        return ""
    if not (selectors := actor.selectors_in(region)):
        raise Forbidden(f"{actor.name} reaches nothing in region {region}")
    return "\n".join(sorted({selector.text for selector in selectors}))


@lru_cache(maxsize=1024)
def stand_in(name: str, scopes: str) -> Actor:
    """An actor with stored limits, for use in the region that they were stored for."""
    return Actor(name, tuple(Scope(None, parse_selector(text)) for text in scopes.split("\n")), Role.OPERATOR)


def covers(actor: Actor, region: Region, scopes: str) -> bool:
    own = {selector.text for selector in actor.selectors_in(region)}
    return "" in own or own.issuperset(scopes.split("\n"))


def visible(works: QuerySet[Work], actor: Actor, region: Region | None = None) -> QuerySet[Work]:
    works = works.select_related("region")
    if region:
        works = works.filter(region=region)
    if not actor.is_limited:
        return works
    regions = {each.pk: each for each in visible_regions(actor)}
    kinds = works.filter(region__in=list(regions)).order_by().values_list("region", "scopes").distinct()
    covered = [Q(region=pk, scopes=scopes) for pk, scopes in kinds if covers(actor, regions[pk], scopes)]
    return works.filter(Q(Q(pk__in=[]), *covered, _connector=Q.OR))


def require_control(actor: Actor, work: Authored) -> None:
    actor.require(Role.OPERATOR)
    if not covers(actor, work.region, work.scopes):
        raise Forbidden(f"this reaches journals that {actor.name} does not")


def reasons_to_pause(author: str, region: Region, action: str, names: Iterable[str]) -> dict[str, str]:
    """Why deferred work may not now do this, for each of the journals that it may not do it to."""
    if action in HARMLESS:
        return {}
    actor = present_rights(author, Role.OPERATOR)
    if isinstance(actor, str):
        return dict.fromkeys(names, f"its author {author} {actor}")
    if actor.reaches_all_of(region):
        return {}
    return {
        journal.name: f"the grants of its author {author} no longer reach all of its journals"
        for journal in Journal.objects.named(region.pk, names)
        if not actor.reaches(region, journal.name, journal.labels)
    }
