"""Sending through Apprise. A message is stored first, and sent at least once."""

import logging
import re
import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING

from django.conf import settings
from django.db.models import Count

from journals import clock
from journals.actions import webhooks
from journals.clock import chores
from lifecycle.models import TransitionQuerySet
from lifecycle.scheduler import Transition

if TYPE_CHECKING:
    from prometheus_client import Metric

SEND = "send"
TIMEOUT_SECONDS = 20

# What begins a mention, a tag or a link in some chat program.
_ACTIVE = re.compile(r"[@<\]]|:(?=//)")


class SendError(Exception):
    """It leaves the URL out, since that is a secret."""


def _urls() -> dict[str, str]:
    """A project that embeds this app need not have the setting."""
    return getattr(settings, "ALMANAC_CHANNELS", {})


def names() -> list[str]:
    return list(_urls())


def as_text(words: str) -> str:
    """Apprise escapes markup, but leaves mentions and bare addresses. A zero-width space disarms those."""
    return _ACTIVE.sub("\\g<0>\u200b", " ".join(words.split()))


def post(channel: str, title: str, body: str, *, is_trouble: bool = False) -> None:
    message = {"title": f"Almanac: {title}", "body": body, "type": "warning" if is_trouble else "info"}
    chores.at(f"{SEND}/{uuid.uuid4().hex}", clock.now(), SEND, message, group=channel)


def _has_no_url(record: logging.LogRecord) -> bool:
    """Apprise quotes a URL that it cannot parse, secrets and all."""
    return not any(url.partition("://")[2] in record.getMessage() for url in _urls().values() if "://" in url)


def send(due: Transition) -> None:
    """Even a missing or wrong variable is tried again, since the next deploy may mend it."""
    import apprise  # slow to import, and only workers need it

    log = logging.getLogger("apprise")
    log.setLevel(logging.WARNING)  # below this, it logs URLs
    log.addFilter(_has_no_url)
    channel, message = due.group, due.arguments
    if channel not in _urls():
        raise SendError(f"the worker has no {_variable(channel)}")
    services = apprise.Apprise(
        asset=apprise.AppriseAsset(app_id="Almanac", app_desc="Almanac", http_redirects=False)
    )
    if not services.add(_urls()[channel]):
        raise SendError(f"Apprise does not understand {_variable(channel)}")
    if not services.notify(
        message["body"], message["title"], message["type"], "text", timeout=TIMEOUT_SECONDS
    ):
        raise SendError(f"channel {channel} did not accept a message; the worker's log has the reason")


class Problems:
    """Why messages are not getting through, read once for a whole list."""

    def __init__(self) -> None:
        self._errors = dict(_failing().order_by("id").values_list("group", "error"))

    def of(self, channel: str) -> str:
        if channel not in _urls():
            return f"{_variable(channel)} is not set"
        return self._errors.get(channel, "").partition("\n")[0].rpartition(f"{SendError.__name__}: ")[2]


def gauges() -> Iterator["Metric"]:
    from prometheus_client.core import GaugeMetricFamily

    meaning = "Messages that were given up on, or whose last attempt failed."
    family = GaugeMetricFamily("almanac_notifications_failed", meaning, labels=["channel"])
    counts = dict(_failing().order_by().values_list("group").annotate(count=Count("*")))
    webhook = chores.transitions.filter(handler=webhooks.DELIVER).exclude(error="").count()
    for channel, count in (dict.fromkeys(names(), 0) | counts | {"(webhook)": webhook}).items():
        family.add_metric([channel], count)
    yield family


def _failing() -> TransitionQuerySet:
    return chores.transitions.with_key_prefix(f"{SEND}/").exclude(error="")


def _variable(channel: str) -> str:
    return f"ALMANAC_CHANNEL_{channel.upper().replace('-', '_')}"
