from django.db import models

from journals.models.fields import ByteOrderedText
from journals.models.journal import JournalState
from journals.models.region import Region
from journals.spec.journal_pb2 import JournalSpec


class Change(models.Model):
    """One journal's step in one revision: the audit log, the source of restores and the feed of watches."""

    region = models.ForeignKey(Region, models.CASCADE, db_index=False, db_constraint=False)
    revision = models.BigIntegerField()
    journal = ByteOrderedText()
    create_revision = models.BigIntegerField()
    at = models.DateTimeField()
    action = models.CharField(max_length=20)
    actor = models.TextField()
    reason = models.TextField(blank=True)
    operation_id = models.BigIntegerField(null=True)
    # A side on which the journal did not exist has no spec and a blank state.
    encoded_before = models.BinaryField(null=True)
    encoded_after = models.BinaryField(null=True)
    state_before = models.CharField(max_length=10, choices=JournalState, blank=True)
    state_after = models.CharField(max_length=10, choices=JournalState, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["region", "revision", "id"], name="change_by_revision"),
            models.Index(fields=["journal", "region", "revision"], name="change_by_journal"),
            models.Index(
                fields=["operation_id", "id"],
                condition=models.Q(operation_id__isnull=False),
                name="change_by_operation",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.journal} at revision {self.revision}"

    @property
    def before(self) -> JournalSpec | None:
        return None if self.encoded_before is None else JournalSpec.FromString(bytes(self.encoded_before))

    @property
    def after(self) -> JournalSpec | None:
        return None if self.encoded_after is None else JournalSpec.FromString(bytes(self.encoded_after))
