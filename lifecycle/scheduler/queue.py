"""Takes due transitions for a worker, and puts back those that it did not finish.

Taking counts the attempt in a commit of its own, so a handler that kills its worker cannot loop for ever.
"""

import logging
import traceback
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import takewhile

from django.db import connection, transaction
from django.db.models import F

from lifecycle.clock import Clock
from lifecycle.models import Pause, State, Transition, TransitionQuerySet
from lifecycle.scheduler import alarm, store
from lifecycle.scheduler.handlers import GiveUp, Handler, Postpone
from lifecycle.scheduler.lanes import Lane

logger = logging.getLogger("lifecycle.scheduler")

# Each takes a savepoint, and PostgreSQL slows down past 64 of those in a transaction.
TRANSITIONS_PER_COMMIT = 60
# How long a dead or slow worker keeps what it took. The row that is running is safe: it is locked.
RESERVATION = timedelta(seconds=3)
# About as long as taking lasts, so that a handler starts on time.
TAKE_AHEAD = timedelta(milliseconds=3)
LOCK_CONFLICT_DELAY = timedelta(milliseconds=50)
MAX_ERROR_LENGTH = 8000
INTERRUPTED = "Interrupted: its worker died, lost the database or ran out of time."


def back_off(attempts: int) -> timedelta:
    return timedelta(seconds=min(2 ** (attempts - 1), 3600))


