"""What prunes and erasures have destroyed. History is trimmed, and these are not."""

from django.db import models

from journals.models.authored import Authored
from journals.models.fields import ByteOrderedText


class Receipt(Authored):
    action = models.CharField(max_length=10)
    reason = models.TextField(blank=True)
    # Plain values, since the operation or the policy may go first.
    operation_id = models.BigIntegerField(null=True, unique=True)
    policy = models.TextField(blank=True)
    started_at = models.DateTimeField()
    updated_at = models.DateTimeField()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"receipt {self.pk}"


class ReceiptLine(models.Model):
    """One journal of a receipt. Bytes are those of the files, after compression."""

    receipt = models.ForeignKey(Receipt, models.CASCADE, related_name="lines", db_index=False)
    journal = ByteOrderedText()
    create_revision = models.BigIntegerField()
    folders = models.JSONField(default=list)
    # What has gone.
    begin_offset = models.BigIntegerField(null=True)
    end_offset = models.BigIntegerField(null=True)
    fragments = models.BigIntegerField(default=0)
    bytes = models.BigIntegerField(default=0)
    # What may have gone. It is written before any file goes, and after a crash the next listing settles it.
    unconfirmed_fragments = models.BigIntegerField(default=0)
    unconfirmed_bytes = models.BigIntegerField(default=0)
    unconfirmed_through = models.BigIntegerField(default=0)
    # The journal's own fragments that are still there. Null if its stores were not listed.
    remaining_fragments = models.BigIntegerField(null=True)
    remaining_bytes = models.BigIntegerField(null=True)
    # What else remains, and why.
    notes = models.JSONField(default=list)
    # A later attempt at an unfinished line is part of the same removal.
    unfinished = models.BooleanField(default=False)

    class Meta:
        ordering = ["journal"]
        constraints = [models.UniqueConstraint(fields=["receipt", "journal"], name="line_in_receipt")]
        indexes = [
            models.Index(fields=["journal", "create_revision", "end_offset"], name="line_by_journal"),
            models.Index(fields=["journal"], condition=models.Q(unfinished=True), name="line_unfinished"),
        ]

    def __str__(self) -> str:
        return self.journal
