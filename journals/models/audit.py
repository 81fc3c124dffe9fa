"""The audit log."""

from django.db import models


class AuditEntry(models.Model):
    """One change to something that is no journal. It names what it is about, and so outlives it."""

    at = models.DateTimeField()
    actor = models.TextField()
    # The kind of subject, a dot and a verb: `policy.edit`.
    action = models.TextField()
    subject = models.TextField(blank=True)
    region = models.TextField(blank=True)
    # Null on a side where the subject did not exist.
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)

    class Meta:
        verbose_name_plural = "audit entries"
        default_permissions = ()
        indexes = [models.Index(fields=["at"], name="audit_by_time")]

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.subject}"
