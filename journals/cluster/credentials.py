"""A cluster's keys or token, which are read from the environment and kept nowhere else."""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field

import jwt
from django.conf import settings

from journals.cluster.errors import ClusterError
from journals.spec.selectors import EVERYTHING
from journals.spec.tokens import Capability, Claims, TokenError, parse_keys, read_claims, sign, verify

_TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+", re.ASCII)
_ANONYMOUS = b"\0"
# A signed token outlives its call by this much, for a broker whose clock is ahead.
_SPARE_SECONDS = 60


@dataclass(frozen=True)
class Credentials:
    key: bytes = field(default=b"", repr=False)
    token: str = field(default="", repr=False)

    def bearer(self, capability: Capability, seconds: float) -> str:
        """A token for one call, or nothing for a cluster that asks for none."""
        if self.key:
            return sign(Claims(capability, time.time() + seconds + _SPARE_SECONDS), self.key)
        return self.token

    def is_limited(self) -> bool:
        """Whether the token has a selector, outside which a listing silently leaves everything out."""
        if not self.token:
            return False
        try:
            claims = read_claims(jwt.decode(self.token, options={"verify_signature": False}))
        except (jwt.InvalidTokenError, TokenError, KeyError):
            return True
        return claims.selector != EVERYTHING


def read_credentials(variable: str) -> Credentials:
    if not variable:
        return Credentials()
    if not (text := os.environ.get(variable, "").strip()):
        raise ClusterError(f"the variable {variable} is not set in this process")
    own_keys = parse_keys(settings.ALMANAC_AUTH_KEYS)
    # Shared keys would let every token of Almanac's go straight to the brokers, past holds and history.
    shared = ClusterError(f"{variable} holds one of Almanac's own secrets; a cluster needs keys of its own")
    if text == settings.SECRET_KEY:
        raise shared
    if _TOKEN.fullmatch(text):
        with suppress(TokenError):
            verify(text, own_keys)
            raise shared
        return Credentials(token=text)
    try:
        keys = [key for key in parse_keys(text) if key != _ANONYMOUS]
    except TokenError as error:
        raise ClusterError(f"{variable} must hold a token or base64 keys, but {error}") from None
    if set(keys) & set(own_keys):
        raise shared
    return Credentials(key=keys[0] if keys else b"")
