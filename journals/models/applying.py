"""What applying files must remember from one run to the next."""

from django.db import models

from journals.models.fields import ByteOrderedText
from journals.models.region import Region


class KeptFields(models.Model):
    """The fields of one journal that an action or a policy set, and that a file therefore leaves alone."""

    pk = models.CompositePrimaryKey("journal", "region_id")
    region = models.ForeignKey(Region, models.CASCADE, db_constraint=False)
    journal = ByteOrderedText()
    # JSON that maps each field to who set it. As text, the journals of one action share one parse.
    setters = models.TextField()

    def __str__(self) -> str:
        return f"{self.journal}: {self.setters}"


class Dropping(models.Model):
    """Marks an operation that deletes journals because files dropped them, so a file can take one back."""

    # No foreign key, since a long grace outlasts its operation's record.
    operation_id = models.BigIntegerField(primary_key=True)
    region = models.ForeignKey(Region, models.CASCADE)

    def __str__(self) -> str:
        return f"operation {self.operation_id}"
