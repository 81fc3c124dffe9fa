"""Listing timers, and hurrying them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta

from django.db.models import Count, Q
from django.db.models.fields.json import KT
from django.db.models.functions import TruncDate

from journals import clock
from journals.access import audit
from journals.access.actors import Actor, Role
from journals.access.reach import visible_regions
from journals.actions.timers import HANDLERS
from journals.catalog import approvals
from journals.catalog.deleted import list_deleted
from journals.catalog.locking import locked
from journals.catalog.reads import select, starting_with
from journals.clock import scheduler
from journals.errors import Refused
from journals.models import REMOVE, Action, Policy, Region, Timer
from journals.policies.exemptions import journals_in_audit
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
    prefix: str = "",
    author: str = "",
) -> TransitionQuerySet:
    """Timers, soonest first, of the journals that the actor reaches. Failed ones are included.

    `author` is part of a name, in any case.
    """
    timers = Timer.objects.filter(scheduler=scheduler.name, handler__in=HANDLERS)
    if not f"{journal}{action}{prefix}{author}".isprintable():
        return timers.none()
    if region or actor.is_limited:
        reached = [_reached(each, actor) for each in ([region] if region else visible_regions(actor))]
        timers = timers.filter(Q(Q(pk__in=[]), *reached, _connector=Q.OR))
    if journal:
        timers = timers.filter(group=journal)
    if prefix:
        timers = timers.filter(starting_with("group", prefix))
    if author:
        timers = timers.alias(author=KT("arguments__actor")).filter(author__icontains=author)
    if action:
        timers = timers.filter(arguments__action=action)
    if policy:
        timers = timers.filter(arguments__policy=policy.pk)
    return timers.order_by("due_at", "id")


def _reached(region: Region, actor: Actor) -> Q:
    if actor.reaches_all_of(region):
        return Q(region=region.name)
    live, deleted = select(region, actor=actor), list_deleted(region, actor=actor)
    return Q(region=region.name) & (Q(group__in=live.values("name")) | Q(group__in=deleted.values("name")))


def describe_action(timer: Timer) -> str:
    """The end of an erase's grace is a `remove` too, and must not pass for one that keeps the content."""
    return f"{REMOVE} and {Action.ERASE}" if timer.action == REMOVE and timer.erases else timer.action


def overdue(timers: TransitionQuerySet) -> TransitionQuerySet:
    return timers.outstanding().filter(due_at__lt=clock.now() - OVERDUE_AFTER)


def due_by_day(timers: TransitionQuerySet, days: int) -> list[tuple[date, dict[str, int]]]:
    """Today and each of the next `days` days, in UTC, with a count by action. What is overdue is today's."""
    today = clock.now().date()
    counts: dict[date, dict[str, int]] = {today + timedelta(offset): {} for offset in range(days + 1)}
    soon = timers.outstanding().filter(due_at__lt=datetime.combine(today + timedelta(days + 1), time(), UTC))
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
        if gone := [timer.journal for timer in own if timer.journal not in names]:  # for an erase
            deleted = list_deleted(region, actor=actor).filter(name__any_of=gone)
            names.update(deleted.values_list("name", flat=True))
        yield region, [timer for timer in own if timer.journal in names]


def run_now(timers: Iterable[Timer], *, actor: Actor) -> int:
    """Make waiting timers due, and give failed ones their attempts again. Says how many had not started."""
    count = 0
    for region, own in reachable(timers, actor):
        with locked(region):
            _claim(region, actor, [timer for timer in own if timer.due_at > clock.now()])
            keys = [timer.key for timer in own]
            if moved := scheduler.run_now(keys) + scheduler.retry(keys):
                facts = {"action": ", ".join(sorted({timer.action for timer in own}))}
                facts_of_journals = journals_in_audit([timer.journal for timer in own], moved)
                subject = own[0].journal if moved == 1 else f"{moved:,} timers"
                audit.record(actor, "timer.run_now", subject, region=region, after=facts | facts_of_journals)
        count += moved
    return count


def _claim(region: Region, actor: Actor, early: list[Timer]) -> None:
    """What was approved was approved for its time, so bringing it forward counts as asking afresh."""
    work = defaultdict(list)
    for timer in early:
        action = Action.ERASE if timer.erases else Action.DELETE if timer.action == REMOVE else timer.action
        work[action].append(timer.journal)
    if because := approvals.claim(region, actor, work):
        raise Refused(
            f"running this early needs a second person's approval, since {because}; "
            "to ask for that, schedule the action for now"
        )
