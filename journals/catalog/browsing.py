"""Reads for people who are finding their way around a region: counts, labels and name prefixes."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from django.db import DatabaseError, connections, transaction
from django.db.models import Count, Field, Func, QuerySet, Value
from django.db.models.functions import Lower
from django.db.models.lookups import GreaterThan, LessThan

from journals.access.actors import Actor
from journals.catalog.conditions import meeting
from journals.catalog.reads import select, starting_with
from journals.models import Journal, JournalState, Label, Region
from journals.models.fields import LAST_CHARACTER
from journals.spec.conditions import BY_NAME, FIELDS, NO_CONDITIONS, Conditions, Sort
from journals.spec.selectors import EVERYTHING, Selector

logger = logging.getLogger(__name__)

COUNT_CAP = 1_000
_SKIP_BATCH = 100
_LABEL_SAMPLE = 200


@dataclass(frozen=True)
class Search:
    """The journals that an actor reaches in a region, narrowed by each field that is set."""

    region: Region
    actor: Actor
    selector: Selector = EVERYTHING
    name_part: str = ""
    state: str = ""
    prefix: str = ""
    where: Conditions = NO_CONDITIONS
    # For `catalog.sorting`. `journals` is in name order whatever this is.
    sort: Sort = BY_NAME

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
        return meeting(self.region, journals, self.where)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.selector.clauses or self.name_part or self.state or self.prefix or self.where)

    @property
    def is_whole_region(self) -> bool:
        return not self.is_narrowed and self.actor.reaches_all_of(self.region)

    def labels(self, name: str) -> QuerySet[Label]:
        labels = Label.objects.filter(region=self.region, name=name)
        return labels if self.is_whole_region else labels.filter(journal_id__in=self.journals.values("id"))

    def has_label(self, name: str) -> bool:
        return self.labels(name).exists()


def mistaken_field(search: Search) -> str:
    """A field that the selector names as if it were a label, when no journal has such a label; or blank."""
    everything = Search(search.region, search.actor)
    names = (clause.name for clause in search.selector.clauses if clause.name in FIELDS)
    return next((name for name in names if not everything.has_label(name)), "")


def field_hint(search: Search, way: str = "`where`") -> str:
    """What to say of a `mistaken_field`. `way` is how the interface takes conditions."""
    if field := mistaken_field(search):
        return f"A selector matches labels, and no journal has a label {field}. For the field, use {way}."
    return ""


class Tally(NamedTuple):
    """With `capped`, there are more than `number`."""

    number: int
    capped: bool = False

    def __str__(self) -> str:
        return f"{self.number:,}{'+' * self.capped}"


def capped_count(rows: QuerySet[Any], cap: int = COUNT_CAP) -> Tally:
    number = rows.order_by().values("pk")[: cap + 1].count()
    return Tally(min(number, cap), number > cap)


def beyond(rows: QuerySet[Any], order: Sequence[str], key: Sequence[str]) -> QuerySet[Any]:
    """The rows that follow a key, in an order whose fields all run the same way. Its index finds the place.

    A key that does not fit the fields raises ValueError or ValidationError.
    """
    names, values = [name.removeprefix("-") for name in order], []
    for name, text in zip(names, key, strict=True):
        field = rows.model._meta.get_field(name)
        field.run_validators(value := field.to_python(text))
        values.append(Value(value, field))
    follows = LessThan if order[0].startswith("-") else GreaterThan
    return rows.filter(follows(_row(*names), _row(*values))).order_by(*order)


def _row(*columns: object) -> Func:
    return Func(*columns, template="(%(expressions)s)", output_field=Field())


def state_counts(search: Search) -> dict[str, int]:
    """Exact, with every state present."""
    counts = search.journals.order_by().values_list("state").annotate(journals=Count("*"))
    return dict.fromkeys(JournalState.values, 0) | dict(counts)


def label_names(search: Search, limit: int = 100) -> list[str]:
    """The first names, in order, of the labels that the journals have."""
    names = Label.objects.filter(region=search.region).order_by("name").values_list("name", flat=True)
    in_region = _skip_scan(names, "", lambda name: (name, name))
    if search.is_whole_region:
        return list(islice(in_region, limit))
    # A sample shows nearly every name, which leaves few to look for among all of the journals.
    sample = list(search.journals.only("encoded_spec")[:_LABEL_SAMPLE])
    seen = {name for journal in sample for name, _ in journal.labels}
    if len(sample) < _LABEL_SAMPLE:
        return sorted(seen)[:limit]
    return list(islice((name for name in in_region if name in seen or search.has_label(name)), limit))


def label_values(search: Search, name: str, limit: int = 100) -> list[tuple[str, int]]:
    """The commonest values of a label, each with its exact number of journals."""
    counts = search.labels(name).values_list("value").annotate(journals=Count("*"))
    return list(counts.order_by("-journals", "value")[:limit])


def children(search: Search, after: str = "", limit: int = 100) -> list[str]:
    """What lies directly under the search's prefix, in order: journals, and prefixes that end in `/`."""

    def child_of(name: str) -> tuple[str, str]:
        if end := name.find("/", len(search.prefix)) + 1:
            return name[:end], name[:end] + LAST_CHARACTER
        return name, name

    start = after + LAST_CHARACTER if after.endswith("/") else after
    # Each query for part of a name finds every match before it orders them, so fewer and larger is faster.
    size = 20 * _SKIP_BATCH if search.name_part else _SKIP_BATCH
    names = search.journals.values_list("name", flat=True)
    return list(islice(_skip_scan(names, start, child_of, size), limit))


def _skip_scan(
    names: QuerySet[Any, str], after: str, group_of: Callable[[str], tuple[str, str]], size: int = _SKIP_BATCH
) -> Iterator[str]:
    """The groups that ordered names fall in. `group_of` also says where a group ends, to jump past it."""
    while True:
        batch = list(names.filter(name__gt=after)[:size])
        yield from dict(map(group_of, batch))
        if len(batch) < size:
            return
        _, after = group_of(batch[-1])


def index_name_parts(using: str, **_: Any) -> None:
    """Run after migrating. It is no migration, because a database may forbid the extension."""
    if connections[using].vendor != "postgresql":
        return
    try:
        with transaction.atomic(using), connections[using].cursor() as cursor:
            cursor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            cursor.execute(
                f"CREATE INDEX IF NOT EXISTS journal_by_name_part ON {Journal._meta.db_table} "
                "USING gin (lower(name) gin_trgm_ops)"
            )
    except DatabaseError as error:
        logger.warning("name_search.unindexed", extra={"error": str(error)})
