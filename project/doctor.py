"""Checks each part that Almanac relies on, from this machine and with this environment."""

import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from django.conf import settings
from django.db import Error, connection

from journals import clock
from journals.catalog.callers import serving
from journals.catalog.linked.links import link_status
from journals.catalog.locking import locked
from journals.content.checkup import check_cluster, check_consumer
from journals.content.registry import check_store
from journals.errors import CatalogError, Unavailable
from journals.models import Region
from journals.models.store import Store
from journals.worker.housekeeping import PING
from lifecycle.clock import database_time
from lifecycle.models import Transition
from project.database import explain, schema_fault

PATIENCE_SECONDS = 5
# gRPC tokens are checked by each machine's own clock, with five seconds of leeway.
MAX_SKEW_SECONDS = 2
CHECKS_AT_ONCE = 8

Check = Callable[[], str | None]


class Fault(Exception):
    """What is wrong, and what to do about it."""


class Finding(NamedTuple):
    part: str
    is_well: bool
    detail: str


def examine() -> Iterator[Finding]:
    yield (database := _run("database", _database))
    yield _run("redis", _redis)
    if database.is_well:
        checks = [("workers", _workers), ("clock", _clock), ("failed work", _failed_work), *_region_checks()]
        with ThreadPoolExecutor(CHECKS_AT_ONCE) as threads:
            yield from threads.map(_run, *zip(*checks, strict=True))


def _run(part: str, check: Check) -> Finding:
    try:
        return Finding(part, True, check() or "")
    except (Fault, CatalogError) as fault:
        return Finding(part, False, str(fault))
    except Error as error:
        return Finding(part, False, f"{explain(error)}; check that it is running, and is the primary")
    finally:
        connection.close()


def _region_checks() -> Iterator[tuple[str, Check]]:
    for region in Region.objects.prefetch_related("consumers"):
        yield f"region {region}", partial(_lock, region)
        if region.is_linked:
            yield f"region {region}: link", partial(_link, region)
            yield f"region {region}: cluster and keys", partial(check_cluster, region)
        for consumer in region.consumers.all():
            yield f"region {region}: consumer {consumer}", partial(check_consumer, consumer)
    for store in Store.objects.select_related("region"):
        yield f"region {store.region}: store {store.url}", partial(check_store, store)


def _database() -> str:
    if fault := schema_fault():
        raise Fault(fault)
    Region.objects.filter(pk=0).update(writable=False)  # changes nothing, but a standby refuses it
    if settings.STANDALONE:
        return f"SQLite in {settings.DATA_DIR}"
    with connection.cursor() as cursor:
        used, limit = cursor.execute(
            "SELECT count(datname), current_setting('max_connections')::int FROM pg_stat_activity"
        ).fetchone()
    if used > 0.9 * limit:
        raise Fault(f"{used} of {limit} connections are in use; raise max_connections, or use PgBouncer")
    return f"PostgreSQL, with {used} of {limit} connections in use"


def _redis() -> str | None:
    if settings.CELERY_BROKER_URL == "memory://":
        return "not used, since REDIS_URL is unset"
    import redis

    limits = {"socket_timeout": PATIENCE_SECONDS, "socket_connect_timeout": PATIENCE_SECONDS}
    try:
        with redis.Redis.from_url(settings.CELERY_BROKER_URL, **limits) as client:
            client.set("almanac-doctor", "", ex=1)
    except redis.ReadOnlyError:
        raise Fault("it is a read-only replica; point REDIS_URL at the primary") from None
    except redis.OutOfMemoryError:
        raise Fault("it is full; raise its maxmemory. Almanac's own keys can be flushed") from None
    except redis.RedisError as error:
        raise Fault(f"{str(error).rstrip('.')}; check REDIS_URL, and that Redis is running") from None
    return None


def _workers() -> None:
    key, end = f"{PING}/{uuid.uuid4().hex}", time.monotonic() + PATIENCE_SECONDS
    if clock.chores.is_paused():
        raise Fault(f"{clock.chores.name} is paused; resume it on the admin's Scheduler page")
    clock.chores.at(key, clock.now(), PING)
    while clock.chores.transitions.filter(key=key).exists():
        if time.monotonic() > end and clock.chores.cancel(key):
            raise Fault(f"none answered within {PATIENCE_SECONDS} s; start one with `almanac serve worker`")
        time.sleep(0.05)


def _clock() -> None:
    connection.ensure_connection()
    database_time.synchronize()
    if abs(skew := database_time.skew().total_seconds()) > MAX_SKEW_SECONDS:
        side = "ahead of" if skew > 0 else "behind"
        raise Fault(f"this machine is {abs(skew):,.0f} s {side} the database; run NTP on both")


def _failed_work() -> None:
    if count := Transition.objects.failed().count():
        raise Fault(f"{count:,} used all their attempts; see why, and retry, on the admin's Scheduler page")


def _lock(region: Region) -> None:
    try:
        with serving(PATIENCE_SECONDS), locked(region):
            pass
    except Unavailable:
        raise Fault(
            f"a write has had its lock for over {PATIENCE_SECONDS} s; unless that is a large apply, "
            "look for a stopped process in pg_stat_activity"
        ) from None


def _link(region: Region) -> str | None:
    if (link := link_status(region)) and (link.detail or not link.follower):
        raise Fault(link.detail or "no process has taken it up yet; run `almanac serve link`")
    return link.state if link else None
