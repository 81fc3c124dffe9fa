"""The shards that read a region's journals or keep their recovery logs there."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction

from journals import clock
from journals.cluster.errors import ClusterError
from journals.content.usage import Unknown, Usage, changed
from journals.models import Region
from journals.models.usage import Consumer, ShardUse

CALL_SECONDS = 5.0
CONSUMERS_AT_ONCE = 8
# The link asks far more often. A list of shards that is older says nothing about those added since.
STALE_AFTER = timedelta(minutes=15)


class Shard(NamedTuple):
    """One shard's use of one journal."""

    journal: str
    id: str
    role: str
    is_disabled: bool
    read_through: int | None
    consumer: str = ""

    def lag(self, usage: Usage | Unknown) -> int | None:
        """The bytes that it has yet to read, if that is known."""
        if self.read_through is None or not isinstance(usage, Usage):
            return None
        return min(max(usage.write_head - self.read_through, 0), usage.bytes)


_COLUMNS = ("journal", "shard", "role", "is_disabled", "read_through")


def shards_of(region: Region, names: Iterable[str]) -> dict[str, list[Shard]]:
    """Only for the journals that have any. `consumer_problem` says whether there may be more."""
    uses = ShardUse.objects.filter(consumer__region=region, journal__any_of=list(names)).order_by("shard")
    found = defaultdict(list)
    for row in uses.values_list(*_COLUMNS, "consumer__address"):
        found[row[0]].append(Shard._make(row))
    return dict(found)


def consumer_problem(region: Region) -> str:
    """Why shards may use journals unseen; blank if every consumer has answered lately."""
    return "; ".join(filter(None, map(problem_of, _consumers(region))))


def _consumers(region: Region) -> list[Consumer]:
    """A standalone region has at most the demo's, which is not there to be asked."""
    return list(Consumer.objects.filter(region=region)) if region.is_linked else []


def problem_of(consumer: Consumer) -> str:
    if consumer.problem:
        return f"consumer {consumer} could not be asked, since {consumer.problem}"
    if not consumer.checked_at or clock.now() - consumer.checked_at > STALE_AFTER:
        return f"consumer {consumer} has not been asked {'lately' if consumer.checked_at else 'yet'}"
    return ""


def ask_consumers(region: Region, *, with_lag: bool = True) -> None:
    """Store each one's shards, or its problem. Call it outside any transaction."""

    def ask(consumer: Consumer) -> list[Shard] | ClusterError:
        try:
            return list_shards(region, consumer, with_lag=with_lag)
        except ClusterError as error:
            return error

    asked_at = clock.now()
    consumers = _consumers(region)
    with ThreadPoolExecutor(CONSUMERS_AT_ONCE) as threads:
        answers = list(threads.map(ask, consumers))
    for consumer, answer in zip(consumers, answers, strict=True):
        # An answer that was overtaken by a later one must not replace it.
        row = Consumer.objects.filter(pk=consumer.pk).exclude(checked_at__gt=asked_at)
        with transaction.atomic():
            names = []
            if isinstance(answer, ClusterError):
                row.update(problem=str(answer))
            elif row.update(problem="", checked_at=asked_at):
                names = _store(consumer, answer, with_lag)
            if isinstance(answer, ClusterError) != bool(problem_of(consumer)):
                changed.send(Region, region=region, names=None)
            elif names:
                changed.send(Region, region=region, names=names)


def list_shards(region: Region, consumer: Consumer, *, with_lag: bool = False) -> list[Shard]:
    """Raises ClusterError."""
    from journals.cluster import consumers  # workers fork, and gRPC must not be loaded before they do

    with closing(
        consumers.ConsumerClient(consumer.address, consumer.keys_from or region.keys_from)
    ) as client:
        specs = client.list_shards(CALL_SECONDS)
        running = [spec.id for spec in specs if with_lag and not spec.disable]
        offsets = client.read_through(running, CALL_SECONDS)
    uses = []
    for spec in specs:
        if log := consumers.recovery_log(spec):
            uses.append(Shard(log, spec.id, ShardUse.Role.RECOVERY_LOG, spec.disable, None))
        # A shard may read one journal several times over, under suffixes. The slowest reading counts.
        read: dict[str, list[int]] = defaultdict(list)
        for source in spec.sources:
            offset = max(offsets.get(spec.id, {}).get(source.journal, 0), source.min_offset)
            read[consumers.source_journal(source)].append(offset)
        for name, each in read.items():
            through = min(each) if spec.id in offsets else None
            uses.append(Shard(name, spec.id, ShardUse.Role.SOURCE, spec.disable, through))
    return uses


def _store(consumer: Consumer, uses: Sequence[Shard], with_lag: bool) -> list[str]:
    """Returns the journals that gained or lost a shard."""
    compared = _COLUMNS if with_lag else _COLUMNS[:-1]
    rows = ShardUse.objects.filter(consumer=consumer)
    stored = {row[1:]: row[0] for row in rows.values_list("id", *compared)}
    listed = {use[: len(compared)] for use in uses}
    if gone := [stored[use] for use in stored.keys() - listed]:
        rows.filter(id__any_of=gone).delete()
    ShardUse.objects.bulk_create(
        ShardUse(consumer=consumer, **dict(zip(compared, use, strict=True))) for use in listed - stored.keys()
    )
    # Without how far each has read, which changes all the time.
    gained_or_lost = {use[:3] for use in stored} ^ {use[:3] for use in listed}
    return sorted({str(journal) for journal, *_ in gained_or_lost})
