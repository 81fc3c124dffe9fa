"""Gazette's tokens: JWTs that carry capabilities and a selector."""

import base64
import enum
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf import json_format

from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import LabelSelector
from journals.spec.selectors import EVERYTHING, Selector

LEEWAY_SECONDS = 5


class Capability(enum.IntFlag):
    LIST = 2
    APPLY = 4
    READ = 8
    APPEND = 16


class TokenError(Exception):
    pass


@dataclass(frozen=True)
class Claims:
    capability: int
    expires_at: float
    selector: Selector = EVERYTHING
    # Almanac's additions; a broker ignores them.
    region: str = ""
    subject: str = ""
    # Names a token that Almanac signed, so that it can be revoked.
    key: str = ""


def parse_keys(text: str) -> list[bytes]:
    """Base64 keys, separated by commas or white space. Errors never repeat a key."""
    keys = []
    for number, key in enumerate(text.replace(",", " ").split(), start=1):
        try:
            keys.append(base64.b64decode(key, validate=True))
        except ValueError:
            raise TokenError(f"key {number} is not base64") from None
    if not keys:
        raise TokenError("there is no key")
    return keys


def sign(claims: Claims, key: bytes) -> str:
    import jwt  # it loads `cryptography`, which would slow the start of every command

    payload = {
        "cap": int(claims.capability),
        "sel": json_format.MessageToDict(claims.selector.to_proto()),
        "iat": int(time.time()),
        "exp": int(claims.expires_at),
    }
    optional = {"region": claims.region, "sub": claims.subject, "jti": claims.key}
    return jwt.encode(payload | {name: value for name, value in optional.items() if value}, key, "HS256")


def verify(token: str, keys: Sequence[bytes]) -> Claims:
    import jwt

    for key in keys:
        try:
            payload = jwt.decode(
                token,
                key,
                algorithms=["HS256", "HS384"],
                leeway=LEEWAY_SECONDS,
                options={"require": ["exp"], "verify_aud": False},
            )
        except jwt.InvalidSignatureError:
            continue
        except jwt.InvalidTokenError as error:
            raise TokenError(f"the token is not valid: {error}") from None
        return read_claims(payload)
    raise TokenError("the token is not signed with a known key")


def read_claims(payload: dict[str, Any]) -> Claims:
    capability, region, subject = payload.get("cap", 0), payload.get("region", ""), payload.get("sub", "")
    if not isinstance(capability, int) or capability < 0:
        raise TokenError("the token's `cap` is not a set of capability bits")
    if not all(isinstance(text, str) and text.isprintable() for text in (region, subject)):
        raise TokenError("the token's `region` and `sub` must be printable text")
    selector = payload.get("sel")
    if not isinstance(selector, dict | None):
        raise TokenError("the token's `sel` is not a selector")
    try:
        parsed = Selector.from_proto(json_format.ParseDict(selector or {}, LabelSelector()))
    except (json_format.ParseError, SpecError, TypeError) as error:
        raise TokenError(f"the token's `sel` is not a selector: {error}") from None
    key = payload.get("jti", "")  # other signers put what they like there
    return Claims(capability, float(payload["exp"]), parsed, region, subject, key if key.isalnum() else "")
