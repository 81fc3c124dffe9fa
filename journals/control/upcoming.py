"""Listing timers, and hurrying them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta

from django.db.models import Count, Q
from django.db.models.fields.json import KT
from django.db.models.functions import TruncDate

from journals import clock
from journals.access.actors import Actor, Role
from journals.access.reach import visible_regions
from journals.actions.timers import FIRE, LINKED
from journals.catalog.reads import select
from journals.clock import scheduler
from journals.models import Policy, Region, Timer
from lifecycle.models import TransitionQuerySet

# Workers are normally within a second of a timer's time.
OVERDUE_AFTER = timedelta(minutes=1)


def list_timers(
    *,
    actor: Actor,
    region: Region | None = None,
    journal: str | None = None,
    action: str | None = None,
    policy: Policy | None = None,
) -> TransitionQuerySet:
    """Timers, soonest first, of the journals that the actor reaches. Failed ones are included."""
    timers = Timer.objects.filter(scheduler=scheduler.name, handler__in=[FIRE, FIRE + LINKED])
    if not f"{journal}{action}".isprintable():
        return timers.none()
    if region or actor.is_limited:
        reached = [_reached(each, actor) for each in ([region] if region else visible_regions(actor))]
        timers = timers.filter(Q(Q(pk__in=[]), *reached, _connector=Q.OR))
    if journal:
        timers = timers.filter(group=journal)
    if action:
        timers = timers.filter(arguments__action=action)
    if policy:
        timers = timers.filter(arguments__policy=policy.pk)
    return timers.order_by("due_at", "id")


def _reached(region: Region, actor: Actor) -> Q:
    if actor.reaches_all_of(region):
        return Q(region=region.name)
    return Q(region=region.name, group__in=select(region, actor=actor).values("name"))


def overdue(timers: TransitionQuerySet) -> TransitionQuerySet:
    return timers.outstanding().filter(due_at__lt=clock.now() - OVERDUE_AFTER)


def due_by_day(timers: TransitionQuerySet, days: int) -> list[tuple[date, dict[str, int]]]:
    """Each of `days` days from today, in UTC, with its count by action. What is overdue falls on today."""
    today = clock.now().date()
    counts: dict[date, dict[str, int]] = {today + timedelta(offset): {} for offset in range(days)}
    soon = timers.outstanding().filter(due_at__lt=datetime.combine(today + timedelta(days), time(), UTC))
    rows = soon.order_by().values_list(TruncDate("due_at", tzinfo=UTC), KT("arguments__action"))
    for day, action, count in rows.annotate(count=Count("*")):
        by_action = counts[max(day, today)]
        by_action[action] = by_action.get(action, 0) + count
    return list(counts.items())


def reachable(timers: Iterable[Timer], actor: Actor) -> Iterator[tuple[Region, list[Timer]]]:
    """Those that the actor may change, by region."""
    actor.require(Role.OPERATOR)
    by_region = defaultdict(list)
    for timer in timers:
        by_region[timer.region].append(timer)
    for region in visible_regions(actor).filter(name__in=list(by_region)):
        own = by_region[region.name]
        journals = select(region, actor=actor).filter(name__any_of=[timer.journal for timer in own])
        names = set(journals.values_list("name", flat=True))
        yield region, [timer for timer in own if timer.journal in names]


def run_now(timers: Iterable[Timer], *, actor: Actor) -> int:
    return scheduler.run_now(timer.key for _, own in reachable(timers, actor) for timer in own)


def retry(timers: Iterable[Timer], *, actor: Actor) -> int:
    return scheduler.retry(timer.key for _, own in reachable(timers, actor) for timer in own)
