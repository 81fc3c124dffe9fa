"""Whose the fragments in a folder are. Every region's claims count, and those of deleted journals."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from django.db.models import Q

from journals.models.store import Claim, Store
from journals.stores.fragments import could_write

CONTESTED = "that another journal also claims"
UNCLEAR = "in a subfolder that no postfix of the journal explains"


class Owner(NamedTuple):
    region_id: int
    journal: str


class Ownership(NamedTuple):
    """With no `doubt`, there is one owner, or none where no journal has ever pointed."""

    owners: frozenset[Owner]
    doubt: str = ""


class Owners:
    """The claims around some places of one bucket, read once."""

    def __init__(self, places: Collection[str], root: str, *, below: bool) -> None:
        """With `below`, it also answers for the folders inside those places."""
        around = Q(place__any_of=list({each for place in places for each in _enclosing(place)}))
        claims = Claim.objects.filter(around)
        if below:
            claims = claims.union(Claim.objects.filter(place__starts_with_any=list(places)))
        if root:
            elsewhere = set(Store.objects.exclude(root__in=["", root]).values_list("region", flat=True))
        self._templates: dict[str, dict[Owner, set[str]]] = defaultdict(lambda: defaultdict(set))
        for place, region, journal, template in claims.values_list(
            "place", "region", "journal", "postfix_template"
        ):
            if not (root and region in elsewhere):
                self._templates[place][Owner(region, journal)].add(template)

    def of(self, place: str) -> Ownership:
        if not (claimed := [each for each in _enclosing(place) if each in self._templates]):
            return Ownership(frozenset())
        nearest, *outer = claimed
        owners = set(self._templates[nearest])
        # The longest name wins, unless it is one that a shorter journal's postfix could have written.
        for each in outer:
            owners.update(owner for owner, fits in self._fits(each, place) if fits is not False)
        if len(owners) > 1:
            return Ownership(frozenset(owners), CONTESTED)
        # Anything else in a subfolder may be a nested journal's that Almanac never saw.
        if place != nearest and not any(fits for _, fits in self._fits(nearest, place)):
            return Ownership(frozenset(owners), UNCLEAR)
        return Ownership(frozenset(owners))

    def _fits(self, claimed: str, place: str) -> Iterator[tuple[Owner, bool | None]]:
        for owner, templates in self._templates[claimed].items():
            for template in templates:
                yield owner, could_write(template, place[len(claimed) : -1])


def _enclosing(place: str) -> Iterator[str]:
    """The place itself, and each one around it up to the bucket."""
    start, end = place.index("://") + 3, len(place)
    while (end := place.rfind("/", start, end)) >= 0:
        yield place[: end + 1]
