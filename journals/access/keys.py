"""The keys that sign and verify this installation's gRPC tokens."""

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from journals.spec.tokens import TokenError, parse_keys

MIN_KEY_BYTES = 32


def auth_keys() -> list[bytes]:
    """The first one signs."""
    try:
        keys = parse_keys(getattr(settings, "ALMANAC_AUTH_KEYS", ""))
        if b"\0" in keys:
            raise TokenError("anonymous access (AA==) is not supported")
        if min(map(len, keys)) < MIN_KEY_BYTES:
            raise TokenError(f"each key must hold at least {MIN_KEY_BYTES} bytes")
    except TokenError as error:
        raise ImproperlyConfigured(
            f"ALMANAC_AUTH_KEYS: {error}; make a key with `openssl rand -base64 48`"
        ) from None
    return keys
