"""Requests that wait for a second person."""

from django.db import models

from journals.models.authored import Authored
from journals.models.fields import ByteOrderedText
from journals.models.operation import Operation
from journals.models.region import Region
from journals.spec.journal_pb2 import JournalSpec


class ApprovalRule(models.Model):
    """A region with none needs no approvals."""

    region = models.OneToOneField(Region, models.CASCADE, primary_key=True, related_name="approval_rule")
    threshold = models.IntegerField()

    def __str__(self) -> str:
        return f"approval over {self.threshold}"


class UnapprovedChange(models.Model):
    """A journal that someone lately changed on their own, kept so that small requests add up."""

    region = models.ForeignKey(Region, models.CASCADE, related_name="+", db_index=False)
    person = models.TextField()
    action = models.CharField(max_length=10)
    journal = ByteOrderedText()
    at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["region", "person", "action"], name="unapproved_by_person")]

    def __str__(self) -> str:
        return f"{self.action} {self.journal} by {self.person}"


class Subject(models.TextChoices):
    OPERATION = "operation"
    WRITE = "write"  # a YAML tree, a batch, an Apply call, an edit or a restore
    POLICY = "policy"
    RESUMPTION = "resumption"  # of a policy that reached its cap


class ApprovalState(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    USED = "used"  # approved, and acted on
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"
    LAPSED = "lapsed"


class Approval(Authored):
    """Written only under its region's lock."""

    subject = models.CharField(max_length=10, choices=Subject)
    title = models.TextField()
    # Why it needs a second person, and why its author wants it.
    because = models.TextField()
    reason = models.TextField(blank=True)
    # Everyone who counts as its author, and so cannot approve it.
    people = models.JSONField(default=list)
    total = models.IntegerField()
    operation = models.OneToOneField(Operation, models.SET_NULL, null=True, related_name="approval")
    # For a policy: its columns as they are to be.
    terms = models.JSONField(default=dict)
    # The same for the same request, sent again.
    fingerprint = models.CharField(max_length=64, blank=True)

    state = models.CharField(max_length=10, choices=ApprovalState, default=ApprovalState.PENDING)
    created_at = models.DateTimeField()
    # Until when it can be approved, and once it is, used.
    expires_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True)
    decided_by = models.TextField(blank=True)
    comment = models.TextField(blank=True)
    is_emergency = models.BooleanField(default=False)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["region", "state"], name="approval_by_state")]

    def __str__(self) -> str:
        return f"request {self.pk}"


class RequestedStep(models.Model):
    """One journal of a write that waits for approval."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="steps", db_index=False)
    journal = ByteOrderedText()
    state_before = models.CharField(max_length=10)
    encoded_before = models.BinaryField()
    # Null for a delete.
    encoded_after = models.BinaryField(null=True)
    fingerprint = models.CharField(max_length=64)

    class Meta:
        ordering = ["journal"]
        constraints = [models.UniqueConstraint(fields=["approval", "journal"], name="step_in_approval")]

    def __str__(self) -> str:
        return self.journal

    @property
    def before(self) -> JournalSpec:
        return JournalSpec.FromString(bytes(self.encoded_before))

    @property
    def after(self) -> JournalSpec | None:
        return None if self.encoded_after is None else JournalSpec.FromString(bytes(self.encoded_after))
