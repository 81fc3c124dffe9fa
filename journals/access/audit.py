"""The audit log: who changed what, for all that is no journal."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Model, Q, QuerySet

from journals import clock
from journals.access.actors import Actor, Role
from journals.models import Region
from journals.models.audit import AuditEntry
from journals.spec.diff import FieldChange
from lifecycle.durations import MICROSECOND, format_duration

Facts = Mapping[str, Any]

# The actor of what follows by itself from something else.
ALMANAC = "almanac"
EXPORT_PAGE = 2000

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


def search(
    *,
    actor: Actor,
    by: str = "",
    action: str = "",
    subject: str = "",
    region: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[AuditEntry]:
    """Newest first. `action` may be a kind alone, and `subject` a part of one."""
    actor.require(Role.ADMIN)
    entries = AuditEntry.objects.order_by("-id")
    if not f"{by}{action}{subject}{region}".isprintable():
        return entries.none()
    wanted = {"actor": by, "subject__icontains": subject, "region": region, "at__gte": since, "at__lt": until}
    entries = entries.filter(**{lookup: value for lookup, value in wanted.items() if value})
    return entries.filter(Q(action=action) | Q(action__startswith=f"{action}.")) if action else entries


def as_record(entry: AuditEntry) -> dict[str, Any]:
    return facts_of(entry, "id", "at", "actor", "action", "subject", "region", "before", "after")


def json_lines(entries: QuerySet[AuditEntry]) -> Iterator[str]:
    """Oldest first, a page at a time, so that no cursor stays open for a slow reader."""
    last = 0
    while page := list(entries.filter(id__gt=last).order_by("id")[:EXPORT_PAGE]):
        yield "".join(json.dumps(as_record(entry)) + "\n" for entry in page)
        last = page[-1].pk


def differences(entry: AuditEntry) -> list[FieldChange]:
    def text(value: object) -> str:
        return (
            ""
            if value is None
            else value
            if isinstance(value, str)
            else json.dumps(value, ensure_ascii=False)
        )

    before, after = entry.before or {}, entry.after or {}
    changes = (FieldChange(key, text(before.get(key)), text(after.get(key))) for key in before | after)
    return [change for change in changes if change.before != change.after]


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
            return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    text = str(value).encode(errors="replace").decode().replace("\0", "?")
    return _URL_CREDENTIALS.sub("", text)
