"""The tables behind every Scheduler. Read them freely; write only through a Scheduler."""

import sys
from datetime import datetime
from typing import Self

from django.db import connection, models
from django.db.models.expressions import RawSQL

from lifecycle.fields import ByteOrderedText

# In SQL because the worker's hottest query shares it, and the ORM takes longer to compile than to run.
UNPAUSED = """NOT EXISTS (
    SELECT 1 FROM lifecycle_pause AS pause WHERE pause.scheduler = lifecycle_transition.scheduler
    AND (pause.region IS NULL OR pause.region = lifecycle_transition.region)
    AND (pause.handler = '' OR pause.handler = lifecycle_transition.handler AND pause.until > %s)
)"""


class State(models.TextChoices):
    PENDING = "pending"
    RESERVED = "reserved"  # next in line on a worker, and still cancellable until its turn
    RUNNING = "running"
    FAILED = "failed"


class TransitionQuerySet(models.QuerySet["Transition"]):
    # `pending` and `outstanding` exclude rather than match, or SQLite would always use the state's index.

    def pending(self) -> Self:
        """Not started, or waiting for another attempt."""
        return self.exclude(state__in=[State.RUNNING, State.FAILED])

    def outstanding(self) -> Self:
        """Pending or running."""
        return self.exclude(state=State.FAILED)

    def failed(self) -> Self:
        return self.filter(state=State.FAILED)

    def taken(self) -> Self:
        return self.filter(state__in=[State.RESERVED, State.RUNNING])

    def unpaused(self, now: datetime) -> Self:
        moment = connection.ops.adapt_datetimefield_value(now)
        return self.filter(RawSQL(UNPAUSED, [moment], output_field=models.BooleanField()))

    def with_key_prefix(self, prefix: str) -> Self:
        if not (stem := prefix.rstrip(chr(sys.maxunicode))):
            return self.filter(key__gte=prefix)
        following = "\ue000" if stem[-1] == "\ud7ff" else chr(ord(stem[-1]) + 1)  # no surrogates in UTF-8
        return self.filter(key__gte=prefix, key__lt=stem[:-1] + following)


class Transition(models.Model):
    """One call of a handler that is yet to succeed. Replacing it gives it a new, higher id."""

    scheduler = models.TextField()
    key = ByteOrderedText()
    handler = models.TextField()
    arguments = models.JSONField(default=dict)
    region = models.TextField(blank=True)
    group = ByteOrderedText(blank=True)
    due_at = models.DateTimeField("due")
    state = models.TextField(choices=State, default=State.PENDING)
    run_at = models.DateTimeField("next attempt")  # while a worker has it, when that worker is given up on
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    traceparent = models.TextField(blank=True)

    objects = TransitionQuerySet.as_manager()

    class Meta:
        default_permissions = ["view", "change"]
        # No two indexes start alike, so that a planner with stale statistics has no wrong one to pick.
        constraints = [models.UniqueConstraint(fields=["key", "scheduler"], name="lifecycle_one_per_key")]
        indexes = [
            models.Index(fields=["state", "scheduler", "run_at", "id"], name="lifecycle_queue"),
            models.Index(fields=["region", "due_at"], name="lifecycle_by_region"),
            models.Index(fields=["group"], name="lifecycle_by_group"),
        ]

    def __str__(self) -> str:
        return self.key


class Pause(models.Model):
    """Holds back a scheduler, or one region of it. A handler's own Postpone names it and has an end."""

    scheduler = models.TextField()
    region = models.TextField(null=True)  # "" is the region of unscoped transitions
    handler = models.TextField(blank=True)
    until = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.scheduler if self.region is None else f"{self.scheduler} in {self.region}"
