"""Signed reports to ALMANAC_WEBHOOK_URL. Each is stored with what it reports, and sent at least once."""

import hmac
import json
import time
import uuid
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings

from journals import clock
from journals.actions.inputs import time_text
from journals.clock import chores, scheduler
from journals.models import REMOVE, Action, Region
from lifecycle.scheduler import Entry, Transition

DELIVER = "deliver"
NOTICE = "notice"
TIMEOUT_SECONDS = 10
# The waits double from a second up to an hour, so this is about a day.
MAX_ATTEMPTS = 36
WARNING_TIME = timedelta(hours=24)
MAX_NAMES = 100

_MINUTE = timedelta(minutes=1)


class DeliveryError(Exception):
    """It leaves the URL out, since that is often a secret."""


def _url() -> str:
    """A project that embeds this app need not have the setting."""
    return getattr(settings, "ALMANAC_WEBHOOK_URL", "")


def notify(event: str, region: Region, **data: Any) -> None:
    if _url():
        now, id = clock.now(), uuid.uuid4().hex
        body = {"id": id, "event": event, "at": time_text(now), "region": region.name, **data}
        chores.at(f"{DELIVER}/{id}", now, DELIVER, body)


def plan_notices(region: Region, moments: Iterable[datetime]) -> None:
    """One notice for each minute in which deletions fall due. It reads the timers that are left by then."""
    if _url():
        soonest = clock.now() + timedelta(seconds=1)
        chores.schedule_many(
            Entry(
                f"{NOTICE}/{region.pk}/{time_text(minute)}",
                max(minute - WARNING_TIME, soonest),
                NOTICE,
                {"minute": time_text(minute)},
                region.name,
            )
            for minute in {moment.replace(second=0, microsecond=0) for moment in moments}
        )


def give_notice(region: Region, minute: datetime) -> None:
    due = scheduler.transitions.filter(region=region.name, due_at__gte=minute, due_at__lt=minute + _MINUTE)
    for action in Action.DELETE.value, REMOVE:
        timers = due.filter(arguments__action=action)
        if names := list(timers.order_by("group").values_list("group", flat=True).distinct()[:MAX_NAMES]):
            count = timers.values("group").distinct().count()
            notify(
                "deletions.upcoming",
                region,
                action=action,
                due_at=time_text(minute),
                count=count,
                journals=names,
            )


def deliver(transition: Transition) -> None:
    import requests  # slow to import, and only workers need it

    if not _url():
        return
    body, sent_at = json.dumps(transition.arguments).encode(), str(int(time.time()))
    signature = hmac.digest(settings.ALMANAC_WEBHOOK_SECRET.encode(), f"{sent_at}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "Almanac-Timestamp": sent_at,
        "Almanac-Signature": f"sha256={signature.hex()}",
    }
    try:
        with requests.post(
            _url(),
            body,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            allow_redirects=False,
            stream=True,
        ) as response:
            status = response.status_code
    except requests.RequestException as error:
        raise DeliveryError(f"the webhook could not be reached: {type(error).__name__}") from None
    if not 200 <= status < 300:
        raise DeliveryError(f"the webhook answered {status}")