class Queue:
    def __init__(self, name: str, clock: Clock) -> None:
        self.name = name
        self.clock = clock
        self.handlers: dict[str, Handler] = {}

    def rows(self) -> TransitionQuerySet:
        return Transition.objects.filter(scheduler=self.name)

    def known(self) -> TransitionQuerySet:
        """A handler that this process lacks is left for one that has it."""
        return self.rows().filter(handler__in=list(self.handlers))

    def waiting(
        self, conditions: Mapping[str, object], *, limit: int, lock: bool = False, avoid: Sequence[Lane] = ()
    ) -> list[store.Waiting]:
        """What this process will run once it is due, in order."""
        handlers, now = list(self.handlers), self.clock.now()
        return store.select_waiting(self.name, handlers, now, conditions, limit=limit, lock=lock, avoid=avoid)

    def ring(self, *moments: datetime) -> None:
        if self.clock.moves_by_itself:
            alarm.ring_after_commit(self.name, moments)

    def take(
        self,
        only: Mapping[str, object],
        *,
        until: datetime | None = None,
        call_for_help: bool = False,
        avoid: Sequence[Lane] = (),
    ) -> list[Transition]:
        """The next unit of work: one batch, one lease, one retry, or several that may share a commit.

        With `until`, the unit may be about to come due, and those that share may be due as late as that.
        Each keeps in `run_at` the time before which it must not start.
        """
        now = self.clock.now()
        soon = now + TAKE_AHEAD if until else now
        inside_callers = connection.in_atomic_block
        with transaction.atomic():
            within_reach = {**only, "run_at <=": max(soon, until or now)}
            heads = self.waiting(within_reach, limit=TRANSITIONS_PER_COMMIT + 1, lock=True, avoid=avoid)
            if not heads or heads[0].run_at > soon:
                return []
            handler, unit = self.handlers[heads[0].handler], self._unit(heads, {**only, "run_at <=": soon})
            if call_for_help and (heads[-1] not in unit or len(unit) == handler.batch):
                self.ring(now)
            if not handler.lease and not inside_callers:  # a crash can then lose only the count of attempts
                store.commit_without_waiting_for_disk()
            state = State.RESERVED if handler.shares_commits and len(unit) > 1 else State.RUNNING
            return store.mark_taken(unit, state, self.clock.now() + (handler.lease or RESERVATION))

    def _unit(self, heads: list[store.Waiting], due: Mapping[str, object]) -> list[store.Waiting]:
        first = heads[0]
        if first.attempts:  # a retry goes alone, so that it cannot bring others down again
            return [first]
        if batch := self.handlers[first.handler].batch:
            alike = {"handler =": first.handler, "region =": first.region, "attempts =": 0}
            if self.handlers[first.handler].destination == "group":
                alike['"group" ='] = first.group
            return self.waiting({**due, **alike}, limit=batch, lock=True)
        sharing = takewhile(lambda row: self.handlers[row.handler].shares_commits and not row.attempts, heads)
        return list(sharing)[:TRANSITIONS_PER_COMMIT] or [first]

    def renew(self, transitions: Sequence[Transition], handler: Handler) -> list[Transition]:
        """Extend the time for those that are still this worker's, and return them."""
        with transaction.atomic():
            ids = self._lock_own(transitions)
            Transition.objects.filter(id__in=ids).update(
                run_at=self.clock.now() + (handler.lease or RESERVATION)
            )
        return [each for each in transitions if each.id in ids]

    def release(self, transitions: Sequence[Transition]) -> None:
        """Give back transitions that were never started."""
        if transitions:
            self._put_back(transitions, attempts=transitions[0].attempts - 1)

    def retry_alone(self, transitions: Sequence[Transition], error: str) -> None:
        """One of these is to blame. Each keeps its attempt, and so is next taken by itself."""
        self._put_back(transitions, error=error)

    def report(self, problems: Mapping[Transition, Exception]) -> None:
        by_problem: dict[Exception, list[Transition]] = {}
        for transition, problem in problems.items():
            by_problem.setdefault(problem, []).append(transition)
        for problem, transitions in by_problem.items():
            first = transitions[0]
            if isinstance(problem, Postpone):
                self._postpone(transitions, problem)
            elif isinstance(problem, GiveUp):
                self._put_back(transitions, state=State.FAILED, error=_storable(str(problem)))
            elif store.is_lock_conflict(problem):
                self._put_back(
                    transitions, self.clock.now() + LOCK_CONFLICT_DELAY, attempts=first.attempts - 1
                )
            else:
                fields = {"scheduler": self.name, "key": first.key, "attempt": first.attempts}
                logger.error("transition.failed", exc_info=problem, extra=fields)
                self._fail(transitions, describe(problem))

    def recover(self) -> None:
        """Put back what was taken by a worker that has not been heard from."""
        expired = self.known().taken().filter(run_at__lte=self.clock.now())
        if not expired.exists():
            return
        with store.writers_turn():
            abandoned = list(expired.only("handler", "attempts"))
            if first_attempts := [each for each in abandoned if each.attempts == 1]:
                self.retry_alone(first_attempts, INTERRUPTED)
            for transition in abandoned:
                if transition.attempts > 1:
                    self._fail([transition], INTERRUPTED)

    def _postpone(self, transitions: list[Transition], postpone: Postpone) -> None:
        first, until = transitions[0], self.clock.now() + postpone.delay
        if postpone.whole_region:
            lane = {"scheduler": self.name, "region": first.region, "handler": first.handler}
            if not Pause.objects.filter(**lane).update(until=until):
                Pause.objects.create(**lane, until=until)
        run_at = None if postpone.whole_region else until
        self._put_back(
            transitions, run_at, attempts=first.attempts - 1, error=_storable(str(postpone) or "Postponed.")
        )

    def _fail(self, transitions: Sequence[Transition], error: str) -> None:
        first = transitions[0]
        if first.attempts < self.handlers[first.handler].max_attempts:
            self._put_back(transitions, self.clock.now() + back_off(first.attempts), error=error)
        else:
            self._put_back(transitions, state=State.FAILED, error=error)

    def _put_back(
        self,
        transitions: Sequence[Transition],
        run_at: datetime | None = None,
        state: State = State.PENDING,
        **fields: object,
    ) -> None:
        """With no `run_at`, they have their old place in the line."""
        with transaction.atomic():
            own = Transition.objects.filter(id__in=self._lock_own(transitions))
            if own.update(state=state, run_at=run_at or F("due_at"), **fields) and state == State.PENDING:
                self.ring(run_at or self.clock.now())

    def _lock_own(self, transitions: Sequence[Transition]) -> set[int]:
        """A locked row is running elsewhere or being replaced. If that rolls back, `recover` has it."""
        rows = Transition.objects.filter(id__in=[each.id for each in transitions])
        rows = rows.filter(attempts=transitions[0].attempts).exclude(state__in=[State.PENDING, State.FAILED])
        return set(rows.select_for_update(skip_locked=True).values_list("id", flat=True))


def describe(error: Exception) -> str:
    """The error itself, then its traceback."""
    return _storable(
        "".join([*traceback.format_exception_only(error), "\n", *traceback.format_exception(error)])
    )


def _storable(text: str) -> str:
    return text[:MAX_ERROR_LENGTH].replace("\0", "\\0").encode(errors="backslashreplace").decode()
