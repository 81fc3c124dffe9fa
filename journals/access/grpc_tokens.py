"""Tokens for the sidecar. They are signed and not stored, so only a change of keys revokes one."""

import time
from datetime import timedelta

from journals.access.actors import Actor, Role
from journals.access.keys import auth_keys
from journals.access.reach import find_region
from journals.spec.errors import SpecError
from journals.spec.selectors import EVERYTHING, Selector
from journals.spec.tokens import Capability, Claims, sign


def issue_grpc_token(
    ttl: timedelta,
    *,
    actor: Actor,
    write: bool = False,
    selector: Selector = EVERYTHING,
    region: str = "",
    name: str = "",
) -> str:
    """With no region it reaches that of the sidecar that is called. `name` is who history says wrote."""
    actor.require(Role.ADMIN)
    if ttl < timedelta(seconds=1):
        raise SpecError("must be at least 1s", field="ttl")
    if not name.isprintable():
        raise SpecError("must be printable text", field="name")
    claims = Claims(
        capability=Capability.LIST | (Capability.APPLY if write else 0),
        expires_at=time.time() + ttl.total_seconds(),
        selector=selector,
        region=region and find_region(region, actor=actor).name,
        subject=name,
    )
    return sign(claims, auth_keys()[0])
