"""The audit log: who changed what, for all that is no journal."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Model

from journals import clock
from journals.access.actors import Actor
from journals.models import Region
from journals.models.audit import AuditEntry
from lifecycle.durations import MICROSECOND, format_duration

Facts = Mapping[str, Any]

_URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")


def record(
    actor: Actor | str,
    action: str,
    subject: object = "",
    *,
    region: Region | None = None,
    before: Facts | None = None,
    after: Facts | None = None,
) -> None:
    """Call it in the transaction that makes the change. An edit that changed nothing is left out.

    `action` is a kind and a verb, such as `policy.edit`. Give it no secret.
    """
    if before is not None and before == after:
        return
    AuditEntry.objects.create(
        at=clock.now(),
        actor=_plain(actor if isinstance(actor, str) else actor.name),
        action=action,
        subject=_plain(str(subject)),
        region=region.name if region else "",
        before=_plain(before),
        after=_plain(after),
    )


def facts_of(row: Model, *fields: str) -> dict[str, Any]:
    """A copy of these attributes, which later edits of the row leave alone."""
    return _plain({field: getattr(row, field) for field in fields})


def _plain(value: Any) -> Any:
    """As JSON that any database can store."""
    match value:
        case None | bool() | int() | float():
            return value
        case Mapping():
            return {_plain(str(key)): _plain(inner) for key, inner in value.items()}
        case list() | tuple():
            return [_plain(inner) for inner in value]
        case timedelta():
            return format_duration(value // timedelta(microseconds=1) * MICROSECOND)
        case datetime():
            return value.isoformat(timespec="seconds")
    text = str(value).encode(errors="replace").decode().replace("\0", "?")
    return _URL_CREDENTIALS.sub("", text)
