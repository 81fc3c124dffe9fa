"""Rules that schedule an action for every journal that matches."""

from datetime import timedelta

from django.db import models

from journals.models.authored import Authored
from journals.models.fields import ByteOrderedText
from journals.models.selector import Selector
from journals.models.timer import Action

DEFAULT_CAP = 1000


class Policy(Authored):
    """Written only under its region's lock."""

    name = models.CharField(max_length=100)
    # With a saved selector, a copy of its text.
    selector = models.TextField(blank=True)
    saved_selector = models.ForeignKey(
        Selector, models.RESTRICT, null=True, blank=True, related_name="policies"
    )
    action = models.CharField(max_length=10, choices=Action)
    after = models.DurationField(default=timedelta)
    since = models.CharField(max_length=70, default="matched")
    grace = models.DurationField(null=True, blank=True)
    update = models.JSONField(default=dict, blank=True)
    cap = models.IntegerField("deletions an hour", default=DEFAULT_CAP)
    enabled = models.BooleanField(default=False)
    allow_wildcard = models.BooleanField(default=False)

    # Rises when the action or its fields change, so that journals that had the old one get the new.
    generation = models.IntegerField(default=0, editable=False)
    paused_reason = models.TextField(blank=True, editable=False)
    # Deletions of the last hour, by the minute since 1970.
    recent_deletions = models.JSONField(default=dict, editable=False)
    # Deletions past the cap that an operator agreed to by resuming.
    allowance = models.IntegerField(default=0, editable=False)

    class Meta:
        verbose_name_plural = "policies"
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["region", "name"], name="policy_name_in_region")]

    def __str__(self) -> str:
        return self.name

    @property
    def status(self) -> str:
        return "preview" if not self.enabled else "paused" if self.paused_reason else "enabled"


class MatchState(models.TextChoices):
    ARMED = "armed"
    BLOCKED = "blocked"  # by a hold, or by a label that gives no time
    DONE = "done"
    CANCELLED = "cancelled"  # by an operator, for as long as the journal exists


class PolicyMatch(models.Model):
    """What a policy remembers of one journal. A timer alone could not say that it has fired."""

    pk = models.CompositePrimaryKey("journal", "policy_id")
    journal = ByteOrderedText()
    policy = models.ForeignKey(
        Policy, models.CASCADE, related_name="matches", db_index=False, db_constraint=False
    )
    create_revision = models.BigIntegerField()
    generation = models.IntegerField()
    state = models.CharField(max_length=10, choices=MatchState)
    matched_at = models.DateTimeField()
    counts_from = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["policy", "journal"], name="match_by_policy"),
            models.Index(fields=["due_at"], condition=models.Q(state="armed"), name="match_armed"),
        ]

    def __str__(self) -> str:
        return f"{self.journal}: {self.state}"
