from django.db import models

from journals.models.authored import Authored
from journals.spec import selectors


class Selector(Authored):
    """A selector saved under a name."""

    name = models.CharField(max_length=100)
    text = models.TextField("selector", blank=True)
    description = models.TextField(blank=True)

    class Meta:
        verbose_name = "saved selector"
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["region", "name"], name="selector_name_in_region")]

    def __str__(self) -> str:
        return self.name

    @property
    def parsed(self) -> selectors.Selector:
        return selectors.parse_selector(self.text)
