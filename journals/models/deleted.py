"""What is remembered of a journal once it has gone, for longer than history lasts."""

from django.db import models

from journals.models.fields import ByteOrderedText
from journals.models.journal import Protected
from journals.models.region import Region
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import Labels, labels_of


class _StillGone(models.Manager["DeletedJournal"]):
    def get_queryset(self) -> models.QuerySet["DeletedJournal"]:
        return super().get_queryset().filter(is_replaced=False)


class DeletedJournal(Protected):
    """Written only by journals.catalog. It can be held, since a cluster deletes whatever it is told to."""

    region = models.ForeignKey(Region, models.CASCADE, db_index=False, db_constraint=False)
    name = ByteOrderedText()
    create_revision = models.BigIntegerField()
    # Its last spec, with the flags from before the deletion.
    encoded_spec: "models.BinaryField[bytes, bytes]" = models.BinaryField()
    revision = models.BigIntegerField()
    deleted_by = models.TextField()
    reason = models.TextField(blank=True)
    deleted_at = models.DateTimeField()
    # True unless its stores are known to have nothing of it.
    left_content = models.BooleanField()
    # Another journal has taken the name, and the row stays for its labels and its content in other stores.
    is_replaced = models.BooleanField(db_default=False)

    # The stores that it has had, on rows from `catalog.deleted.predecessors`.
    places: set[str]

    # At most one for each name in a region.
    objects = _StillGone()
    with_replaced = models.Manager["DeletedJournal"]()

    class Meta:
        indexes = [models.Index(fields=["name", "region"], name="deleted_by_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def spec(self) -> JournalSpec:
        return JournalSpec.FromString(self.encoded_spec)

    @property
    def labels(self) -> Labels:
        return labels_of(self.spec)
