"""Conditions and sorts in SQL, held to their meaning in memory."""

import random
from datetime import timedelta

import pytest

from journals import clock
from journals.catalog.browsing import Search, mistaken_field
from journals.catalog.sorting import places
from journals.content.usage import facts_of, those_meeting, usage_of_journals
from journals.models import Journal
from journals.models.usage import Reading, Sweep
from journals.spec.conditions import FIELDS, Sort, parse_conditions, values_of
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import HOLD
from journals.spec.selectors import parse_selector
from tests.support.journals import TESTER, put, spec

VALUES = {
    "replication": ["1", "2", "unset"],
    "fragment.retention": ["1d", "2d", "unset"],
    "fragment.stores": ["file:///", "unset"],
    "labels.team": ["a", "B", '""', "unset"],
    "age": ["0s", "1d", "2d"],
    "idle": ["0s", "1d", "3d", "-1d"],
    "bytes": ["0", "1KiB"],
    "fragments": ["0", "2"],
}
UNORDERED = {"state": ["active", "frozen"], "held": ["true", "false"], "flags": ["O_RDONLY", "unset"]}


@pytest.fixture
def journals(region, mock_clock):
    pick = random.Random(13).choice
    for day in range(3):
        mock_clock.advance(timedelta(days=1))
        batch = []
        for number in range(12):
            teams = pick([[], [""], ["a"], ["B"], ["a", "B"]])
            each = spec(
                f"j/{number}-{day}", [*(("team", team) for team in teams), *pick([[], [(HOLD, "x")]])]
            )
            each.replication, each.flags = pick([1, 2, 3]), pick([0, JournalSpec.O_RDONLY])
            each.fragment.retention.seconds = pick([0, 1, 2]) * 86400
            each.fragment.stores.extend(pick([[], ["file:///"]]))
            batch.append(each)
        put(region, *batch)
    Sweep.objects.create(region=region, is_example=True, checked_at=clock.now())
    journals = list(Journal.objects.order_by("name"))
    for journal in journals[4:]:
        Reading.objects.create(
            journal=journal,
            region=region,
            journal_name=journal.name,
            read_at=clock.now(),
            unknown=pick(["", "", "", "it is write-only"]),
            bytes=pick([0, 1024, 2**40]),
            fragments=pick([0, 2, 10]),
            idle_since=clock.now() - timedelta(days=pick([0, 1, 2, 5])),
        )
    return journals


def test_sql_and_memory_agree(region, journals):
    single = [
        f"{field}{operator}{value}"
        for field, values in (VALUES | UNORDERED).items()
        for value in values
        for operator in ("=", "!=", "<", "<=", ">", ">=")
        if operator in ("=", "!=") or (field in VALUES and value != "unset")
    ]
    chance, sizes = random.Random(13), set()
    for text in [*single, *(", ".join(chance.sample(single, 3)) for _ in range(40))]:
        where = parse_conditions(text)
        found = list(Search(region, TESTER, where=where).journals)
        assert found == those_meeting(region, journals, where), text
        sizes.add(len(found))
    assert len(sizes) > 15


@pytest.mark.parametrize("descending", [False, True])
def test_pages_of_every_sort_cover_each_journal_once_either_way(region, journals, descending):
    usage, search = usage_of_journals(region, journals), Search(region, TESTER)
    by_id = {journal.pk: journal for journal in journals}
    for field in (*FIELDS, "labels.team"):
        sort = Sort(field, descending)
        whole = places(search, sort)
        found = [by_id[place.id] for place in whole]
        values = [values_of(field, each.spec, facts_of(each, usage[each.name])) for each in found]
        known = [min(each) for each in values if each]
        assert known == sorted(known, reverse=descending) and not any(values[len(known) :]), field
        assert sorted(place.id for place in whole) == sorted(by_id)
        for backwards, expected in ((False, whole), (True, whole[::-1])):
            paged = []
            while page := places(search, sort, paged[-1].key if paged else (), 11, backwards):
                paged += page
            assert paged == expected, field


def test_a_field_in_a_selector_is_noticed_unless_it_is_a_label_too(region):
    put(region, spec("local", state="ohio"))
    for text, field in [("replication=1", "replication"), ("state=ohio", ""), ("env=prod", "")]:
        assert mistaken_field(Search(region, TESTER, parse_selector(text))) == field
