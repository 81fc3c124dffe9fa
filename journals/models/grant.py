"""Limits on what a user or a group reaches, and what else Almanac keeps about a user."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.signals import m2m_changed, post_save
from django.dispatch import receiver

from journals.models.region import Region
from journals.spec.errors import SpecError
from journals.spec.selectors import parse_selector


def _validate_selector(text: str) -> None:
    try:
        parse_selector(text)
    except SpecError as error:
        raise ValidationError(error.problem) from None


class Grant(models.Model):
    """Some journals that a user, or each member of a group, reaches. A user's grants add up."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True)
    group = models.ForeignKey(Group, models.CASCADE, null=True, blank=True)
    # An empty list means none, or removing a grant's last region would open all the others.
    regions = models.ManyToManyField(Region, blank=True)
    all_regions = models.BooleanField(default=False, help_text="Includes regions that are added later.")
    selector = models.TextField(
        blank=True, validators=[_validate_selector], help_text="Empty for every journal in the regions."
    )

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(user__isnull=True) ^ models.Q(group__isnull=True),
                name="grant_has_one_holder",
                violation_error_message="Choose a user or a group, and not both.",
            )
        ]

    def __str__(self) -> str:
        return f"{self.user or self.group}: {self.selector or 'every journal'}"


class LimitedUser(models.Model):
    """A user who has ever had a grant, and so reaches nothing beyond their present ones.

    Without this mark, losing the last grant, or the group that gave it, would open the whole catalog.
    """

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)

    def __str__(self) -> str:
        return str(self.user)


class RemovedUser(models.Model):
    """Tells the work of a user who is gone from that of an author who never was one, such as a shell."""

    name = models.TextField(primary_key=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class Identity(models.Model):
    """Who a user is at an OpenID provider."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    issuer = models.TextField()
    subject = models.TextField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="identity_is_one_user")]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"


@receiver(post_save, sender=Grant)
@receiver(m2m_changed, sender=User.groups.through)
def _mark_holders(**_: Any) -> None:
    holders = User.objects.filter(
        models.Q(grant__isnull=False) | models.Q(groups__grant__isnull=False), limiteduser=None
    )
    marks = [LimitedUser(user_id=pk) for pk in set(holders.values_list("pk", flat=True))]
    LimitedUser.objects.bulk_create(marks, ignore_conflicts=True)
