"""Journals by selector, in SQL."""

import operator
from collections.abc import Iterable
from functools import reduce

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import RawSQL
from django.db.models.lookups import IsNull

from journals.access.actors import Actor
from journals.errors import NotFound
from journals.models import Journal, Label, Region
from journals.spec.errors import SpecError
from journals.spec.selectors import EVERYTHING, Clause, Selector
from journals.spec.validation import validate_name


def select(region: Region, selector: Selector = EVERYTHING, *, actor: Actor) -> QuerySet[Journal]:
    """The matching journals that the actor reaches, pending ones included, in name order."""
    journals = Journal.objects.filter(_in(region), _matching(region, selector)).order_by("name")
    if actor.reaches_all_of(region):
        return journals
    return journals.filter(_any(_matching(region, scope) for scope in actor.selectors_in(region)))


def find_journal(region: Region, name: str, *, actor: Actor) -> Journal:
    try:
        validate_name(name)
        return select(region, actor=actor).get(name=name)
    except (SpecError, Journal.DoesNotExist):
        raise NotFound(f"region {region} has no journal {name!r}") from None


def starting_with(field: str, *prefixes: str) -> Q:
    return Q(**{f"{field}__starts_with_any": prefixes})


def _in(region: Region) -> Q:
    """Hides which region it is. PostgreSQL takes a new one to be empty, and then plans quadratic joins."""
    return Q(region_id=RawSQL("SELECT %s", [region.pk]))


def _matching(region: Region, selector: Selector) -> Q:
    return Q(*(_meeting(region, clause) for clause in selector.clauses))


def _meeting(region: Region, clause: Clause) -> Q:
    if clause.name == "name":
        return ~_accepted("name", clause) if clause.exclude else _accepted("name", clause)
    labels = Label.objects.filter(_accepted("value", clause), name=clause.name)
    if clause.exclude:
        # One probe a journal. NOT EXISTS turns quadratic for a label that is newer than the statistics.
        return Q(IsNull(Subquery(labels.filter(journal_id=OuterRef("id")).values("name")[:1]), True))
    labels = labels.filter(_in(region))
    if connection.vendor == "sqlite" and not clause.any_value:  # it would test EXISTS on every journal
        return Q(name__in=labels.values("journal_name"))
    if len(clause.values) == 1 and not clause.prefixes:  # so a page needs no sort
        return Q(Exists(labels.filter(journal_name=OuterRef("name"))))
    return Q(Exists(labels.filter(journal_id=OuterRef("id"))))


def _accepted(field: str, clause: Clause) -> Q:
    if clause.any_value:
        return starting_with(field, "")
    return Q(**{f"{field}__in": sorted(clause.values)}) | starting_with(field, *clause.prefixes)


def _any(conditions: Iterable[Q]) -> Q:
    return reduce(operator.or_, conditions, Q(pk__in=[]))
