"""Trims history and the operations and approvals that went with it, and clears up after a removed region."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from journals import clock
from journals.catalog.trimming import trim_history
from journals.clock import chores, scheduler
from journals.control.pausing import is_paused
from journals.models import Change, Operation, OperationState, Region, Result
from journals.models.approval import Approval
from journals.operations import PREVIEW_LIFETIME
from lifecycle.scheduler import Transition

PING = "ping"
TRIM = "trim"
INTERVAL = timedelta(hours=1)


def start() -> None:
    """Called as each worker starts. From then on, each trim schedules the next."""
    if not chores.transitions.outstanding().filter(key=TRIM).exists():
        chores.at(TRIM, clock.now(), TRIM)


@chores.handler(PING)
def ping(_: Transition) -> None:
    """Its row going shows that a worker is there."""


@chores.handler(TRIM, max_attempts=10_000, protected=True)
def trim(_: Transition) -> None:
    """One batch of one region, so that no write waits long."""
    now = clock.now()
    more = any(_trim(region) for region in Region.objects.all() if not is_paused(region))
    chores.at(TRIM, now if more else now + INTERVAL, TRIM)


def _trim(region: Region) -> bool:
    now = clock.now()
    cutoff = now - timedelta(days=getattr(settings, "ALMANAC_HISTORY_DAYS", 90))
    if trim_history(region, cutoff):
        return True
    unconfirmed = Q(~Q(state=OperationState.AWAITING), started_at=None, created_at__lt=now - PREVIEW_LIFETIME)
    spent = Q(
        ~Q(counts__has_key=Result.SCHEDULED.value),
        ~Exists(Change.objects.filter(operation_id=OuterRef("pk"))),
        finished_at__lt=cutoff,
    )
    operation = Operation.objects.filter(unconfirmed | spent, region=region, undos=None).first()
    spent_row = operation or Approval.objects.filter(region=region, expires_at__lt=cutoff).first()
    return bool(spent_row and spent_row.delete())


@receiver(pre_delete, sender=Region)
def on_region_removed(instance: Region, **_: Any) -> None:
    """Scheduler rows name their region, and would pass to a new one of that name."""
    for each in scheduler, chores:
        each.cancel_many(each.transitions.filter(region=instance.name).values_list("key", flat=True))
    scheduler.resume(instance.name)
