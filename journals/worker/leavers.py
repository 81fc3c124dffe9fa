"""What follows from a user's going. Receivers, since an embedding project has its own user pages."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models.signals import pre_delete, pre_save
from django.dispatch import receiver

from journals.access.changes import announce_change, cut_off
from journals.control.leavers import require_free_name
from journals.models.grant import RemovedUser


@receiver(pre_save, sender=User)
def on_user_saved(instance: User, raw: bool, update_fields: frozenset[str] | None, **_: Any) -> None:
    if raw or (update_fields and update_fields.isdisjoint({"username", "is_active"})):
        return
    stored = User.objects.filter(pk=instance.pk).first()
    if not stored or stored.username != instance.username:
        require_free_name(instance.username)
        RemovedUser.objects.filter(name=instance.username).delete()
        if stored:
            on_user_removed(stored)
    elif stored.is_active != instance.is_active:
        # On activating too, since a bulk update deactivates with no signal.
        cut_off(stored)
        announce_change()


@receiver(pre_delete, sender=User)
def on_user_removed(instance: User, **_: Any) -> None:
    cut_off(instance)
    RemovedUser.objects.get_or_create(name=instance.username)
    announce_change()
