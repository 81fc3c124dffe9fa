"""Journals as JSON together with their usage, for the shell and the REST API."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from journals.catalog.documents import journal_to_dict, utc_text
from journals.content.shards import consumer_problem, shards_of
from journals.content.usage import Unknown, Usage, usage_of_journals
from journals.models import Journal, Region

_ROWS_AT_ONCE = 2_000


def with_usage(region: Region, rows: Iterable[Any]) -> Iterator[tuple[Any, Usage | Unknown]]:
    rest = iter(rows)
    while batch := list(islice(rest, _ROWS_AT_ONCE)):
        usage = usage_of_journals(region, batch)
        yield from ((row, usage[row.name]) for row in batch)


def documents(region: Region, rows: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """From Journals, or `document_rows`."""
    return (journal_to_dict(row) | usage_fields(usage) for row, usage in with_usage(region, rows))


def usage_fields(usage: Usage | Unknown) -> dict[str, Any]:
    if isinstance(usage, Unknown):
        return {"usage": None, "usage_unknown": usage.reason}
    figures = {
        "bytes": usage.bytes,
        "fragments": usage.fragments,
        "written_at": usage.written_at and utc_text(usage.written_at),
        "checked_at": utc_text(usage.checked_at),
    }
    return {"usage": figures | {"example": True} if usage.is_example else figures, "usage_unknown": None}


def usage_document(region: Region, journal: Journal) -> dict[str, Any]:
    """All that is known of one journal's content and use."""
    usage = usage_of_journals(region, [journal])[journal.name]
    document = {"name": journal.name, **usage_fields(usage)}
    if isinstance(usage, Usage):
        document["usage"] |= {"unstored_bytes": usage.unstored_bytes, "write_head": usage.write_head}
    shards = [
        {
            "id": shard.id,
            "consumer": shard.consumer,
            "role": shard.role,
            "disabled": shard.is_disabled,
            "lag": shard.lag(usage),
        }
        for shard in shards_of(region, [journal.name]).get(journal.name, ())
    ]
    return document | {"shards": shards, "shards_unknown": consumer_problem(region) or None}
