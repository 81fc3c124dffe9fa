"""Tokens for the sidecar. Their claims are stored, but not the signature that makes them tokens."""

import secrets
from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from journals import clock
from journals.access import audit
from journals.access.actors import Actor, Role
from journals.access.keys import auth_keys
from journals.access.reach import find_region
from journals.access.rights import cannot_issue
from journals.errors import NotFound
from journals.models.token import GrpcToken
from journals.spec.errors import MissingConsent, SpecError, show
from journals.spec.selectors import EVERYTHING, Selector
from journals.spec.tokens import Capability, Claims, sign

# A sidecar reads the expiry by its own clock, so a token is remembered for longer than any could be behind.
_REMEMBERED_FOR = timedelta(days=1)


@transaction.atomic
def issue_grpc_token(
    ttl: timedelta,
    *,
    actor: Actor,
    write: bool = False,
    selector: Selector | None = None,
    allow_wildcard: bool = False,
    region: str = "",
    name: str = "",
) -> str:
    """With no region it reaches that of the sidecar that is called. `name` is who history says wrote."""
    actor.require(Role.ADMIN)
    if ttl < timedelta(seconds=1):
        raise SpecError("must be at least 1s", field="ttl")
    if not name.isprintable():
        raise SpecError("must be printable text", field="name")
    if selector is not None and not selector.clauses:
        raise SpecError("is empty; leave it out for a token that reaches every journal", field="selector")
    if selector is not None and selector.is_wildcard and not allow_wildcard:
        raise MissingConsent(
            f"{show(selector.text)} matches any value of a label, as when a variable is unset",
            field="allow_wildcard",
        )
    now, selector = clock.now(), selector or EVERYTHING
    GrpcToken.objects.filter(expires_at__lt=now - _REMEMBERED_FOR).delete()
    token = GrpcToken.objects.create(
        key=secrets.token_hex(8),
        issuers=list(actor.people),
        name=name,
        region=region and find_region(region, actor=actor).name,
        selector=selector.text,
        write=write,
        created_at=now,
        expires_at=now + ttl,
    )
    audit.record(actor, "grpc_token.issue", token.key, after=_facts(token))
    capability = Capability.LIST | (Capability.APPLY if write else 0)
    claims = Claims(capability, token.expires_at.timestamp(), selector, token.region, name, token.key)
    return sign(claims, auth_keys()[0])


def live_grpc_tokens(*, actor: Actor) -> QuerySet[GrpcToken]:
    """Newest first."""
    actor.require(Role.ADMIN)
    tokens = GrpcToken.objects.filter(expires_at__gt=clock.now(), revoked=False)
    return tokens.exclude(key__in=[token.key for token in lapsed_grpc_tokens()]).order_by("-created_at")


@transaction.atomic
def revoke_grpc_token(key: str, *, actor: Actor) -> None:
    if not (key.isprintable() and (token := live_grpc_tokens(actor=actor).filter(key=key).first())):
        raise NotFound(f"there is no gRPC token with the key {show(key)}")
    end_grpc_tokens([token], actor)


def end_grpc_tokens(tokens: Iterable[GrpcToken], actor: Actor | str) -> None:
    for token in tokens:
        token.revoked = True
        token.save(update_fields=["revoked"])
        audit.record(actor, "grpc_token.revoke", token.key, before=_facts(token))


def grpc_tokens_of(name: str) -> list[GrpcToken]:
    """Those that stop with this user."""
    return [token for token in GrpcToken.objects.filter(revoked=False) if name in token.issuers]


def lapsed_grpc_tokens() -> list[GrpcToken]:
    """Those that are not yet revoked, though one of their issuers could no longer issue them."""
    has_lapsed = cache(cannot_issue)
    return [token for token in GrpcToken.objects.filter(revoked=False) if any(map(has_lapsed, token.issuers))]


def stopped_keys() -> frozenset[str]:
    """The `key` claims that a sidecar must refuse. It asks every few seconds, and never during a call."""
    lapsed = [token.key for token in lapsed_grpc_tokens()]
    return frozenset([*lapsed, *GrpcToken.objects.filter(revoked=True).values_list("key", flat=True)])


def _facts(token: GrpcToken) -> dict[str, Any]:
    return audit.facts_of(token, "name", "region", "selector", "write", "expires_at", "issuers")


def issuers_of(key: str) -> tuple[str, ...]:
    """For `Actor.issuers`. A token that others signed has none."""
    return tuple(GrpcToken.objects.filter(key=key).values_list("issuers", flat=True).first() or ())
