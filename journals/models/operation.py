"""Bulk actions that run in the background."""

from django.db import models

from journals.models.authored import Authored
from journals.models.fields import ByteOrderedText
from journals.models.timer import UNDO, Action


class OperationState(models.TextChoices):
    PREVIEWED = "previewed"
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


class Operation(Authored):
    """One action on a fixed list of journals. Written only under its region's lock."""

    action = models.CharField(max_length=10, choices=[*Action.choices, (UNDO, "Undo")])
    # Null when the journals were listed by name.
    selector = models.TextField(null=True)
    reason = models.TextField(blank=True)
    # `after` counts from the confirmation, which sets `due_at`.
    after = models.DurationField(null=True)
    due_at = models.DateTimeField(null=True)
    grace = models.DurationField(null=True)
    update = models.JSONField(default=dict)
    undoes = models.ForeignKey("self", models.CASCADE, null=True, related_name="undos")
    undoes_revision = models.BigIntegerField(null=True)
    needs_consent = models.BooleanField(default=False)

    state = models.CharField(max_length=10, choices=OperationState, default=OperationState.PREVIEWED)
    total = models.IntegerField(default=0)
    # How many journals have each result.
    counts = models.JSONField(default=dict)
    # The last name that has been handled.
    position = models.TextField(blank=True)
    # Why a running operation is not moving.
    note = models.TextField(blank=True)
    created_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["state"], name="operation_by_state")]

    def __str__(self) -> str:
        return f"operation {self.pk}"

    @property
    def handled(self) -> int:
        return self.total - self.counts.get(Result.WAITING, 0)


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

    def __str__(self) -> str:
        return f"{self.journal}: {self.result}"
