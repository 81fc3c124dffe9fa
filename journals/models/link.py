"""How following a cluster is going, and the writes that are on their way to it."""

import uuid
from datetime import timedelta

from django.db import models
from django.utils import timezone

from journals.models.fields import ByteOrderedText
from journals.models.region import Region


class Link(models.Model):
    """A linked region's status. Its times are real ones, whatever the scheduler's clock says."""

    region = models.OneToOneField(Region, models.CASCADE, primary_key=True)
    linked_at = models.DateTimeField(default=timezone.now)
    # Text, because etcd's ids are unsigned. Blank until a cluster has answered.
    cluster_id = models.CharField(max_length=20, blank=True)
    # The cluster's revision in the last snapshot that was mirrored.
    revision = models.BigIntegerField(default=0)
    synced_at = models.DateTimeField(null=True)
    # Why the last try failed. The link keeps trying.
    problem = models.TextField(blank=True)

    # Why the link waits for an operator, and the snapshot that it would not take.
    stopped = models.TextField(blank=True)
    offered_cluster_id = models.CharField(max_length=20, blank=True)
    offered_nothing = models.BooleanField(default=False)
    # Set from an operator's consent until the next snapshot is mirrored.
    accepted = models.BooleanField(default=False)
    # New after each such decision or edit, so that what was read before one is not mirrored after it.
    generation = models.UUIDField(default=uuid.uuid4)

    follower = models.CharField(max_length=300, blank=True)
    leased_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.state

    @property
    def state(self) -> str:
        if self.stopped:
            return "stopped"
        if not self.leased_until or self.leased_until < timezone.now():
            return "unattended"
        if self.problem:
            return "failing"
        return "following" if self.revision else "starting"

    @property
    def detail(self) -> str:
        """What an operator should know about the state; blank when all is well."""
        if self.state == "unattended":
            return "no process follows this region; run `almanac serve link`"
        return self.stopped or self.problem

    @property
    def sync_age(self) -> timedelta | None:
        return timezone.now() - self.synced_at if self.synced_at else None


class Intent(models.Model):
    """One journal's change, noted before it is sent to the cluster.

    Whoever first sees the change there, its writer or the mirror, records it under this cause.
    """

    region = models.ForeignKey(Region, models.CASCADE, db_index=False, db_constraint=False)
    journal = ByteOrderedText()
    batch = models.CharField(max_length=32)
    sent_at = models.DateTimeField()
    expected_revision = models.BigIntegerField()
    # Null for a delete.
    encoded_spec = models.BinaryField(null=True)
    # What the journal is to become besides its spec, which the cluster cannot tell.
    draft = models.JSONField(default=dict)
    # Null while the outcome is unknown. Then the cluster's revision as of which the catalog has the
    # journal, which keeps an older snapshot from undoing the change.
    settled_revision = models.BigIntegerField(null=True)

    # In the form that a timer keeps it.
    cause = models.JSONField(default=dict)

    class Meta:
        indexes = [models.Index(fields=["region", "journal"], name="intent_by_journal")]

    def __str__(self) -> str:
        return f"{self.cause.get('action')} {self.journal}"
