"""The region's lock, which makes its writers take turns."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from django.db import transaction

from journals.errors import NotFound
from journals.models import Region

_exclusive: ContextVar[tuple[ExitStack, Region] | None] = ContextVar("exclusive", default=None)


@contextmanager
def locked(region: Region) -> Iterator[Region]:
    """A transaction that is the region's only writer, with the region as it now stands.

    The lock makes revisions commit in order. With a sequence instead, a watcher could pass over one.
    """
    with transaction.atomic():
        try:
            current = Region.objects.select_for_update(no_key=True).get(pk=region.pk)
        except Region.DoesNotExist:
            raise NotFound(f"region {region} has been removed") from None
        yield current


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
