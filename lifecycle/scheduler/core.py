"""The Scheduler."""

import inspect
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from django.db import connection, transaction
from django.db.models import QuerySet

from lifecycle.clock import Clock, Delay, as_timedelta, require_aware
from lifecycle.models import Pause, State, TransitionQuerySet
from lifecycle.scheduler import settling, store
from lifecycle.scheduler.activity import Activity
from lifecycle.scheduler.entries import (
    MAX_KEY_BYTES,
    MAX_NAME_BYTES,
    Arguments,
    Entry,
    HandlerOrName,
    check_text,
    encode_arguments,
    scoped_key,
)
from lifecycle.scheduler.handlers import Destination, Handler
from lifecycle.scheduler.lateness import Lateness
from lifecycle.scheduler.queue import Queue
from lifecycle.scheduler.runner import Runner, active_handlers
from lifecycle.scheduler.tracing import current_traceparent

Function = TypeVar("Function", bound=Callable[..., Any])

_live: "WeakKeyDictionary[Scheduler, None]" = WeakKeyDictionary()


def schedulers() -> list["Scheduler"]:
    """Every Scheduler in this process, oldest first."""
    return [scheduler for reference in _live.keyrefs() if (scheduler := reference())]


def stop_all(timeout: Delay | None = None) -> bool:
    """Stop every Scheduler in this process. False if a handler is still running after `timeout`."""
    for scheduler in schedulers():
        scheduler.stop(0)
    started = time.monotonic()
    return all(
        each.stop(
            None if timeout is None else as_timedelta(timeout).total_seconds() + started - time.monotonic()
        )
        for each in schedulers()
    )


