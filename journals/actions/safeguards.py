"""What is checked again before each wave of deletes, since a batch can run for minutes."""

import time
from collections.abc import Callable, Collection
from typing import cast

from django.dispatch import Signal

from journals.actions.inputs import require_writable
from journals.actions.orders import Order
from journals.actions.outcomes import among
from journals.actions.timers import timers_of
from journals.catalog.linked.sending import asking
from journals.catalog.planning import stored_journals
from journals.catalog.steps import Verdict, skipped
from journals.clock import scheduler
from journals.errors import CatalogError, Refused, Unavailable
from journals.models import PURGE, Action, DeletedJournal, Operation, OperationState, Region, Result, Timer
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import HOLD, labels_of
from lifecycle.models import State
from lifecycle.scheduler import keep_going

# In between, the link brings the cluster's changes into the catalog.
ASK_CLUSTER_SECONDS = 5.0

HELD = skipped("is held")

# Sent with `region` and `names`. A receiver returns the reason, by name, for each that it is about to hold.
holding = Signal()

# Why a journal keeps its files. `Unavailable` passes, and a verdict is no failure.
Halt = CatalogError | Verdict
# Given a name and its present spec (None if it has none), says why no more of its files may go.
Objection = Callable[[str, JournalSpec | None], Halt | None]


class Safeguards:
    """Make it before the journals are read, so that it misses no change."""

    def __init__(self, region: Region, order: Order, names: Collection[str]) -> None:
        self._region, self._order = region, order
        # What an operator asks for during a pause goes ahead.
        self._was_paused = scheduler.is_paused(region.name)
        running = [t for t in timers_of(region, list(names)) if t.state == State.RUNNING]
        self._timers = {t.pk: t.journal for t in running if t.action in (Action.PRUNE, PURGE)}
        self._revision = 0
        self._cluster_asked_at: float | None = None
        self._ticked_at = time.monotonic()

    def tick(self) -> None:
        """For a listing, which an order that is called off need not finish."""
        if time.monotonic() - self._ticked_at > 1:
            self._ticked_at = time.monotonic()
            self._check_order()

    def check(self, names: Collection[str], objection: Objection) -> dict[str, Halt]:
        try:
            self._check_order()
            on_cluster = self._specs_on_cluster(list(names))
        except CatalogError as problem:
            return dict.fromkeys(names, problem)
        halts = self._awaiting_holds(list(names))
        specs, held = self._from_catalog(list(names))
        for name, spec in (*specs.items(), *on_cluster.items()):
            if spec and any(label == HOLD for label, _ in labels_of(spec)):
                held.add(name)
            elif halt := objection(name, spec):
                halts[name] = halt
        return halts | dict.fromkeys(held, HELD) | self._cancelled(names)

    def _check_order(self) -> None:
        if not keep_going():
            raise Unavailable("its worker is stopping, and another will go on")
        if not self._was_paused and scheduler.is_paused(self._region.name):
            raise Unavailable(f"lifecycle is paused in region {self._region}")
        if self._order.operation_id and self._order.action == Action.PRUNE:
            stopped = Operation.objects.filter(pk=self._order.operation_id, state=OperationState.STOPPED)
            if stopped.exists():
                raise Refused("its operation was stopped")
        self._region = Region.objects.get(pk=self._region.pk)
        require_writable(self._region)

    def _specs_on_cluster(self, names: list[str]) -> dict[str, JournalSpec | None]:
        asked_at = self._cluster_asked_at
        if not self._region.is_linked or (asked_at and time.monotonic() - asked_at < ASK_CLUSTER_SECONDS):
            return {}
        with asking(self._region) as cluster:
            listed = cluster.look_up(names).journals
        self._cluster_asked_at = time.monotonic()
        specs = {name: JournalSpec.FromString(each.encoded_spec) for name, each in listed.items()}
        return {name: specs.get(name) for name in names}

    def _from_catalog(self, names: list[str]) -> tuple[dict[str, JournalSpec | None], set[str]]:
        """The specs, unless nothing has been written since the last time, and the names that are held."""
        if self._region.revision == self._revision:
            return {}, set()
        self._revision, journals = self._region.revision, stored_journals(self._region, names)
        held = {name for name, journal in journals.items() if journal.is_held}
        gone = DeletedJournal.objects.filter(region=self._region, name__any_of=names, held_at__isnull=False)
        specs = {name: journals[name].spec if name in journals else None for name in names}
        return specs, held.union(gone.values_list("name", flat=True))

    def _cancelled(self, names: Collection[str]) -> dict[str, Halt]:
        """A cancel takes the timer from its worker."""
        if not self._timers:
            return {}
        standing = set(Timer.objects.filter(id__any_of=list(self._timers)).values_list("pk", flat=True))
        gone = {name for pk, name in self._timers.items() if pk not in standing}
        return dict.fromkeys(gone.intersection(names), skipped("was cancelled while its files were going"))

    def _awaiting_holds(self, names: list[str]) -> dict[str, Halt]:
        problems: dict[str, Halt] = {}
        running = Operation.objects.filter(region=self._region, state=OperationState.RUNNING)
        for hold in running.filter(action=Action.HOLD, due_at=None):
            waiting = hold.outcomes.filter(among("journal", names), result=Result.WAITING)
            problem = Unavailable(f"{hold} has yet to place its holds")
            problems |= dict.fromkeys(waiting.values_list("journal", flat=True), problem)
        for _, reasons in holding.send(Region, region=self._region, names=names):
            problems |= {name: Unavailable(reason) for name, reason in cast(dict[str, str], reasons).items()}
        return problems
