"""What journals contain and which shards use them. None of it takes a revision or is history."""

from django.db import models

from journals.models.fields import ByteOrderedText
from journals.models.journal import Journal
from journals.models.region import Region


class Reading(models.Model):
    """One journal's usage, written only when it differs from the last."""

    # A journal keeps its id through edits, and no other ever gets it. The sweep removes what outlives one.
    journal = models.OneToOneField(Journal, models.DO_NOTHING, primary_key=True, db_constraint=False)
    region = models.ForeignKey(Region, models.CASCADE, db_constraint=False)
    # Repeated here so that a sorted page comes out of one index.
    journal_name = ByteOrderedText()
    read_at = models.DateTimeField()
    # Why the last try found out nothing. The figures are then older ones, kept only to compare with.
    unknown = models.TextField(blank=True)
    bytes = models.BigIntegerField(default=0)
    unstored_bytes = models.BigIntegerField(default=0)
    fragments = models.BigIntegerField(default=0)
    write_head = models.BigIntegerField(default=0)
    # The last write or, with none, the first reading. Null until a try succeeds.
    idle_since = models.DateTimeField(null=True)
    # The cluster's revision of a journal that is suspended and stored, and so cannot change before that does.
    settled_revision = models.BigIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["region", field, "journal_name"], name=f"reading_by_{field}")
            for field in ("bytes", "fragments", "idle_since")
        ]

    def __str__(self) -> str:
        return self.journal_name


class SweepManager(models.Manager["Sweep"]):
    def of(self, region: Region) -> "Sweep | None":
        """None while the region's readings, if it has any, do not count: examples in a linked region, say."""
        return self.filter(region=region, is_example=not region.is_linked).first()


class Sweep(models.Model):
    """How far the reading of a region's usage has come."""

    region = models.OneToOneField(Region, models.CASCADE, primary_key=True)
    # Readings from another cluster are discarded.
    cluster_id = models.CharField(max_length=20, blank=True)
    # The demo's figures, in a standalone region.
    is_example = models.BooleanField(default=False)
    # Every reading was still true at this time, so a journal is known to be idle up to it and no further.
    checked_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    # Why no journal can be read at the moment.
    problem = models.TextField(blank=True)

    # The pass that is under way, and the last name that it has dealt with.
    started_at = models.DateTimeField(null=True)
    reached = ByteOrderedText(blank=True)
    # Journals with a greater id are new, and go first.
    newest_id = models.BigIntegerField(default=0)

    objects = SweepManager()

    def __str__(self) -> str:
        return str(self.region)


class DailyTotal(models.Model):
    """A region as the day's last sweep found it. Days are UTC."""

    region = models.ForeignKey(Region, models.CASCADE, db_index=False)
    day = models.DateField()
    journals = models.BigIntegerField()
    unknown = models.BigIntegerField()
    # Over the journals whose usage is known, and null if none is.
    bytes = models.BigIntegerField(null=True)
    fragments = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["region", "day"], name="one_total_a_day")]

    def __str__(self) -> str:
        return str(self.day)


class Consumer(models.Model):
    """A Gazette consumer whose shards may use a region's journals."""

    region = models.ForeignKey(Region, models.CASCADE, db_index=False, related_name="consumers")
    address = models.CharField(max_length=300)
    # Blank for the region's.
    keys_from = models.CharField(max_length=200, blank=True)
    # When it last listed its shards, and why it has not since.
    checked_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)

    class Meta:
        ordering = ["address"]
        constraints = [models.UniqueConstraint(fields=["region", "address"], name="consumer_in_region")]

    def __str__(self) -> str:
        return self.address


class ShardUse(models.Model):
    """One shard's use of one journal, which need not exist."""

    class Role(models.TextChoices):
        SOURCE = "source"
        RECOVERY_LOG = "recovery_log"

    consumer = models.ForeignKey(Consumer, models.CASCADE, db_index=False)
    journal = ByteOrderedText()
    shard = ByteOrderedText()
    role = models.CharField(max_length=12, choices=Role)
    is_disabled = models.BooleanField()
    # Null for a recovery log, and for a shard that is not running.
    read_through = models.BigIntegerField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["consumer", "journal", "shard", "role"], name="shard_use_by_journal"
            )
        ]

    def __str__(self) -> str:
        return f"{self.shard} {self.role} {self.journal}"
