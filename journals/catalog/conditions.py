"""Journals by conditions, in SQL where a column can answer. A property test holds it to spec.conditions."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, F, Lookup, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from journals import clock
from journals.models import Journal, Label, Region
from journals.models.usage import Reading, Sweep
from journals.spec.conditions import LABEL, USAGE_FIELDS, Condition, Conditions, is_in_spec
from journals.spec.journal_pb2 import JournalSpec
from lifecycle.durations import MICROSECOND
from lifecycle.fields import any_of, list_parameter

HELD = Q(held_at__isnull=False)

_LOOKUPS = {"=": "exact", "<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}
# A greater age is an earlier time.
_FOR_A_TIME = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class _Among(Lookup):
    """Kept from the index, which PostgreSQL would search for the whole list again at each row of a join."""

    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} + 0 {any_of('::bigint[]')}", (*parameters, list_parameter(self.rhs))


def meeting(region: Region, journals: QuerySet[Journal], conditions: Conditions) -> QuerySet[Journal]:
    """Those of the region's `journals` that meet the conditions.

    A spec's fields have no columns, so a condition on one reads the specs now, in one query.
    """
    on_usage = [each for each in conditions.each if each.field in USAGE_FIELDS]
    if on_usage:
        journals = journals.filter(_usage_meets(region, on_usage))
    on_spec = []
    for each in conditions.each:
        if each.field == "age":
            journals = journals.filter(_elapsed("created_at", each, clock.now()))
        elif each.field == "state":
            journals = journals.filter(_compare("state", each.operator, each.value))
        elif each.field == "held":
            journals = journals.filter(HELD if each.accepts((True,)) else ~HELD)
        elif each.field.startswith(LABEL):
            journals = journals.filter(_label_meets(each))
        elif is_in_spec(each.field):
            on_spec.append(each)
    if on_spec:
        matches = Conditions(tuple(on_spec)).matches
        journals = journals.filter(
            _Among(F("id"), [pk for pk, _, spec in specs_of(journals) if matches(spec)])
        )
    return journals


def specs_of(journals: QuerySet[Journal]) -> Iterator[tuple[int, str, JournalSpec]]:
    for pk, name, encoded in journals.order_by().values_list("id", "name", "encoded_spec").iterator():
        yield pk, name, JournalSpec.FromString(encoded)


def known_readings(region: Region) -> QuerySet[Reading]:
    readings = Reading.objects.filter(region=region, unknown="")
    return readings if Sweep.objects.of(region) else readings.none()


def idle_until(sweep: Sweep) -> datetime:
    """Idleness is counted only as far as it has been seen, so a link that is down makes nothing idle."""
    return clock.now() if sweep.is_example else sweep.checked_at


def _usage_meets(region: Region, conditions: list[Condition]) -> Q:
    if not (sweep := Sweep.objects.of(region)):
        return Q(pk__in=[])
    readings = Reading.objects.filter(journal_id=OuterRef("id"), unknown="")
    for each in conditions:
        if each.field == "idle":
            readings = readings.filter(_elapsed("idle_since", each, idle_until(sweep)))
        else:
            readings = readings.filter(_compare(each.field, each.operator, each.value))
    return Q(Exists(readings))


def _elapsed(column: str, condition: Condition, until: datetime) -> Q:
    """The time from the column to `until`, which is zero if the column is later."""
    since = until - timedelta(microseconds=condition.value // MICROSECOND)
    earlier = Q(**{f"{column}__lt": until}) & _compare(column, _FOR_A_TIME[condition.operator], since)
    return earlier | Q(**{f"{column}__gte": until}) if condition.accepts((0,)) else earlier


def _label_meets(condition: Condition) -> Q:
    labels = Label.objects.filter(journal_id=OuterRef("id"), name=condition.field.removeprefix(LABEL))
    if condition.value is not None:
        labels = labels.filter(_compare("value", condition.operator.removeprefix("!"), condition.value))
    is_wanted = (condition.operator == "!=") == (condition.value is None)
    # One probe a journal. NOT EXISTS turns quadratic for a label that is newer than the statistics.
    return Q(IsNull(Subquery(labels.values("name")[:1]), not is_wanted))


def _compare(column: str, operator: str, value: object) -> Q:
    if operator == "!=":
        return ~Q(**{column: value})
    return Q(**{f"{column}__{_LOOKUPS[operator]}": value})
