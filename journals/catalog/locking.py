"""The region's lock, which makes its writers take turns."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from django.conf import settings
from django.db import OperationalError, connection, transaction

from journals.catalog import continuity
from journals.catalog.callers import current_caller
from journals.errors import NotFound, Unavailable
from journals.models import Region
from journals.models.region import Continuity
from lifecycle.scheduler import Postpone, is_lock_conflict, must_not_wait

# A wait is made of steps, between which a writer looks whether it should go on.
STEP_SECONDS = 2.0
# Requests share a few threads, of which no more than this wait longer than a step.
LONG_WAITS = 4
# How long a worker leaves a region alone whose lock is not being let go.
WORKER_REST_SECONDS = 1

_exclusive: ContextVar[tuple[ExitStack, Region] | None] = ContextVar("exclusive", default=None)
_long_waits: Counter[int] = Counter()  # by region
_long_waits_lock = threading.Lock()
_worker_gave_way_at: dict[int, int] = {}  # each region's revision then


def lock_seconds() -> float:
    return getattr(settings, "ALMANAC_LOCK_SECONDS", 30)


def idle_transaction_seconds() -> float:
    return getattr(settings, "ALMANAC_IDLE_TRANSACTION_SECONDS", 60)


@contextmanager
def locked(region: Region) -> Iterator[Region]:
    """A transaction that is the region's only writer, with the region as it now stands.

    The lock makes revisions commit in order. With a sequence instead, a watcher could pass over one.
    It raises Unavailable if the lock is not had in time, or if the caller has gone by then.
    """
    with transaction.atomic():
        current = _lock(region, skip_locked=True) or _wait(region)
        _worker_gave_way_at.pop(region.pk, None)
        if caller := current_caller.get():
            if caller.seconds_left() <= 0:
                raise Unavailable("the caller stopped waiting, so nothing was written")
            caller.has_begun = True
        if not getattr(current, "is_continuous", True):
            continuity.mend(current)
        yield current


def _lock(region: Region, *, skip_locked: bool = False) -> Region | None:
    """In SQL, since the ORM would take longer to build this than the database to run it."""
    columns = ", ".join(str(field.column) for field in Region._meta.concrete_fields)
    row = f"FROM {Region._meta.db_table} AS region WHERE id = %s"
    if connection.vendor != "postgresql":
        return next(iter(Region.objects.raw(f"SELECT {columns} {row}", [region.pk])), None)
    # Set here, at no further round trip, so that it also applies in another project and behind a pooler.
    limit = "set_config('idle_in_transaction_session_timeout', %s, true)"
    continuous = f"EXISTS (SELECT FROM {Continuity._meta.db_table} WHERE region_id = region.id)"
    lock = "FOR NO KEY UPDATE SKIP LOCKED" if skip_locked else "FOR NO KEY UPDATE"
    query = f"SELECT {columns}, {limit}, {continuous} AS is_continuous {row} {lock}"
    return next(iter(Region.objects.raw(query, [f"{idle_transaction_seconds():g}s", region.pk])), None)


def _wait(region: Region) -> Region:
    revision = Region.objects.filter(pk=region.pk).values_list("revision", flat=True).first()
    if revision is not None:
        current = _wait_as_worker(region, revision) if must_not_wait() else _wait_in_steps(region)
        if current:
            return current
    raise NotFound(f"region {region} has been removed")


def _wait_as_worker(region: Region, revision: int) -> Region | None:
    """The Scheduler keeps this wait short, but a backlog of such waits would still fill its threads."""
    if _worker_gave_way_at.get(region.pk) == revision:
        raise Postpone(WORKER_REST_SECONDS, f"region {region} is busy with another write", whole_region=True)
    try:
        return _lock(region)
    except OperationalError:
        _worker_gave_way_at[region.pk] = revision
        raise


def _wait_in_steps(region: Region) -> Region | None:
    caller, end = current_caller.get(), time.monotonic() + lock_seconds()
    with ExitStack() as place:
        # Where others have already waited long, a first step would only keep a thread from those who read.
        if has_place := not caller or _long_waits[region.pk] > 0:
            place.enter_context(_long_wait(region))
        while (left := min(end - time.monotonic(), caller.seconds_left() if caller else math.inf)) > 0:
            try:
                with _lock_timeout(min(left, STEP_SECONDS)):
                    return _lock(region)
            except OperationalError as error:
                if not is_lock_conflict(error):
                    raise
            if not has_place:
                place.enter_context(_long_wait(region))
                has_place = True
    raise _busy(region)


@contextmanager
def _long_wait(region: Region) -> Iterator[None]:
    places = 1 if current_caller.get() else 0  # a shell's or an outside call's thread is its own
    with _long_waits_lock:
        if places and _long_waits.total() >= LONG_WAITS:
            raise _busy(region)
        _long_waits[region.pk] += places
    try:
        yield
    finally:
        with _long_waits_lock:
            _long_waits[region.pk] -= places


@contextmanager
def _lock_timeout(seconds: float) -> Iterator[None]:
    """In a savepoint, since running out of time would otherwise break the transaction."""
    with transaction.atomic(), connection.cursor() as cursor:
        change = "SELECT current_setting('lock_timeout'), set_config('lock_timeout', %s, true)"
        before = cursor.execute(change, [f"{math.ceil(seconds * 1000)}ms"]).fetchone()[0]
        yield
        cursor.execute(change, [before])


def _busy(region: Region) -> Unavailable:
    return Unavailable(f"region {region} is busy with another write; try again")


@contextmanager
def exclusive(region: Region) -> Iterator[None]:
    """The lock for a write together with its bookkeeping, in either kind of region.

    In a standalone region they are one transaction. In a linked one the write steps outside, by `unlocked`.
    """
    if _exclusive.get():
        yield
        return
    with ExitStack() as lock:
        lock.enter_context(locked(region))
        token = _exclusive.set((lock, region))
        try:
            yield
        finally:
            _exclusive.reset(token)


@contextmanager
def unlocked() -> Iterator[None]:
    """For a call to a cluster or a store. It commits what `exclusive` has done, and locks again after."""
    if not (held := _exclusive.get()):
        yield
        return
    lock, region = held
    lock.close()
    token = _exclusive.set(None)
    try:
        yield
    finally:
        _exclusive.reset(token)
        lock.enter_context(locked(region))
