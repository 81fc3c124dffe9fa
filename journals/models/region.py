import secrets

from django.core.validators import RegexValidator
from django.db import models

DEFAULT_REGION = "default"


def new_cluster_id() -> int:
    return secrets.randbits(62) + 1


class Region(models.Model):
    """A namespace of journals with its own revision counter."""

    name = models.CharField(
        max_length=63,
        unique=True,
        validators=[
            RegexValidator(
                r"\A[A-Za-z0-9][A-Za-z0-9_.-]*\Z",
                "Use letters, digits, '-', '_' and '.', and start with a letter or a digit.",
            )
        ],
    )
    # Gazette's clients refuse a header whose revision or cluster id is zero.
    revision = models.BigIntegerField(default=1, editable=False)
    cluster_id = models.BigIntegerField(default=new_cluster_id, editable=False)
    # Every change after this revision is still in the history.
    history_floor = models.BigIntegerField(default=1, editable=False)
    # Routes move too often to be history, so they count apart.
    route_revision = models.BigIntegerField(default=0, editable=False)

    gazette_address = models.CharField(max_length=300, blank=True)
    keys_from = models.CharField(max_length=200, blank=True)
    writable = models.BooleanField(default=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_linked(self) -> bool:
        return bool(self.gazette_address)


class Continuity(models.Model):
    """Shows, by being there, that none of a region's commits has been lost.

    On PostgreSQL the table is unlogged, so it outlasts a clean restart but is empty on a promoted standby,
    in a restored snapshot and after a crash.
    """

    region = models.OneToOneField(Region, models.CASCADE, primary_key=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.region)


class RemovedRegion(models.Model):
    """Where a new region of the same name takes up the count of revisions."""

    name = models.CharField(max_length=63, primary_key=True)
    revision = models.BigIntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name
