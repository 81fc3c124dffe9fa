"""Usage: its own page, and the panels that a journal's page and the dashboard load afterwards."""

from collections import Counter
from datetime import date, timedelta
from typing import Any

from django.http import HttpResponse

from journals import clock
from journals.admin import charts
from journals.admin.navigation import DASHBOARD, JOURNALS, USAGE
from journals.admin.pages import Page, Routes, found, view
from journals.admin.search import filters_of, parameters_of, query_of, read_search
from journals.catalog.browsing import Search, capped_count, label_names
from journals.catalog.reads import select
from journals.catalog.sorting import sorted_rows
from journals.content.documents import with_usage
from journals.content.fragments import bytes_by_day
from journals.content.shards import consumer_problem, shards_of
from journals.content.totals import BY_PREFIX, Total, daily_totals, total_of, totals_by
from journals.content.usage import Unknown, Usage, sweep_note, usage_of_journals
from journals.models import Journal
from journals.models.usage import Sweep
from journals.spec.conditions import LABEL, Condition, Conditions, Sort, parse_conditions

GROUPS_SHOWN = 100
LEADERS_SHOWN = 5
DAYS_OF_GROWTH = 90
BARS = 30
_LARGEST = Sort("bytes", descending=True)
_LEADERS: dict[str, dict[str, Any]] = {
    "Largest": {"sort": _LARGEST},
    "Longest idle": {"sort": Sort("idle", descending=True)},
    "No retention": {"sort": _LARGEST, "where": parse_conditions("fragment.retention=unset")},
}


@view(USAGE)
def totals(page: Page) -> HttpResponse:
    search, by = read_search(page), page.query("by") or BY_PREFIX
    groups = totals_by(search, by, GROUPS_SHOWN + 1)
    days = {
        each.day: {"stored": each.bytes or 0}
        for each in daily_totals(page.region, DAYS_OF_GROWTH, actor=page.actor)
    }
    return page.render(
        "usage",
        search=search,
        by=by,
        filters=filters_of(search),
        kept=[(name, value) for name, value in parameters_of(search).items() if value],
        labels=label_names(search),
        note=sweep_note(page.region, Sweep.objects.of(page.region)),
        total=total_of(page.region, search.journals),
        groups=[(group, _address_of(page, search, by, group)) for group in groups[:GROUPS_SHOWN]],
        more=len(groups) > GROUPS_SHOWN,
        chart=days and charts.by_day([(day, days.get(day, {})) for day in _days_from(min(days), 1)]),
    )


def _address_of(page: Page, search: Search, by: str, group: Total) -> str:
    """Of the totals inside a folder, or of the list of the group's journals."""
    if by == BY_PREFIX and group.key and group.key.endswith("/"):
        return query_of(search, prefix=group.key)
    if by == BY_PREFIX:
        return page.url("journal_by_name", name=group.key)
    # A condition, since a selector can name neither an empty value nor two values at once.
    where = Conditions((*search.where.each, Condition(LABEL + by, "=", group.key)))
    return page.url(JOURNALS.route, region=None) + query_of(search, where=where, sort=_LARGEST)


@view(JOURNALS)
def journal_panel(page: Page, pk: int) -> HttpResponse:
    journal = found(select(page.region, actor=page.actor), pk)
    usage = usage_of_journals(page.region, [journal])[journal.name]
    shards = shards_of(page.region, [journal.name]).get(journal.name, ())
    return page.render_part(
        "parts/usage",
        usage=usage,
        **(_fragments(page, journal, usage) if isinstance(usage, Usage) else {}),
        shards=[(shard, shard.lag(usage)) for shard in shards],
        consumer_problem=consumer_problem(page.region),
    )


def _fragments(page: Page, journal: Journal, usage: Usage) -> dict[str, Any]:
    """A bar for each day or, for a journal that goes further back, for each few."""
    if isinstance(days := bytes_by_day(page.region, journal.name, usage), Unknown):
        return {"unlisted": days.reason}
    today = clock.now().date()
    first = min(today - timedelta(BARS - 1), *filter(None, days), today)
    step = (today - first).days // BARS + 1
    bars: list[tuple[date, Counter[str]]] = [(day, Counter()) for day in _days_from(first, step)]
    for day, size in days.items():
        bars[(min(day or today, today) - first).days // step][1]["stored" if day else "unstored"] += size
    return {"chart": charts.by_day(bars), "step": step}


def _days_from(first: date, step: int) -> list[date]:
    return [first + timedelta(days) for days in range(0, max((clock.now().date() - first).days, 0) + 1, step)]


@view(DASHBOARD)
def leaders(page: Page) -> HttpResponse:
    """For one region at a time, since the cost of all of them would grow with their number."""
    sweeps = {sweep.pk: sweep for sweep in Sweep.objects.filter(region__in=page.regions)}
    regions = [region for region in page.regions if region.pk in sweeps]
    if not regions:
        return HttpResponse()
    region = page.kept_region if page.kept_region in regions else regions[0]
    lists = []
    for title, narrowing in _LEADERS.items():
        search = Search(region, page.actor, **narrowing)
        rows = sorted_rows(search, lambda rows: rows.only("name", "state"), (), LEADERS_SHOWN)
        shown = list(with_usage(region, (row for _, row in rows)))
        lists.append(
            {
                "title": title,
                "address": page.url(JOURNALS.route, region=None) + query_of(search),
                "total": search.where and capped_count(search.journals),
                "journals": [each for each in shown if search.where or isinstance(each[1], Usage)],
                "by_idle": search.sort.field == "idle",
            }
        )
    note = sweep_note(region, sweeps[region.pk])
    return page.render_part("parts/usage_leaders", region=region, regions=regions, lists=lists, note=note)


PAGES: Routes = {
    Journal: [
        ("usage/", totals, "usage"),
        ("usage/leaders/", leaders, "usage_leaders"),
        ("<int:pk>/usage/", journal_panel, "journal_usage"),
    ],
}
