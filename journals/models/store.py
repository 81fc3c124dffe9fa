"""The stores that Almanac may touch, and what it remembers in order to touch only the right files."""

from django.db import models

from journals.models import receipt  # noqa: F401
from journals.models.fields import ByteOrderedText
from journals.models.region import Region


class Store(models.Model):
    """Registered by a shell. It has the name of its credentials, and never their value."""

    region = models.ForeignKey(Region, models.CASCADE, related_name="+")
    # Only what decides paths: the bucket, the prefix, and any `find` and `replace`.
    url = ByteOrderedText()
    endpoint = models.TextField(blank=True)
    s3_region = models.TextField(blank=True)
    root = models.TextField(blank=True)
    keys_from = models.TextField(blank=True)
    added_by = models.TextField()
    added_at = models.DateTimeField()

    class Meta:
        ordering = ["url"]
        constraints = [models.UniqueConstraint(fields=["region", "url"], name="store_url_in_region")]

    def __str__(self) -> str:
        return self.url


class Claim(models.Model):
    """A folder to which a journal's spec has pointed at some time. It outlives the journal and history."""

    region = models.ForeignKey(Region, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    journal = ByteOrderedText()
    create_revision = models.BigIntegerField()
    url = models.TextField()
    postfix_template = models.TextField(blank=True)
    # The bucket and folder, cut short where an index could not take them.
    place = ByteOrderedText()
    # False if its author may have been aiming at others' files. A shell must then register this very URL.
    trusted = models.BooleanField()
    # Set if grants limited its author, who gains nothing by it over files that were there before.
    since = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["journal", "region"], name="claim_by_journal"),
            models.Index(fields=["place"], name="claim_by_place"),
        ]

    def __str__(self) -> str:
        return f"{self.journal}: {self.place}"


class Shortening(models.Model):
    """A retention was shortened, or set where there was none. The earlier one counts for another day."""

    region = models.ForeignKey(Region, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    journal = ByteOrderedText()
    at = models.DateTimeField()
    # Null is for ever.
    seconds_before = models.FloatField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["journal", "region"], name="shortening_by_journal"),
            models.Index(fields=["region", "at"], name="shortening_by_time"),
        ]

    def __str__(self) -> str:
        return f"{self.journal} at {self.at}"
