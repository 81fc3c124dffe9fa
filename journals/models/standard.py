from django.db import models

from journals.models import applying  # noqa: F401
from journals.models.region import Region
from journals.spec.standards import Requirement, parse_requirement


class Standard(models.Model):
    """The conditions that every journal of a selector should meet."""

    region = models.ForeignKey(Region, models.CASCADE, db_index=False)
    name = models.CharField(max_length=100)
    selector = models.TextField(blank=True)
    require = models.TextField()
    enforce = models.BooleanField(default=False)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["region", "name"], name="standard_name_in_region")]

    def __str__(self) -> str:
        return self.name

    @property
    def requirement(self) -> Requirement:
        return parse_requirement(self.name, self.selector, self.require)
