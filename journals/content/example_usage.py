"""Made-up usage and shards for the demo's journals. Whatever shows them says that they are examples."""

import random
from datetime import timedelta

from journals import clock
from journals.content.totals import total_of
from journals.models import Journal, Region
from journals.models.usage import Consumer, DailyTotal, Reading, ShardUse, Sweep

DAYS = 30
# By the start of a name: about how many GiB a journal has, and how long it has been idle.
_KINDS = {
    "recovery/": (0.4, timedelta(minutes=1)),
    "scratch/": (30, timedelta(days=45)),
    "tenants/alder/": (120, timedelta(minutes=2)),
    "tenants/birch/": (9, timedelta(hours=5)),
    "tenants/cedar/": (0.05, timedelta(days=70)),
}
_FRAGMENT_BYTES = 2**27


def add_example_usage(region: Region) -> None:
    now, journals = clock.now(), Journal.objects.filter(region=region)
    Sweep.objects.create(region=region, is_example=True, checked_at=now, finished_at=now)
    readings = {}
    for journal in journals:
        gibibytes, idle = next(kind for prefix, kind in _KINDS.items() if journal.name.startswith(prefix))
        scale = random.Random(journal.name).uniform(0.6, 1.4)
        size = int(gibibytes * scale * 2**30)
        readings[journal.name] = Reading(
            journal=journal,
            region=region,
            journal_name=journal.name,
            read_at=now,
            bytes=size,
            unstored_bytes=size % _FRAGMENT_BYTES if idle < timedelta(hours=1) else 0,
            fragments=size // _FRAGMENT_BYTES + 1,
            write_head=size,
            idle_since=now - idle * scale,
        )
    Reading.objects.bulk_create(readings.values())
    _add_shards(region, readings)
    total = total_of(region, journals)
    DailyTotal.objects.bulk_create(
        DailyTotal(
            region=region,
            day=now.date() - timedelta(days=ago),
            journals=total.journals,
            unknown=0,
            bytes=int((total.bytes or 0) * 0.98**ago),
            fragments=int((total.fragments or 0) * 0.98**ago),
        )
        for ago in range(DAYS)
    )


def _add_shards(region: Region, readings: dict[str, Reading]) -> None:
    consumer = Consumer.objects.create(region=region, address="example")
    for number, lag in enumerate([0, 48 * 2**20]):
        shard, source = f"shard-{number:03}", readings[f"tenants/alder/orders/part-{number:03}"]
        ShardUse.objects.bulk_create(
            [
                ShardUse(
                    consumer=consumer,
                    shard=shard,
                    is_disabled=False,
                    journal=name,
                    role=role,
                    read_through=offset,
                )
                for name, role, offset in [
                    (source.journal_name, ShardUse.Role.SOURCE, source.write_head - lag),
                    (f"recovery/billing/{shard}", ShardUse.Role.RECOVERY_LOG, None),
                ]
            ]
        )
