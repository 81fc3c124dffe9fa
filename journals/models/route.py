"""Who is told of what."""

from django.db import models

from journals.models.authored import Authored


class Event(models.TextChoices):
    DELETIONS_UPCOMING = "deletions.upcoming", "Deletions are coming"
    DELETION_WAITING = "deletion.waiting", "A deletion is waiting"
    ACTION_REFUSED = "action.refused", "An action was refused"
    POLICY_PAUSED = "policy.paused", "A policy has paused"
    OPERATION_FINISHED = "operation.finished", "An operation has ended"
    APPROVAL_REQUESTED = "approval.requested", "An approval is wanted"
    APPROVAL_DECIDED = "approval.decided", "An approval was decided"
    LINK_STOPPED = "link.stopped", "A link has stopped"


class Route(Authored):
    """Sends some events of the journals that match a selector to a channel."""

    name = models.CharField(max_length=100)
    selector = models.TextField(blank=True)
    events = models.JSONField()
    # Only the environment says where a channel leads.
    channel = models.CharField(max_length=100)

    class Meta:
        ordering = ["name"]
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["region", "name"], name="route_name_in_region")]

    def __str__(self) -> str:
        return self.name
