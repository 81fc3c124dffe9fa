"""Whether journals are in use: the one answer for policies, previews and deletions."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from journals import clock
from journals.catalog.documents import utc_text
from journals.catalog.planning import chunks
from journals.content.measuring import ask_usage
from journals.content.shards import STALE_AFTER, Shard, ask_consumers, consumer_problem, shards_of
from journals.content.usage import PENDING, Unknown, Usage, usage_of
from journals.models import Region
from journals.models.usage import ShardUse
from lifecycle.durations import SECOND, format_duration

DEFAULT_QUIET = timedelta(hours=24)
_SHARDS_NAMED = 3
_ROLES: dict[str, str] = {
    ShardUse.Role.SOURCE: "reads it",
    ShardUse.Role.RECOVERY_LOG: "keeps its recovery log in it",
}


class Why(StrEnum):
    SHARD = "shard"
    WRITTEN = "written"
    UNKNOWN = "unknown"


class Use(NamedTuple):
    why: Why
    # A clause about the journal, such as "shard billing-1 reads it".
    reason: str
    # With WRITTEN: when the quiet period ends, unless it is written again.
    quiet_at: datetime | None = None


def in_use(
    region: Region, names: Sequence[str], quiet_for: timedelta = DEFAULT_QUIET, *, ask: bool = False
) -> dict[str, Use]:
    """Those that a shard uses, that were written within the quiet period, or of which either is unknown.

    With `ask`, the broker and the consumers are asked now, so call it outside any transaction or lock.
    Nothing in a standalone region is in use, since nothing can be written there.
    """
    if not region.is_linked or not names:
        return {}
    consumed = used_by_shards(region, names, ask=ask)
    usage, now = (ask_usage if ask else usage_of)(region, names), clock.now()
    uses = {}
    for name, each in usage.items():
        found = [use for use in (consumed.get(name), _written(each, quiet_for, now)) if use]
        if found:
            uses[name] = min(found, key=lambda use: list(Why).index(use.why))
    return uses


def count_uses(region: Region, names: Sequence[str], quiet_for: timedelta = DEFAULT_QUIET) -> Counter[Why]:
    """`in_use` for a preview of any size, from what is stored. Each journal counts once."""
    counts: Counter[Why] = Counter()
    for chunk in chunks(names):
        counts.update(use.why for use in in_use(region, chunk, quiet_for).values())
    return counts


def used_by_shards(region: Region, names: Sequence[str], *, ask: bool = False) -> dict[str, Use]:
    """Even a disabled shard counts. While a consumer cannot be asked, all the rest are UNKNOWN."""
    if not region.is_linked:
        return {}
    if ask:
        ask_consumers(region, with_lag=False)
    uses = {}
    if problem := consumer_problem(region):
        uses = dict.fromkeys(names, Use(Why.UNKNOWN, f"whether a shard uses it is unknown: {problem}"))
    return uses | {name: Use(Why.SHARD, _shard_text(each)) for name, each in shards_of(region, names).items()}


def _written(usage: Usage | Unknown, quiet_for: timedelta, now: datetime) -> Use | None:
    if usage == PENDING:
        return None
    if isinstance(usage, Unknown):
        return Use(Why.UNKNOWN, f"its usage is unknown: {usage.reason}")
    if usage.written_at and (quiet_at := usage.written_at + quiet_for) > now:
        period = format_duration(quiet_for // timedelta(seconds=1) * SECOND)
        return Use(
            Why.WRITTEN, f"it was written within the last {period}, at {utc_text(usage.written_at)}", quiet_at
        )
    # Any write since the last check is unseen, and after this long the whole quiet period may be.
    if now - usage.checked_at > max(quiet_for, STALE_AFTER):
        return Use(Why.UNKNOWN, f"its usage is unknown: it was last checked at {utc_text(usage.checked_at)}")
    return None


def _shard_text(shards: list[Shard]) -> str:
    clauses = [f"shard {shard.id} {_ROLES[shard.role]}" for shard in shards[:_SHARDS_NAMED]]
    more = len(shards) - len(clauses)
    return ", ".join(clauses) + (f", and {more:,} more use it" if more else "")
