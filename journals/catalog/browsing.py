"""Reads for people who are finding their way around a region: counts, labels and name prefixes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet
from django.db.models.functions import Lower

from journals.catalog.access import Actor
from journals.catalog.reads import LAST_CHARACTER, select, starting_with
from journals.models import Journal, Label, Region, State
from journals.spec.selectors import EVERYTHING, Selector

COUNT_CAP = 1_000
_SKIP_BATCH = 100


@dataclass(frozen=True)
class Search:
    """The journals that an actor reaches in a region, narrowed by each field that is set."""

    region: Region
    actor: Actor
    selector: Selector = EVERYTHING
    name_part: str = ""
    state: str = ""
    prefix: str = ""

    @cached_property
    def journals(self) -> QuerySet[Journal]:
        journals = select(self.region, self.selector, actor=self.actor)
        if self.name_part:
            # Both databases lower only ASCII letters in a name, and so does bytes.lower.
            part = self.name_part.encode().lower().decode()
            journals = journals.alias(lowered=Lower("name")).filter(lowered__contains=part)
        if self.state:
            journals = journals.filter(state=self.state)
        if self.prefix:
            journals = journals.filter(starting_with("name", self.prefix))
        return journals

    @property
    def is_narrowed(self) -> bool:
        return bool(self.selector.clauses or self.name_part or self.state or self.prefix)

    @property
    def labels(self) -> QuerySet[Label]:
        labels = Label.objects.filter(region=self.region)
        if self.is_narrowed or not self.actor.reaches_all_of(self.region):
            return labels.filter(journal_id__in=self.journals.values("id"))
        return labels


class Tally(NamedTuple):
    """With `capped`, there are more than `number`."""

    number: int
    capped: bool = False

    def __str__(self) -> str:
        return f"{self.number:,}{'+' * self.capped}"


def capped_count(rows: QuerySet[Any], cap: int = COUNT_CAP) -> Tally:
    number = rows.order_by().values("pk")[: cap + 1].count()
    return Tally(min(number, cap), number > cap)


def state_counts(search: Search) -> dict[str, int]:
    """Exact, with every state present."""
    counts = search.journals.order_by().values_list("state").annotate(journals=Count("*"))
    return dict.fromkeys(State.values, 0) | dict(counts)


def label_names(search: Search, limit: int = 100) -> list[str]:
    """The first names, in order, of the labels that the journals have."""
    names = search.labels.order_by("name").values_list("name", flat=True)
    if search.is_narrowed or not search.actor.reaches_all_of(search.region):
        return list(names.distinct()[:limit])
    return _skip_scan(names, "", limit, lambda name: (name, name))


def label_values(search: Search, name: str, limit: int = 100) -> list[tuple[str, int]]:
    """The commonest values of a label, each with its exact number of journals."""
    counts = search.labels.filter(name=name).values_list("value").annotate(journals=Count("*"))
    return list(counts.order_by("-journals", "value")[:limit])


def children(search: Search, after: str = "", limit: int = 100) -> list[str]:
    """What lies directly under the search's prefix, in order: journals, and prefixes that end in `/`."""

    def child_of(name: str) -> tuple[str, str]:
        if end := name.find("/", len(search.prefix)) + 1:
            return name[:end], name[:end] + LAST_CHARACTER
        return name, name

    start = after + LAST_CHARACTER if after.endswith("/") else after
    return _skip_scan(search.journals.values_list("name", flat=True), start, limit, child_of)


def _skip_scan(
    names: QuerySet[Any, str], after: str, limit: int, group_of: Callable[[str], tuple[str, str]]
) -> list[str]:
    """The groups that ordered names fall in. `group_of` also says where a group ends, to jump past it."""
    groups: dict[str, str] = {}
    while len(groups) < limit:
        batch = list(names.filter(name__gt=after)[:_SKIP_BATCH])
        groups.update(map(group_of, batch))
        if len(batch) < _SKIP_BATCH:
            break
        _, after = group_of(batch[-1])
    return list(groups)[:limit]
