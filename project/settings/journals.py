"""The sidecar's keys, how long history is kept, and the webhook."""

import os

from django.core.exceptions import ImproperlyConfigured

from project.settings.environment import secret

ALMANAC_AUTH_KEYS = secret("ALMANAC_AUTH_KEYS")

_days = os.environ.get("ALMANAC_HISTORY_DAYS", "").strip() or "90"
if not (_days.isdecimal() and len(_days) <= 5 and int(_days)):
    raise ImproperlyConfigured(f"ALMANAC_HISTORY_DAYS is {_days!r}; expected a number from 1 to 99999")
ALMANAC_HISTORY_DAYS = int(_days)

ALMANAC_WEBHOOK_URL = os.environ.get("ALMANAC_WEBHOOK_URL", "").strip()
ALMANAC_WEBHOOK_SECRET = os.environ.get("ALMANAC_WEBHOOK_SECRET", "")
if ALMANAC_WEBHOOK_URL and not ALMANAC_WEBHOOK_URL.startswith(("https://", "http://")):
    raise ImproperlyConfigured("ALMANAC_WEBHOOK_URL must start with https:// or http://")
if ALMANAC_WEBHOOK_URL and not ALMANAC_WEBHOOK_SECRET:
    raise ImproperlyConfigured(
        "ALMANAC_WEBHOOK_SECRET is required with ALMANAC_WEBHOOK_URL; make one with `openssl rand -base64 48`"
    )
