from django.db import models


class Submission(models.Model):
    """A form that was sent to the admin, so that sending it again does not do it again."""

    key = models.CharField(primary_key=True, max_length=64)
    at = models.DateTimeField(db_index=True)
    # Where it led and what it said. Blank while it runs.
    location = models.TextField(blank=True)
    message = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.key
