"""The first page: what there is, what is coming, and what needs someone."""

from typing import Any

from django.db.models import Count
from django.http import HttpResponse

from journals.admin import charts
from journals.admin.navigation import DASHBOARD
from journals.admin.pages import Page, Routes, view
from journals.catalog.browsing import Search, Tally, capped_count, state_counts
from journals.catalog.linked.links import link_status
from journals.control import upcoming
from journals.control.approving import list_approvals
from journals.control.pausing import is_paused
from journals.models import Journal, JournalState, Region
from journals.models.approval import ApprovalState
from journals.models.route import Route
from journals.notifications.channels import Problems
from journals.notifications.routes import list_routes
from journals.operations import list_operations
from journals.policies.refusals import troubled_policies

DAYS = 30
RECENT_OPERATIONS = 5
RECENT_HOLDS = 5
_STATES = JournalState.values[::-1]


@view(DASHBOARD)
def dashboard(page: Page) -> HttpResponse:
    regions = [_summary(page, region) for region in page.regions]
    operations = list_operations(actor=page.actor).exclude(state="previewed")
    pending = list_approvals(actor=page.actor).filter(state=ApprovalState.PENDING)
    holds = [(each["region"], journal) for each in regions for journal in each["holds"]]
    return page.render(
        "dashboard",
        regions=regions,
        states={state: sum(region["counts"][state] for region in regions) for state in _STATES},
        chart=charts.by_day(upcoming.due_by_day(upcoming.list_timers(actor=page.actor), DAYS)),
        operations=operations.select_related("region")[:RECENT_OPERATIONS],
        troubled_policies=troubled_policies(actor=page.actor),
        troubled_routes=_troubled_routes(page),
        approvals=pending.order_by("region__name").values_list("region__name").annotate(Count("id")),
        held=sum(region["held"] for region in regions),
        holds=sorted(holds, key=lambda hold: hold[1].held_at, reverse=True)[:RECENT_HOLDS],
        troubled=[region for region in regions if region["is_troubled"]],
    )


def _troubled_routes(page: Page) -> list[tuple[Route, str]]:
    """A notification that cannot be sent cannot report itself."""
    if not (routes := list(list_routes(actor=page.actor))):
        return []
    problems = Problems()
    return [(route, problem) for route in routes if (problem := problems.of(route.channel))]


def _summary(page: Page, region: Region) -> dict[str, Any]:
    search = Search(region, page.actor)
    counts = state_counts(search)
    holds = search.journals.exclude(held_at=None).order_by("-held_at", "name")
    held = holds.count()
    waits = search.journals.filter(state=JournalState.DELETING).exclude(waiting_since=None)
    waiting = capped_count(waits) if counts[JournalState.DELETING] else Tally(0)
    timers = upcoming.list_timers(actor=page.actor, region=region)
    overdue, failed = capped_count(upcoming.overdue(timers)), capped_count(timers.failed())
    link, paused = link_status(region) if region.is_linked else None, is_paused(region)
    return {
        "region": region,
        "counts": {state: counts[state] for state in _STATES},
        "total": sum(counts.values()),
        "overdue": overdue,
        "failed": failed,
        "link": link,
        "paused": paused,
        "held": held,
        "holds": holds[:RECENT_HOLDS] if held else [],
        "waiting": waiting,
        "longest_wait": waiting.number and waits.order_by("waiting_since").first(),
        "is_troubled": overdue.number or failed.number or waiting.number or paused or (link and link.detail),
    }


PAGES: Routes = {
    Journal: [
        ("dashboard/", dashboard, "dashboard"),
    ],
}
