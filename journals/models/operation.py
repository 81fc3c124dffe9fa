"""Bulk actions that run in the background."""

from typing import Self

from django.db import models

from journals.models.authored import Authored
from journals.models.fields import ByteOrderedText
from journals.models.timer import UNDO, Action

# What these remove is gone for good.
IRREVERSIBLE = frozenset({Action.PRUNE, Action.ERASE})
# The detail of an outcome from the start of its journal's deletion until that ends, one way or the other.
BEING_DELETED = "is being deleted; removal follows"
# How the note of an operation begins while its author lacks the rights for it.
PAUSED = "paused: "

_REVERSALS = {
    "delete": "delete {count:,} journal{s}",
    "release": "release {count:,} journal{s}",
    "restore": "bring {count:,} journal{s} back",
    "revert": "change {count:,} back",
    "cancel": "cancel {count:,} timer{s}",
}


class OperationState(models.TextChoices):
    PREVIEWED = "previewed"
    AWAITING = "awaiting"  # a second person's approval
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"


class Result(models.TextChoices):
    WAITING = "waiting"
    SCHEDULED = "scheduled"
    DONE = "done"
    UNCHANGED = "unchanged"  # it was so already
    SKIPPED = "skipped"  # it is no longer the journal that was meant
    REFUSED = "refused"
    CANCELLED = "cancelled"


class OperationQuerySet(models.QuerySet["Operation"]):
    def unfinished(self) -> Self:
        """Those that have journals still to reach, or timers still to fire."""
        return self.filter(
            models.Q(state=OperationState.RUNNING)
            | models.Q(state=OperationState.FINISHED, counts__has_key=Result.SCHEDULED.value)
        )


class Operation(Authored):
    """One action on a fixed list of journals. Written only under its region's lock."""

    action = models.CharField(max_length=10)
    # Null when the journals were listed by name.
    selector = models.TextField(null=True)
    where = models.TextField(blank=True, default="", db_default="")
    reason = models.TextField(blank=True)
    # `after` counts from the start, which sets `due_at`.
    after = models.DurationField(null=True)
    due_at = models.DateTimeField(null=True)
    grace = models.DurationField(null=True)
    update = models.JSONField(default=dict)
    discard_unstored = models.BooleanField(default=False, db_default=False)
    even_if_used = models.BooleanField(default=False, db_default=False)
    # Set on a run of a recurring policy, which it may outlive.
    policy_id = models.BigIntegerField(null=True)
    undoes = models.ForeignKey("self", models.CASCADE, null=True, related_name="undos")
    undoes_revision = models.BigIntegerField(null=True)
    # For an undo, its journals counted by what it does to them.
    reversals = models.JSONField(default=dict, db_default={})
    needs_consent = models.BooleanField(default=False)
    # The region's revision when the journals were chosen.
    revision = models.BigIntegerField(null=True)

    state = models.CharField(max_length=10, choices=OperationState, default=OperationState.PREVIEWED)
    total = models.IntegerField(default=0)
    # How many recovery logs matched, and were left out.
    spared_logs = models.IntegerField(default=0, db_default=0)
    # How many journals have each result.
    counts = models.JSONField(default=dict)
    # Whether any deletion that it began has yet to end.
    is_deleting = models.BooleanField(default=False, db_default=False)
    # The last name that has been handled.
    position = models.TextField(blank=True)
    # Why a running operation is not moving.
    note = models.TextField(blank=True)
    created_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = OperationQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["state"], name="operation_by_state"),
            models.Index(fields=["region"], condition=models.Q(is_deleting=True), name="operation_deleting"),
        ]

    def __str__(self) -> str:
        return f"operation {self.pk}"

    @property
    def handled(self) -> int:
        return self.total - self.counts.get(Result.WAITING, 0)

    @property
    def status(self) -> str:
        """How things stand for its journals. Its state is `finished` as soon as it has reached them all."""
        if self.state == OperationState.RUNNING and self.note:
            return "paused" if self.note.startswith(PAUSED) else "waiting"
        if self.state == OperationState.STOPPED and not self.started_at:
            return "discarded"
        if self.state != OperationState.FINISHED:
            return self.state
        if self.is_deleting:
            return "deleting"
        if Result.SCHEDULED in self.counts:
            return Result.SCHEDULED.value
        if Result.DONE not in self.counts:
            for result in Result.REFUSED, Result.CANCELLED, Result.SKIPPED:
                if result in self.counts:
                    return result.value
        return self.state

    @property
    def title(self) -> str:
        if self.action != UNDO or not self.reversals:
            return f"{self.action.capitalize()} {self.total:,} journal{'s' * (self.total != 1)}"
        parts = [
            text.format(count=count, s="s" * (count != 1))
            for kind, text in _REVERSALS.items()
            if (count := self.reversals.get(kind))
        ]
        undone = f"operation {self.undoes_id}" if self.undoes_id else f"revision {self.undoes_revision}"
        return f"Undo {undone}: {' and '.join(parts)}"

    @property
    def tally(self) -> str:
        parts = (f"{self.counts[result]:,} {result}" for result in Result.values if result in self.counts)
        return ", ".join(parts) or "no journals"

    @property
    def is_irreversible(self) -> bool:
        return self.action in IRREVERSIBLE

    @property
    def can_stop(self) -> bool:
        """A prune or an erase goes on through timers where a store was away, and no undo drops those."""
        has_timers = self.state == OperationState.FINISHED and Result.SCHEDULED in self.counts
        return not self.finished_at or (self.is_irreversible and has_timers)


class Outcome(models.Model):
    """One journal of an operation, from its preview on."""

    pk = models.CompositePrimaryKey("operation_id", "journal")
    operation = models.ForeignKey(
        Operation, models.CASCADE, related_name="outcomes", db_index=False, db_constraint=False
    )
    journal = ByteOrderedText()
    create_revision = models.BigIntegerField()
    result = models.CharField(max_length=10, choices=Result, db_default=Result.WAITING.value)
    detail = models.TextField(blank=True, db_default="")

    class Meta:
        ordering = ["journal"]
        indexes = [
            models.Index(
                fields=["operation", "journal"],
                condition=models.Q(detail=BEING_DELETED),
                name="outcome_being_deleted",
            )
        ]

    def __str__(self) -> str:
        return f"{self.journal}: {self.result}"

    @property
    def is_deleting(self) -> bool:
        return self.detail.startswith(BEING_DELETED)