class Scheduler:
    """Calls registered handlers later, at most one pending call for each key.

    Every write joins the caller's transaction. Schedulers of the same name, in any process, share their work.
    """

    def __init__(self, name: str, clock: Clock | None = None) -> None:
        self.name = check_text("a scheduler's name", name, MAX_NAME_BYTES)
        self.queue = Queue(name, Clock())
        self.activity = Activity()
        self.lateness = Lateness()
        self.runner = Runner(self.queue, self.activity, self.lateness)
        self._registered: dict[HandlerOrName, Handler] = {}
        self._discards_new_work = False
        if clock:
            self.clock = clock
        _live[self] = None

    @property
    def clock(self) -> Clock:
        return self.queue.clock

    @clock.setter
    def clock(self, clock: Clock) -> None:
        self.queue.clock = clock
        clock.attach(self)

    @property
    def transitions(self) -> TransitionQuerySet:
        return self.queue.rows()

    def handler(
        self,
        name: str,
        *,
        batch: int | None = None,
        lease: Delay | None = None,
        destination: Destination = "region",
        max_attempts: int = 10,
        protected: bool = False,
    ) -> Callable[[Function], Function]:
        """Register a function under a name that rows keep across deploys.

        It is given a Transition, inside the transaction that deletes it. With `batch` it is given a list of
        up to that many, of one region, and may return exceptions by key for those that it could not do.
        With `lease` it is called outside any transaction, and again if it has not returned in that time.
        That is for calls to outside systems: a worker makes them on threads of their own, a few at a time
        for each value of the transitions' `destination` field.
        With `protected` the admin page does not cancel it, since its app relies on its running.
        """
        check_text("a handler's name", name, MAX_NAME_BYTES)

        def register(function: Function) -> Function:
            if not name or name in self._registered:
                raise ValueError(f"scheduler {self.name!r} needs a new name for each handler, not {name!r}")
            if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
                raise TypeError(f"handler {name!r} must be a plain function, not async or a generator")
            length = None if lease is None else as_timedelta(lease)
            handler = Handler(name, function, batch, length, destination, max_attempts, protected)
            self.queue.handlers[name] = self._registered[name] = handler
            self._registered.setdefault(function, handler)
            return function

        return register

    def protected_handlers(self) -> list[str]:
        return [name for name, handler in self.queue.handlers.items() if handler.protected]

    def after(
        self,
        key: str,
        delay: Delay,
        handler: HandlerOrName,
        arguments: Arguments | None = None,
        *,
        region: str = "",
        group: str = "",
    ) -> None:
        """Schedule a call, in place of any under `key`. On the real clock a zero delay runs it inline."""
        delay = as_timedelta(delay)
        connection.ensure_connection()  # through which the clock is read
        entry = Entry(key, self.clock.now() + delay, handler, arguments, region, group)
        registered = self._find(handler)
        # A handler that schedules itself with no delay would otherwise recurse without end.
        if delay > timedelta(0) or not self.clock.moves_by_itself or registered in active_handlers.get():
            self.schedule_many([entry])
        elif registered.lease and connection.in_atomic_block:
            self.schedule_many([entry])
            transaction.on_commit(partial(self.runner.run_next, {"key =": key}), robust=True)
        else:
            self._run_inline(entry)

    def at(
        self,
        key: str,
        due_at: datetime,
        handler: HandlerOrName,
        arguments: Arguments | None = None,
        *,
        region: str = "",
        group: str = "",
    ) -> None:
        """Like `after`, but never inline: a time in the past is for the next free worker."""
        self.schedule_many([Entry(key, due_at, handler, arguments, region, group)])

    def after_scoped(
        self,
        region: str,
        id: str,
        transition: str,
        delay: Delay,
        handler: HandlerOrName,
        arguments: Arguments | None = None,
        *,
        group: str = "",
    ) -> None:
        self.after(scoped_key(region, id, transition), delay, handler, arguments, region=region, group=group)

    def schedule_many(self, entries: Iterable[Entry]) -> None:
        """All or none. Of entries with the same key, the last wins."""
        self.queue.ring(*{row.due_at for row in self._store(entries)})

    def cancel(self, key: str) -> bool:
        """True if there was a pending or failed transition, whose handler will now never run."""
        return bool(self.cancel_many([key]))

    def cancel_scoped(self, region: str, id: str, transition: str) -> bool:
        return self.cancel(scoped_key(region, id, transition))

    def cancel_many(self, keys: Iterable[str]) -> set[str]:
        """The keys that were cancelled."""
        chunks = list(_chunks(keys))
        with transaction.atomic() if len(chunks) > 1 else nullcontext():
            return {key for chunk in chunks for key in store.delete_unstarted(self.name, chunk)}

    def run_now(self, keys: Iterable[str]) -> int:
        """Make pending transitions due now, for a worker to run. Returns how many there were."""
        return self._make_due(keys, State.PENDING, due_at=self.clock.now())

    def retry(self, keys: Iterable[str]) -> int:
        """Give failed transitions all their attempts again, starting now. Returns how many there were."""
        return self._make_due(keys, State.FAILED, attempts=0, error="", due_at=self.clock.now())

    def pending_count(self) -> int:
        return self.transitions.pending().count()

    def pause(self, region: str | None = None) -> None:
        """Start nothing, in any process, until `resume`. Scheduling and cancelling go on."""
        if not self._pauses().filter(region=region).exists():
            Pause.objects.create(scheduler=self.name, region=region)

    def resume(self, region: str | None = None) -> None:
        """Undo the `pause` that had the same argument."""
        self._pauses().filter(region=region).delete()
        self.queue.ring(self.clock.now())

    def is_paused(self, region: str | None = None) -> bool:
        """Whether the whole scheduler is paused, or else this region."""
        return not {None, region}.isdisjoint(self._pauses().values_list("region", flat=True))

    def settle(self) -> None:
        """Run what is outstanding now: on the real clock by waiting its delays out, on a mock what is due."""
        settling.settle([self.runner])

    def advance_and_settle(self, delay: Delay) -> None:
        self.clock.advance(delay)
        self.settle()

    def stop(self, timeout: Delay | None = None, *, cancel_pending: bool = False) -> bool:
        """Start nothing more in this process, and wait for what is running. False if `timeout` passed first.

        Rows stay for other workers. With `cancel_pending` they go, and later calls store nothing.
        """
        self.activity.stopped = True
        self._discards_new_work |= cancel_pending
        finished = self.activity.wait(None if timeout is None else as_timedelta(timeout).total_seconds())
        if cancel_pending:  # after the wait, so as to include what the last handlers scheduled or put back
            self.cancel_many(self.transitions.pending().values_list("key", flat=True))
        return finished

    def run_next(self, key: str | None = None) -> bool:
        """Run one unit of due work in this thread, whenever it was scheduled. False if there was none.

        With `key`, only that transition, taking it back first if its worker has died.
        """
        if key is None:
            return self.runner.run_next({})
        self.queue.recover()
        return self.runner.run_next({"key =": key})

    def _run_inline(self, entry: Entry) -> None:
        with self.activity.working():
            with transaction.atomic():  # so that no worker takes it first
                stored = self._store([entry])
                taken = [] if self.activity.stopped else self.queue.take({"key =": entry.key})
            if taken:
                self.runner.run(taken)
            elif stored:
                self.queue.ring(entry.due_at)

    def _store(self, entries: Iterable[Entry]) -> list[store.Row]:
        by_key = {entry.key: self._check(entry) for entry in entries}
        if self._discards_new_work:
            return []
        rows = [by_key[key] for key in sorted(by_key)]  # writers that lock in one order cannot deadlock
        with transaction.atomic() if len(rows) > 1 else nullcontext():
            store.upsert(self.name, current_traceparent(), rows)
        return rows

    def _check(self, entry: Entry) -> store.Row:
        return store.Row(
            check_text("key", entry.key, MAX_KEY_BYTES),
            self._find(entry.handler).name,
            encode_arguments(entry.arguments),
            check_text("region", entry.region, MAX_NAME_BYTES),
            check_text("group", entry.group, MAX_NAME_BYTES),
            require_aware(entry.due_at).astimezone(UTC),
        )

    def _find(self, handler: HandlerOrName) -> Handler:
        if handler not in self._registered:
            raise ValueError(f"{handler!r} is not a registered handler of scheduler {self.name!r}")
        return self._registered[handler]

    def _make_due(self, keys: Iterable[str], state: State, **fields: object) -> int:
        now = self.clock.now()
        rows = self.transitions.exclude(state__in=set(State) - {state})
        with transaction.atomic():
            count = sum(
                rows.filter(key__in=chunk).update(state=State.PENDING, run_at=now, **fields)
                for chunk in _chunks(keys)
            )
            self.queue.ring(now)
        return count

    def _pauses(self) -> QuerySet[Pause]:
        return Pause.objects.filter(scheduler=self.name, handler="")


def _chunks(keys: Iterable[str]) -> Iterator[list[str]]:
    if isinstance(keys, str):
        raise TypeError(f"expected a list of keys, not the text {keys!r}")
    ordered = sorted({check_text("key", key, MAX_KEY_BYTES) for key in keys})
    for start in range(0, len(ordered), store.ROWS_PER_STATEMENT):
        yield ordered[start : start + store.ROWS_PER_STATEMENT]
