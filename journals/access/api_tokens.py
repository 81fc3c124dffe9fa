"""Tokens for the REST API. Only a hash is stored; a token's first characters, its key, identify it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import timedelta
from functools import cache
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from knox.crypto import hash_token
from knox.models import AuthToken

from journals.access import audit
from journals.access.actors import Actor, Role
from journals.access.rights import actor_for, cannot_issue
from journals.errors import NotFound, Refused
from journals.models.token import TokenOrigin
from journals.spec.errors import SpecError, show

DEFAULT_TTL = timedelta(days=30)
MAX_TTL = timedelta(days=3650)
# A provider does not say when someone has left, so their tokens need a sign-in as recent as this.
SIGN_IN_LASTS = timedelta(days=30)


@transaction.atomic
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
    token, secret = AuthToken.objects.create(user, ttl)
    TokenOrigin.objects.create(token=token, issuers=list(actor.people))
    if not _live().filter(pk=token.pk).exists():
        raise Refused(f"user {user} has not signed in through the provider in {SIGN_IN_LASTS.days} days")
    audit.record(actor, "token.issue", token.token_key, after=_facts(token))
    return token, secret


def visible_tokens(*, actor: Actor) -> QuerySet[AuthToken]:
    """Newest first: everyone's for an admin, otherwise the actor's own."""
    tokens = _unexpired().filter(user__is_active=True).order_by("-created")
    return tokens if actor.has_role(Role.ADMIN) else tokens.filter(user__username=actor.name)


@transaction.atomic
def revoke_token(key: str, *, actor: Actor) -> None:
    if not (key.isprintable() and (tokens := visible_tokens(actor=actor).filter(token_key=key))):
        raise NotFound(f"there is no token with the key {show(key)}")
    end_tokens(tokens, actor)


def end_tokens(tokens: Iterable[AuthToken], actor: Actor | str) -> None:
    for token in tokens:
        audit.record(actor, "token.revoke", token.token_key, before=_facts(token))
        token.delete()


def find_token(token: str) -> AuthToken | None:
    """The record of a token that is good now."""
    found = _live().filter(digest=hash_token(token)).first()
    return None if not found or _has_lapsed(found, cannot_issue) else found


def actor_with(token: AuthToken) -> Actor:
    return replace(actor_for(token.user), issuers=issuers_of(token))


def issuers_of(token: AuthToken) -> tuple[str, ...]:
    """Empty for a token that is older than this record."""
    return tuple(token.origin.issuers) if hasattr(token, "origin") else ()


def issuer_of(token: AuthToken) -> str | None:
    return token.origin.issuer if hasattr(token, "origin") else None


def tokens_of(name: str) -> list[AuthToken]:
    """Those that stop with this user: their own, and those that they issued."""
    return [token for token in _unexpired() if name in (token.user.username, *issuers_of(token))]


def lapsed_tokens() -> list[AuthToken]:
    """Those with an issuer who could no longer issue them."""
    is_powerless = cache(cannot_issue)
    return [token for token in _unexpired() if _has_lapsed(token, is_powerless)]


def _has_lapsed(token: AuthToken, is_powerless: Callable[[str], bool]) -> bool:
    return any(name != token.user.username and is_powerless(name) for name in issuers_of(token))


def _unexpired() -> QuerySet[AuthToken]:
    return AuthToken.objects.filter(expiry__gt=timezone.now()).select_related("user", "origin")


def _live() -> QuerySet[AuthToken]:
    is_known = Q(user__identity=None) | Q(user__last_login__gt=timezone.now() - SIGN_IN_LASTS)
    return _unexpired().filter(is_known, user__is_active=True)


def _facts(token: AuthToken) -> dict[str, Any]:
    return {"user": token.user.username, "expires_at": token.expiry, "issuers": issuers_of(token)}
