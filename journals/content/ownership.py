"""Whose the fragments in a folder are. Every region's claims count, and those of deleted journals."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Q

from journals.models.store import Claim, Store
from journals.stores.fragments import could_write

CONTESTED = "that another journal also claims"
UNCLEAR = "in a subfolder that no postfix of the journal explains"
EARLIER = "from before a user whom grants limit pointed the journal there"

# How far a file's time may be from when Almanac learned of the write that it followed.
CLOCK_SLACK = timedelta(minutes=10)


class Owner(NamedTuple):
    region_id: int
    journal: str


class Ownership(NamedTuple):
    """With no `doubt`, there is one owner, or none where no journal has ever pointed."""

    owners: frozenset[Owner]
    doubt: str = ""
    # With one owner and no doubt, the folder that it claims.
    claimed: str = ""


class _Claim(NamedTuple):
    owner: Owner
    template: str
    # It says nothing of files that were stored earlier.
    start: float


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
        self._claims: dict[str, set[_Claim]] = defaultdict(set)
        for place, region, journal, template, since in claims.values_list(
            "place", "region", "journal", "postfix_template", "since"
        ):
            if not (root and region in elsewhere):
                start = (since - CLOCK_SLACK).timestamp() if since else -math.inf
                self._claims[place].add(_Claim(Owner(region, journal), template, start))
        self._starts, self._since = lru_cache(1024)(self._find_starts), lru_cache(1024)(self._find_since)

    def of(self, place: str, modified: float) -> Ownership:
        """For a file in that place that was stored then."""
        starts = self._starts(place)
        return self._since(place, starts[bisect_right(starts, modified) - 1])

    def _find_starts(self, place: str) -> list[float]:
        around = (claim.start for each in _enclosing(place) for claim in self._claims.get(each, ()))
        return sorted({-math.inf, *around})

    def _find_since(self, place: str, moment: float) -> Ownership:
        then = self._as_of(place, moment)
        if then.owners and then.doubt != UNCLEAR:
            return then
        # Nobody is known to own it, and those who came later are told that it was left.
        later = self._as_of(place, math.inf).owners
        return Ownership(then.owners | later, then.doubt or (EARLIER if later else ""))

    def _as_of(self, place: str, moment: float) -> Ownership:
        around = {
            each: claims
            for each in _enclosing(place)
            if (claims := [claim for claim in self._claims.get(each, ()) if claim.start <= moment])
        }
        if not around:
            return Ownership(frozenset())

        def fits(claimed: str, claim: _Claim) -> bool | None:
            return could_write(claim.template, place[len(claimed) : -1], claim.owner.journal)

        nearest, *outer = around
        owners = {claim.owner for claim in around[nearest]}
        # The longest name wins, unless it is one that a shorter journal's postfix could have written.
        for each in outer:
            owners.update(claim.owner for claim in around[each] if fits(each, claim) is not False)
        if len(owners) > 1:
            return Ownership(frozenset(owners), CONTESTED)
        # Anything else in a subfolder may be a nested journal's that Almanac never saw.
        if place != nearest and not any(fits(nearest, claim) for claim in around[nearest]):
            return Ownership(frozenset(owners), UNCLEAR)
        return Ownership(frozenset(owners), claimed=nearest)


def _enclosing(place: str) -> Iterator[str]:
    """The place itself, and each one around it up to the bucket."""
    start, end = place.index("://") + 3, len(place)
    while (end := place.rfind("/", start, end)) >= 0:
        yield place[: end + 1]
