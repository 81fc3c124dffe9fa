"""Tokens for the REST API. Only a hash is stored; a token's first characters, its key, identify it."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone
from knox.crypto import hash_token
from knox.models import AuthToken

from journals.access.actors import Actor, Role
from journals.access.users import actor_for
from journals.errors import NotFound, Refused
from journals.spec.errors import SpecError, show

DEFAULT_TTL = timedelta(days=30)
MAX_TTL = timedelta(days=3650)


def issue_token(user: User, ttl: timedelta = DEFAULT_TTL, *, actor: Actor) -> tuple[AuthToken, str]:
    """The stored record and the token itself, which cannot be shown again. It acts as the user does."""
    actor.require(Role.VIEWER if user.username == actor.name else Role.ADMIN)
    if not timedelta(0) < ttl <= MAX_TTL:
        raise SpecError(f"must be more than 0 and at most {MAX_TTL.days}d", field="ttl")
    if not user.is_active:
        raise Refused(f"user {user} is inactive")
    if not actor_for(user).role:
        raise Refused(f"user {user} has no role; put them in the viewer, operator or admin group")
    AuthToken.objects.filter(expiry__lte=timezone.now()).delete()
    return AuthToken.objects.create(user, ttl)


def visible_tokens(*, actor: Actor) -> QuerySet[AuthToken]:
    """The unexpired ones, newest first: everyone's for an admin, otherwise the actor's own."""
    tokens = _unexpired().order_by("-created")
    return tokens if actor.has_role(Role.ADMIN) else tokens.filter(user__username=actor.name)


def revoke_token(key: str, *, actor: Actor) -> None:
    if not (key.isprintable() and visible_tokens(actor=actor).filter(token_key=key).delete()[0]):
        raise NotFound(f"there is no token with the key {show(key)}")


def find_token(token: str) -> AuthToken | None:
    """The record of a token that is good now."""
    return _unexpired().filter(digest=hash_token(token), user__is_active=True).first()


def _unexpired() -> QuerySet[AuthToken]:
    return AuthToken.objects.filter(expiry__gt=timezone.now()).select_related("user")
