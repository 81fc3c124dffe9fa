"""Storing and dropping timers. Whatever writes here holds the region's lock."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from hashlib import sha256
from typing import NamedTuple

from journals import clock
from journals.actions import notices
from journals.actions.orders import Order
from journals.actions.outcomes import Results, record
from journals.clock import scheduler
from journals.models import PURGE, REMOVE, UNDELETE, Action, Region, Result, Timer
from lifecycle.scheduler import Entry, Transition, scoped_key

FIRE = "fire"
# Added to the name of a handler that calls a cluster, and so runs under a lease and not in a transaction.
LINKED = ".linked"
# Likewise for a handler that calls stores, so that a store that hangs holds up no call to a cluster.
ON_STORES = ".stores"
HANDLERS = (FIRE, FIRE + LINKED, FIRE + ON_STORES)
WAIT_FOR_STORE = timedelta(seconds=30)
WAIT_FOR_CLUSTER = timedelta(seconds=5)
WAIT_FOR_EARLIER = timedelta(milliseconds=200)


# Timers that have come due with one order, by journal.
Run = dict[str, Transition]


class Deadline(NamedTuple):
    journal: str
    create_revision: int
    due_at: datetime


def wait_since(
    began_at: datetime, least: timedelta = WAIT_FOR_EARLIER, most: timedelta = timedelta(minutes=1)
) -> timedelta:
    """How long to wait before looking again. Most waits are short, and one that has lasted will last."""
    return min(max((clock.now() - began_at) / 4, least), most)


def order_key(timer: Transition) -> str:
    """The same for timers that have the same order."""
    return repr(sorted(item for item in timer.arguments.items() if item[0] not in ("create_revision", "due")))


def handler_for(name: str, region: Region, action: str = "") -> str:
    if action in (Action.PRUNE, PURGE):
        return name + ON_STORES
    return name + LINKED if region.is_linked else name


def slot_of(order: Order) -> str:
    """The part of a key that tells one journal's timers apart."""
    if order.policy_id:
        return policy_slot(order.policy_id, order.action)
    if order.update:
        return f"{order.action}/{sha256(' '.join(sorted(order.update)).encode()).hexdigest()[:16]}"
    return f"{REMOVE}/{Action.ERASE}" if order.action == REMOVE and order.erases else order.action


def policy_slot(policy_id: int, action: str = "") -> str:
    """A policy has one action at a time, so an edit that changes it replaces the timer."""
    return f"{action}/policy/{policy_id}" if action in (REMOVE, UNDELETE, PURGE) else f"policy/{policy_id}"


def key_of(region: Region, name: str, slot: str) -> str:
    return scoped_key(region.name, name, slot)


def arm(region: Region, order: Order, deadlines: Sequence[Deadline]) -> None:
    if not deadlines:
        return
    slot, handler, arguments = (
        slot_of(order),
        handler_for(FIRE, region, order.action),
        order.to_arguments(region),
    )
    scheduler.schedule_many(
        Entry(
            key_of(region, name, slot),
            due_at,
            handler,
            # `due` stays when an operator runs the timer early, and says which deadline it was armed for.
            arguments | {"create_revision": create_revision, "due": due_at.timestamp()},
            region.name,
            name,
        )
        for name, create_revision, due_at in deadlines
    )
    notices.plan(region, order.action, deadlines)


def timers_of(region: Region, names: Sequence[str]) -> list[Timer]:
    # Given the region or the scheduler too, a planner with stale statistics may scan all of their timers.
    timers = Timer.objects.filter(group__any_of=names).defer("traceparent")
    return [timer for timer in timers if timer.region == region.name and timer.scheduler == scheduler.name]


def drop(timers: Iterable[Timer], detail: str, result: str = Result.CANCELLED) -> list[Timer]:
    """Cancel those that have not started, tell their operations why, and return them."""
    by_key = {timer.key: timer for timer in timers}
    dropped = [by_key[key] for key in scheduler.cancel_many(by_key)]
    results: dict[int | None, Results] = defaultdict(dict)
    for timer in dropped:
        results[timer.operation_id][timer.journal] = result, detail
    for operation_id, outcomes in results.items():
        record(operation_id, outcomes, Result.SCHEDULED)
    return dropped


def revoke(region: Region, timers: Sequence[Timer], detail: str) -> list[Timer]:
    """`drop` for an operator's cancel, which must also reach the timers that a worker has taken.

    That worker is dead or is waiting for the region's lock, and its claim ends when the row is replaced.
    In a linked region it may already be calling the cluster, so those are not tried again but not returned.
    """
    dropped = drop(timers, detail)
    keys = {timer.key for timer in dropped}
    if not (taken := [timer for timer in timers if timer.key not in keys]):
        return dropped
    scheduler.schedule_many(Entry(timer.key, timer.due_at, timer.handler) for timer in taken)
    late = drop(taken, detail)
    return dropped if region.is_linked else dropped + late


def drop_replaced(region: Region, order: Order, names: Sequence[str]) -> list[Timer]:
    """An operator's request takes the place of any operator's timer for the same action. Returns those."""
    if not names:
        return []
    suffix = ":" + slot_of(order)
    earlier = [timer for timer in timers_of(region, names) if timer.key.endswith(suffix)]
    return drop(earlier, "a later request took its place")
