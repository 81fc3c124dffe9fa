"""Calls handlers on what the queue has handed over."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

from django.db import connection, transaction

from lifecycle.models import State, Transition
from lifecycle.scheduler import store
from lifecycle.scheduler.activity import Activity
from lifecycle.scheduler.handlers import Handler, Postpone, Problems
from lifecycle.scheduler.lateness import Lateness
from lifecycle.scheduler.queue import Queue, describe

logger = logging.getLogger("lifecycle.scheduler")

# Handlers that share a commit hold each other's locks, and hide each other's effects, for about this long.
SHARED_COMMIT_SECONDS = 0.1

active_handlers: ContextVar[tuple[Handler, ...]] = ContextVar("active_handlers", default=())
_renew_lease: ContextVar[Callable[[], bool]] = ContextVar("renew_lease")
_limits_waits: ContextVar[bool] = ContextVar("limits_waits", default=False)


def must_not_wait() -> bool:
    """Whether this is a handler's own transaction, in which a wait for a lock is cut short and retried."""
    return _limits_waits.get()


def keep_going() -> bool:
    """For a leased handler to ask between its steps, in its own thread. Asking keeps its lease alive.

    False once its worker is stopping, or has lost the lease. It should then raise Postpone.
    """
    return _renew_lease.get(lambda: True)()


class Runner:
    """A row is deleted before its handler is called, so the handler may schedule that key again."""

    def __init__(self, queue: Queue, activity: Activity, lateness: Lateness) -> None:
        self.queue = queue
        self.activity = activity
        self.lateness = lateness

    def should_stop(self) -> bool:
        return self.activity.stopped

    def take(self, only: Mapping[str, object]) -> list[Transition]:
        return self.queue.take(only)

    def run_next(self, only: Mapping[str, object]) -> bool:
        """Run one unit of due work in this thread. False if there was none."""
        with self.activity.working():
            with store.writers_turn():
                if self.should_stop() or not (taken := self.take(only)):
                    return False
                if not self.queue.handlers[taken[0].handler].lease:
                    self.run(taken)
                    return True
            self.run(taken)
            return True

    def run(self, taken: list[Transition]) -> None:
        if taken[0].state == State.RUNNING:
            self._wait_for(taken[-1])
            self._run_together(self.queue.handlers[taken[0].handler], taken)
            return
        waiting = deque(taken)
        deadline = time.monotonic() + SHARED_COMMIT_SECONDS
        while waiting and not self.should_stop() and time.monotonic() < deadline:
            self._wait_for(waiting[0])
            self._share_a_commit(waiting, deadline)
        self.queue.release(waiting)

    def _wait_for(self, transition: Transition) -> None:
        while (early := transition.run_at - self.queue.clock.now()) > timedelta(0):
            time.sleep(early.total_seconds())

    def _share_a_commit(self, waiting: deque[Transition], deadline: float) -> None:
        """Run from the front of `waiting` until one fails, the next is not yet due, or time is up."""
        started: list[Transition] = []
        problem = commit_error = None
        try:
            with _transaction():
                while waiting and problem is None and not self.should_stop():
                    started.append(waiting.popleft())
                    problem = self._call_in_savepoint(started[-1])
                    if time.monotonic() > deadline or (
                        waiting and waiting[0].run_at > self.queue.clock.now()
                    ):
                        break
        except Exception as error:
            if not started:
                raise
            logger.exception("transition.commit_failed", extra={"scheduler": self.queue.name})
            commit_error = error
        if problem is not None:
            self.queue.report({started[-1]: problem})
        if commit_error:  # such as a deferred constraint, which does not say whose it is
            self.queue.retry_alone(started, describe(commit_error))

    def _call_in_savepoint(self, transition: Transition) -> Exception | None:
        earlier_hooks = len(connection.run_on_commit)
        try:
            if store.start_reserved(transition):
                self._call(self.queue.handlers[transition.handler], [transition])
        except Exception as problem:
            store.undo_start()
            del connection.run_on_commit[earlier_hooks:]
            return problem
        return None

    def _run_together(self, handler: Handler, transitions: list[Transition]) -> None:
        """One call. If a batch raises, its halves are tried apart until the cause is alone."""
        if self.should_stop():
            self.queue.release(transitions)
            return
        try:
            if handler.lease:
                self._call_under_lease(handler, transitions)
            else:
                self._call_in_transaction(handler, transitions)
            return
        except Exception as problem:
            if len(transitions) == 1 or isinstance(problem, Postpone) or store.is_lock_conflict(problem):
                self.queue.report(dict.fromkeys(transitions, problem))
                return
        middle = len(transitions) // 2
        for half in transitions[:middle], transitions[middle:]:
            if own := self.queue.renew(half, handler):
                self._run_together(handler, own)

    def _call_in_transaction(self, handler: Handler, transitions: list[Transition]) -> None:
        with _transaction():
            deleted = store.delete_running(transitions)
            if own := [each for each in transitions if each.id in deleted]:
                problems = self._call(handler, own)
                unfinished = {each: problems[each.key] for each in own if each.key in problems}
                # A conflict is a key that the handler has scheduled again, which wins.
                Transition.objects.bulk_create(unfinished, ignore_conflicts=True)
                self.queue.report(unfinished)

    def _call_under_lease(self, handler: Handler, transitions: list[Transition]) -> None:
        now, renewed_at, is_own = self.queue.clock.now, self.queue.clock.now(), True

        def renew() -> bool:
            nonlocal renewed_at, is_own
            if is_own and handler.lease and now() - renewed_at > handler.lease / 4:
                renewed_at, is_own = now(), bool(self.queue.renew(transitions, handler))
            return is_own and not self.should_stop()

        outer = _renew_lease.set(renew)
        try:
            problems = self._call(handler, transitions)
        finally:
            _renew_lease.reset(outer)
        if finished := [each for each in transitions if each.key not in problems]:
            store.delete_running(finished)
        self.queue.report({each: problems[each.key] for each in transitions if each.key in problems})

    def _call(self, handler: Handler, transitions: list[Transition]) -> Problems:
        started_at = self.queue.clock.now()
        outer = active_handlers.set((*active_handlers.get(), handler))
        try:
            problems = handler.call(transitions)
        finally:
            active_handlers.reset(outer)
        if connection.needs_rollback:  # Django would roll back without a word, and leave the row taken
            raise transaction.TransactionManagementError(f"handler {handler.name!r} broke its transaction")
        self.lateness.observe(started_at - each.due_at for each in transitions if each.key not in problems)
        return problems


@contextmanager
def _transaction() -> Iterator[None]:
    inside_callers = connection.in_atomic_block
    with transaction.atomic():
        if not inside_callers:
            store.limit_lock_waits()
        outer = _limits_waits.set(must_not_wait() or not inside_callers)
        try:
            yield
        finally:
            _limits_waits.reset(outer)
