"""Seeing and ending the lockouts that django-axes keeps. A project without it has none."""

from datetime import datetime
from typing import NamedTuple

from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.db.models import Max, Sum
from django.utils import timezone

from journals.access import audit
from journals.access.actors import Actor, Role
from journals.errors import NotFound
from journals.spec.errors import show


class Lockout(NamedTuple):
    user: str
    address: str
    until: datetime


def list_lockouts(*, actor: Actor) -> list[Lockout]:
    """Only those of users, since a name that is none may be a password typed in the wrong field."""
    actor.require(Role.ADMIN)
    if not apps.is_installed("axes"):
        return []
    from axes.helpers import get_cool_off
    from axes.models import AccessAttempt

    if not (cool_off := get_cool_off()):
        return []
    users = apps.get_model(settings.AUTH_USER_MODEL).objects.values("username")
    recent = AccessAttempt.objects.filter(attempt_time__gte=timezone.now() - cool_off, username__in=users)
    places = recent.order_by("username", "ip_address").values_list("username", "ip_address")
    locked = places.annotate(failures=Sum("failures_since_start"), last=Max("attempt_time"))
    return [
        Lockout(name, address or "", last + cool_off)
        for name, address, _, last in locked.filter(failures__gte=settings.AXES_FAILURE_LIMIT)
    ]


@transaction.atomic
def end_lockout(name: str, *, actor: Actor) -> None:
    if not (addresses := [each.address for each in list_lockouts(actor=actor) if each.user == name]):
        raise NotFound(f"{show(name)} is not locked out")
    from axes.utils import reset

    reset(username=name)
    audit.record(actor, "sign_in.unlock", name, before={"addresses": addresses})
