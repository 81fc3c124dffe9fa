"""Usage added up: over a search, by a label or a name prefix, and once a day for each region."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Case, Count, F, FilteredRelation, Max, Q, QuerySet, Sum, TextField, Value, When
from django.db.models.functions import Left, StrIndex, Substr

from journals import clock
from journals.access.actors import Actor
from journals.catalog.browsing import Search
from journals.models import Journal, Region
from journals.models.usage import DailyTotal, Sweep
from journals.spec.errors import SpecError
from journals.spec.names import LABEL_NAME

# No journal can have a label of this name, since selectors use it for the same thing.
BY_PREFIX = "prefix"
MAX_DAYS = 3650


class Total(NamedTuple):
    # A label's value, or a prefix or journal. None for the journals that lack the label, and for a whole.
    key: str | None
    journals: int
    # How many of them the rest leaves out. If that is all of them, the rest is None.
    unknown: int
    bytes: int | None
    fragments: int | None
    written_at: datetime | None


def total_of(region: Region, journals: QuerySet[Journal]) -> Total:
    return _total(None, journals.order_by().aggregate(**_sums(region)))


def totals_by(search: Search, by: str, limit: int | None = 100) -> list[Total]:
    """The largest first, by a label's value or by what lies directly under the search's prefix.

    A journal with several values of the label counts under each.
    """
    journals = search.journals.order_by()
    if by == BY_PREFIX:
        journals = journals.alias(slash=StrIndex(Substr("name", len(search.prefix) + 1), Value("/")))
        folder = When(slash__gt=0, then=Left("name", F("slash") + len(search.prefix)))
        key: Any = Case(folder, default="name", output_field=TextField())
    else:
        try:
            LABEL_NAME.check(by)
        except SpecError as error:
            raise error.locate(field="by") from None
        journals = journals.alias(chosen=FilteredRelation("label", condition=Q(label__name=by)))
        key = F("chosen__value")
    groups = journals.values(key=key).annotate(**_sums(search.region))
    ordered = groups.order_by(F("bytes").desc(nulls_last=True), F("key").asc(nulls_last=True))
    return [_total(row["key"], row) for row in ordered[:limit]]


def _sums(region: Region) -> dict[str, Any]:
    known = Q(reading__unknown="") if Sweep.objects.of(region) else Q(id__lt=0)
    return {
        "journals": Count("id"),
        "known": Count("id", filter=known),
        "bytes": Sum("reading__bytes", filter=known),
        "fragments": Sum("reading__fragments", filter=known),
        "written_at": Max("reading__idle_since", filter=known & Q(reading__write_head__gt=0)),
    }


def _total(key: str | None, row: Any) -> Total:
    unknown = row["journals"] - row["known"]
    size, fragments = (row["bytes"], row["fragments"]) if row["journals"] else (0, 0)
    return Total(key, row["journals"], unknown, size, fragments, row["written_at"])


def record_daily_total(region: Region) -> None:
    total = total_of(region, Journal.objects.filter(region=region))
    values = {name: getattr(total, name) for name in ("journals", "unknown", "bytes", "fragments")}
    today: dict[str, Any] = {"region": region, "day": clock.now().date()}
    if not DailyTotal.objects.filter(**today, **values).exists():
        DailyTotal.objects.update_or_create(**today, defaults=values)


def daily_totals(region: Region, days: int, *, actor: Actor) -> list[DailyTotal]:
    """Oldest first. Only days on which a sweep finished, and only for a reader of the whole region."""
    since = clock.now().date() - timedelta(days=days)
    totals = DailyTotal.objects.filter(region=region, day__gt=since).order_by("day")
    return list(totals) if actor.reaches_all_of(region) and Sweep.objects.of(region) else []
