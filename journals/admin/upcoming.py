"""Transitions that are waiting, late or failed."""

from collections.abc import Callable

from django.http import HttpResponse

from journals.access.actors import Role
from journals.admin.navigation import UPCOMING
from journals.admin.pages import Page, Routes, found, view
from journals.admin.paging import paginate
from journals.catalog.browsing import capped_count
from journals.control import upcoming
from journals.control.cancelling import cancel_timers
from journals.control.pausing import is_paused
from journals.errors import Refused
from journals.models import Journal
from journals.policies import list_policies
from journals.templatetags.almanac import counted

_BUTTONS: dict[str, tuple[Callable[..., int], str]] = {
    "cancel": (cancel_timers, "Cancelled"),
    "run": (upcoming.run_now, "Brought forward"),
    "retry": (upcoming.retry, "Retrying"),
}


@view(UPCOMING, post=Role.OPERATOR)
def transitions(page: Page) -> HttpResponse:
    name, show = page.query("journal"), page.query("show")
    policy_id = page.number("policy")
    policy = found(list_policies(actor=page.actor), policy_id) if policy_id else None
    timers = upcoming.list_timers(actor=page.actor, region=page.region, journal=name, policy=policy)
    if page.posted is not None:
        ticked = [int(pk) for pk in page.posted.getlist("timer") if pk.isdecimal() and len(pk) <= 18]
        if not ticked or page.posted.get("do") not in _BUTTONS:
            raise Refused("no transition is selected; go back and tick some")
        act, outcome = _BUTTONS[page.posted.getlist("do")[-1]]
        message = f"{outcome} {counted(act(timers.filter(pk__in=ticked), actor=page.actor), 'transition')}."
        if "back" in page.posted:
            return page.done(message, "journal_by_name", name=name)
        return page.done(message, UPCOMING.route, journal=name, show=show, policy=policy_id)
    shown = {"overdue": upcoming.overdue(timers), "failed": timers.failed()}.get(show, timers)
    window = paginate(page, shown, "due_at", "id")
    return page.render(
        "upcoming",
        name=name,
        show=show,
        policy=policy,
        window=window,
        total=capped_count(shown),
        paused=is_paused(page.region),
    )


PAGES: Routes = {
    Journal: [
        ("upcoming/", transitions, "upcoming"),
    ],
}
