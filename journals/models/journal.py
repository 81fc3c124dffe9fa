import json
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db import connection, models
from django.db.models.expressions import RawSQL

from journals.models.fields import ByteOrderedText
from journals.models.region import Region
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import Labels, labels_of


class JournalState(models.TextChoices):
    PENDING = "pending"
    DELETING = "deleting"
    SUSPENDED = "suspended"
    FROZEN = "frozen"
    ACTIVE = "active"


class JournalManager(models.Manager["Journal"]):
    def named(self, region_id: int, names: Iterable[str]) -> models.QuerySet["Journal"]:
        """One index probe a name. Given a plain list, PostgreSQL scans any region that it thinks is small."""
        if connection.vendor != "postgresql":
            return self.filter(region_id=region_id, name__any_of=list(names))
        probe = f"SELECT id FROM {self.model._meta.db_table} WHERE region_id = %s AND name = wanted"
        ids = f"id = ANY(ARRAY(SELECT ({probe}) FROM json_array_elements_text(%s) AS wanted))"
        return self.filter(RawSQL(ids, (region_id, json.dumps(list(names))), models.BooleanField()))


class Hold(NamedTuple):
    by: str
    reason: str
    at: datetime


class Protected(models.Model):
    """What only the opposite action lifts. It is kept apart from the spec, which anyone may rewrite."""

    # Set while a `freeze` stands: what `unfreeze` puts back.
    flags_before_freeze = models.IntegerField(null=True)
    held_by = models.TextField(null=True)
    hold_reason = models.TextField(null=True)
    held_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def is_held(self) -> bool:
        return self.held_at is not None

    @property
    def hold(self) -> Hold | None:
        return Hold(self.held_by or "", self.hold_reason or "", self.held_at) if self.held_at else None


class Journal(Protected):
    """Written only by journals.catalog, which replaces whole rows: refer to one by region and name."""

    region = models.ForeignKey(Region, models.PROTECT, db_index=False, db_constraint=False)
    name = ByteOrderedText()
    encoded_spec: "models.BinaryField[bytes, bytes]" = models.BinaryField()
    state = models.CharField(max_length=10, choices=JournalState)
    # Set while the journal is being deleted: what a cancel puts back.
    flags_before_delete = models.IntegerField(null=True)
    create_revision = models.BigIntegerField()
    mod_revision = models.BigIntegerField()
    created_at = models.DateTimeField()
    # Lifecycle actions leave this alone, or a policy would postpone itself.
    modified_at = models.DateTimeField()

    # Linked regions only.
    cluster_revision = models.BigIntegerField(default=0)
    encoded_route: "models.BinaryField[bytes, bytes]" = models.BinaryField(default=b"")
    route_revision = models.BigIntegerField(default=0)
    # These last as long as a deletion does. A cancel resumes only what the deletion suspended.
    was_suspended = models.BooleanField(null=True)
    # The write head, once all content up to it has been seen stored.
    stored_through = models.BigIntegerField(null=True)
    # Why its removal waits although the grace is over.
    wait_reason = models.TextField(null=True)
    waiting_since = models.DateTimeField(null=True)

    objects = JournalManager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["region", "name"], name="journal_name_in_region")]
        indexes = [
            models.Index(
                fields=["region", "held_at"],
                condition=models.Q(held_at__isnull=False),
                name="journal_by_hold",
            ),
            models.Index(fields=["state", "region", "name"], name="journal_by_state"),
            models.Index(
                fields=["region", "route_revision"],
                condition=models.Q(route_revision__gt=0),
                name="journal_by_route_revision",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def spec(self) -> JournalSpec:
        """A new copy on each use, which the caller may edit."""
        return JournalSpec.FromString(self.encoded_spec)

    @property
    def labels(self) -> Labels:
        return labels_of(self.spec)

    @property
    def is_safe_to_remove(self) -> bool:
        """On a cluster, where a broker drops whatever it has not stored when the spec goes."""
        spec = self.spec
        if self.state == JournalState.PENDING or not spec.fragment.stores:
            return True
        is_stored = self.stored_through is not None and self.stored_through >= spec.suspend.offset
        return bool(spec.suspend.level) and is_stored


class Label(models.Model):
    """A copy of one label of a journal's spec, for selectors to search."""

    # The catalog keeps these in step; a constraint would cost a trigger for each row of a batch.
    pk = models.CompositePrimaryKey("journal_id", "name", "value")
    journal = models.ForeignKey(Journal, models.DO_NOTHING, db_index=False, db_constraint=False)
    region = models.ForeignKey(Region, models.DO_NOTHING, db_index=False, db_constraint=False)
    name = ByteOrderedText()
    value = ByteOrderedText()
    # Repeated here so that a value's journals come out of the index in name order, ready to page.
    journal_name = ByteOrderedText()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["region", "name", "value", "journal_name"], name="label_by_value")
        ]

    def __str__(self) -> str:
        return f"{self.name}={self.value}"
