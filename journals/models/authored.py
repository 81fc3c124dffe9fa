from django.db import models

from journals.models.region import Region


class Authored(models.Model):
    """Something that keeps its author's limits. See journals.access.authors."""

    region = models.ForeignKey(Region, models.CASCADE, related_name="+")
    author = models.TextField(editable=False)
    # The selectors that limited the author in this region, one a line. Blank if nothing did.
    scopes = models.TextField(blank=True, editable=False)

    class Meta:
        abstract = True
