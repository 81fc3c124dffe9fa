"""Rules that schedule an action for every journal that matches."""

from datetime import timedelta
from functools import cached_property

from django.db import models

from journals.models.authored import Authored
from journals.models.fields import ByteOrderedText
from journals.models.operation import IRREVERSIBLE
from journals.models.selector import Selector
from journals.models.timer import DELETIONS, Action

DEFAULT_CAP = 1000
DEFAULT_BYTE_CAP = 2**40


class PauseCause(models.TextChoices):
    CAP = "cap"
    BYTE_CAP = "byte_cap"
    AUTHOR = "author"  # who no longer has the rights that it needs


class Policy(Authored):
    """Written only under its region's lock."""

    name = models.CharField(max_length=100)
    # With a saved selector, a copy of its text.
    selector = models.TextField(blank=True)
    saved_selector = models.ForeignKey(
        Selector, models.RESTRICT, null=True, blank=True, related_name="policies"
    )
    where = models.TextField(blank=True, db_default="")
    action = models.CharField(max_length=10, choices=Action)
    after = models.DurationField(default=timedelta)
    since = models.CharField(max_length=70, default="matched")
    grace = models.DurationField(null=True, blank=True)
    update = models.JSONField(default=dict, blank=True)
    # Null is the default quiet period, which depends on `since`.
    quiet_for = models.DurationField(null=True, blank=True)
    even_if_used = models.BooleanField(default=False, db_default=False)
    cron = models.TextField(blank=True, db_default="")
    zone = models.TextField(blank=True, db_default="")
    cap = models.IntegerField("deletions an hour", default=DEFAULT_CAP)
    byte_cap = models.BigIntegerField("bytes an hour", default=DEFAULT_BYTE_CAP, db_default=DEFAULT_BYTE_CAP)
    enabled = models.BooleanField(default=False)
    allow_wildcard = models.BooleanField(default=False)

    # Rises when the action or its fields change, so that journals that had the old one get the new.
    generation = models.IntegerField(default=0, editable=False)
    paused_reason = models.TextField(blank=True, editable=False)
    pause_cause = models.CharField(
        max_length=10, choices=PauseCause, blank=True, editable=False, db_default=""
    )
    # What it destroyed in the last hour, by the minute since 1970: journals, or for a prune, bytes.
    recent_deletions = models.JSONField(default=dict, editable=False)
    # What an operator agreed to past the cap by resuming, in the same unit.
    allowance = models.BigIntegerField(default=0, editable=False)
    # With `cron`. It stays in the past while a pause keeps the run from starting.
    next_run_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name_plural = "policies"
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["region", "name"], name="policy_name_in_region")]

    def __str__(self) -> str:
        return self.name

    @property
    def deletes(self) -> bool:
        return self.action in DELETIONS

    @property
    def prunes(self) -> bool:
        return self.action == Action.PRUNE

    @property
    def is_irreversible(self) -> bool:
        return self.action in IRREVERSIBLE

    @property
    def limited_to(self) -> list[str]:
        """The selectors of the grants that it was made under. With none, nothing limits it."""
        return self.scopes.splitlines()

    @cached_property
    def refused(self) -> int:
        """How many of its journals are. A list sets this for all of its policies in one query."""
        return self.matches.filter(state=MatchState.REFUSED).count()

    @property
    def status(self) -> str:
        return "preview" if not self.enabled else "paused" if self.paused_reason else "enabled"


class MatchState(models.TextChoices):
    ARMED = "armed"
    BLOCKED = "blocked"  # by a hold, or by a label that gives no time
    WAITING = "waiting"  # while the journal is in use, or its usage is unknown
    PAUSED = "paused"  # its timer fired while the policy was paused
    REFUSED = "refused"
    DONE = "done"
    CANCELLED = "cancelled"  # an exemption, until it is lifted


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
    # When a journal that waits is looked at again.
    recheck_at = models.DateTimeField(null=True)
    # Why it waits, was refused or is exempt. Who and when are known for the last two.
    reason = models.TextField(blank=True, db_default="")
    by = models.TextField(blank=True, db_default="")
    at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["policy", "journal"], name="match_by_policy"),
            models.Index(fields=["due_at"], condition=models.Q(state="armed"), name="match_armed"),
            models.Index(fields=["policy"], condition=models.Q(state="paused"), name="match_paused"),
            models.Index(fields=["recheck_at"], condition=models.Q(state="waiting"), name="match_waiting"),
            models.Index(
                fields=["policy", "journal"], condition=models.Q(state="refused"), name="match_refused"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.journal}: {self.state}"
