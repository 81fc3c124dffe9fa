"""Timers that are waiting, late or failed."""

from collections import Counter
from collections.abc import Mapping
from typing import cast

from django.http import HttpResponse

from journals import clock
from journals.access.actors import Role
from journals.admin.navigation import UPCOMING
from journals.admin.pages import Page, Routes, found, view
from journals.admin.paging import paginate
from journals.catalog.browsing import capped_count
from journals.control import upcoming
from journals.control.cancelling import cancel_timers
from journals.control.pausing import describe_pause
from journals.errors import Refused
from journals.models import PURGE, UNDELETE, Journal, Timer
from journals.policies import list_policies
from journals.templatetags.almanac import counted, exactly
from lifecycle.models import State, TransitionQuerySet


@view(UPCOMING, post=Role.OPERATOR)
def timer_list(page: Page) -> HttpResponse:
    search = {name: page.query(name) for name in ("journal", "prefix", "author")}
    show, policy_id = page.query("show"), page.number("policy")
    policy = found(list_policies(actor=page.actor), policy_id) if policy_id else None
    timers = upcoming.list_timers(actor=page.actor, region=page.region, policy=policy, **search)
    if page.posted is not None:
        if not isinstance(outcome := _press(page, timers), str):
            return outcome
        if "back" in page.posted:
            return page.done(outcome, "journal_by_name", name=search["journal"])
        return page.done(outcome, UPCOMING.route, show=show, policy=policy_id, **search)
    shown = {"overdue": upcoming.overdue(timers), "failed": timers.failed()}.get(show, timers)
    return page.render(
        "upcoming",
        search=search,
        show=show,
        policy=policy,
        window=paginate(page, shown, "due_at", "id"),
        total=capped_count(shown),
        pause=describe_pause(page.region),
    )


def _press(page: Page, timers: TransitionQuerySet) -> str | HttpResponse:
    """What came of the button, or the question to answer first."""
    posted = page.request.POST
    ids = [int(pk) for pk in posted.getlist("timer") if pk.isdecimal() and len(pk) <= 18]
    if not ids or posted.get("do") not in ("cancel", "run", "retry"):
        raise Refused("no timer is selected; go back and tick some")
    if not (ticked := cast(list[Timer], list(timers.filter(pk__in=ids)))):
        raise Refused("that has already run, or has been cancelled or replaced")
    listed = [f"{upcoming.describe_action(t)} {t.journal}, due {exactly(t.due_at)}" for t in ticked]
    what = counted(len(ticked), "timer")
    if posted["do"] == "cancel":
        authors = (
            timer.actor for timer in ticked if timer.policy_id and timer.action not in (UNDELETE, PURGE)
        )
        details = exemption_warnings(Counter(author.removeprefix("policy:") for author in authors))
        if details and (
            question := page.ask(f"Cancel {what}?", "Cancel and exempt", *details, listed=listed)
        ):
            return question
        return f"Cancelled {counted(cancel_timers(ticked, actor=page.actor), 'timer')}."
    is_early = any(timer.due_at > clock.now() for timer in ticked)
    if is_early and (question := page.ask(f"Run {what} now, instead of when due?", "Run now", listed=listed)):
        return question
    if not (count := upcoming.run_now(ticked, actor=page.actor)):
        raise Refused("that is running already")
    verb = "Retrying" if all(timer.state == State.FAILED for timer in ticked) else "Brought forward"
    pause = describe_pause(page.region)
    return f"{verb} {counted(count, 'timer')}" + (f", but {pause}, so nothing runs yet." if pause else ".")


def exemption_warnings(counts: Mapping[str, int]) -> list[str]:
    """`counts` are of journals, by the name of a policy."""
    return [
        f"This exempts {counted(count, 'journal')} from policy {name}, until that is lifted on its page."
        for name, count in sorted(counts.items())
    ]


PAGES: Routes = {
    Journal: [
        ("upcoming/", timer_list, "upcoming"),
    ],
}
