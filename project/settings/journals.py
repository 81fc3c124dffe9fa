"""The sidecar's keys, how long history is kept, and the webhook."""

import os

from django.core.exceptions import ImproperlyConfigured

from project.settings.environment import secret


def _number(variable: str, default: int) -> int:
    text = os.environ.get(variable, "").strip() or str(default)
    if not (text.isdecimal() and len(text) <= 5 and int(text)):
        raise ImproperlyConfigured(f"{variable} is {text!r}; expected a number from 1 to 99999")
    return int(text)


ALMANAC_AUTH_KEYS = secret("ALMANAC_AUTH_KEYS")
ALMANAC_HISTORY_DAYS = _number("ALMANAC_HISTORY_DAYS", 90)
ALMANAC_USAGE_RATE = _number("ALMANAC_USAGE_RATE", 200)

ALMANAC_WEBHOOK_URL = os.environ.get("ALMANAC_WEBHOOK_URL", "").strip()
ALMANAC_WEBHOOK_SECRET = os.environ.get("ALMANAC_WEBHOOK_SECRET", "")
if ALMANAC_WEBHOOK_URL and not ALMANAC_WEBHOOK_URL.startswith(("https://", "http://")):
    raise ImproperlyConfigured("ALMANAC_WEBHOOK_URL must start with https:// or http://")
if ALMANAC_WEBHOOK_URL and not ALMANAC_WEBHOOK_SECRET:
    raise ImproperlyConfigured(
        "ALMANAC_WEBHOOK_SECRET is required with ALMANAC_WEBHOOK_URL; make one with `openssl rand -base64 48`"
    )
