"""The sidecar's keys, how long history is kept, the webhook and the channels of notifications."""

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

# ALMANAC_CHANNEL_SHOP_ONCALL is the channel `shop-oncall`. Only a worker loads Apprise to read the URL.
ALMANAC_CHANNELS = {
    variable.removeprefix("ALMANAC_CHANNEL_").lower().replace("_", "-"): url.strip()
    for variable, url in sorted(os.environ.items())
    if variable.startswith("ALMANAC_CHANNEL_") and url.strip()
}
for _name, _url in ALMANAC_CHANNELS.items():
    if "://" not in _url:  # not echoed, since it is a secret
        raise ImproperlyConfigured(
            f"ALMANAC_CHANNEL_{_name.upper().replace('-', '_')} must be an Apprise URL, such as slack://TOKEN"
        )

ALMANAC_PUBLIC_URL = os.environ.get("ALMANAC_PUBLIC_URL", "").strip().rstrip("/")
if (ALMANAC_CHANNELS or ALMANAC_PUBLIC_URL) and not ALMANAC_PUBLIC_URL.startswith(("https://", "http://")):
    raise ImproperlyConfigured(
        "ALMANAC_PUBLIC_URL must say where the links in notifications lead, such as https://almanac.example.com"
    )
