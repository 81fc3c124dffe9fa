"""What an operator should know before an action goes ahead."""

from collections import Counter
from collections.abc import Iterator

from django.db.models import QuerySet

from journals.access.actors import Actor
from journals.access.authors import covers
from journals.actions import timers
from journals.actions.inputs import time_text
from journals.actions.orders import Order
from journals.actions.outcomes import Effect, among
from journals.actions.performing import rehearse
from journals.actions.pins import Pin
from journals.actions.updates import updater
from journals.catalog.conditions import specs_of
from journals.catalog.planning import chunks
from journals.catalog.reads import select
from journals.content.totals import total_of
from journals.content.use import Why, count_uses
from journals.errors import NotFound
from journals.models import (
    DELETIONS,
    UNDO,
    Action,
    Change,
    Journal,
    JournalState,
    Operation,
    Region,
    Result,
    Timer,
)
from journals.operations import undoing
from journals.spec.edits import without_suspend
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import CONTENT_TYPE, RECOVERY_LOG
from journals.spec.sizes import rough_size

SAMPLE = 10
STORES_SHOWN = 5

_EVERYONE = Actor.unlimited("")


def sample(operation: Operation, *, actor: Actor) -> list[Effect]:
    """What the operation would now do to its first few journals."""
    if not covers(actor, operation.region, operation.scopes):
        raise NotFound(f"there is no {operation}")
    return effects(operation, list(operation.outcomes.values_list("journal", "create_revision")[:SAMPLE]))


def effects(operation: Operation, journals: list[tuple[str, int]]) -> list[Effect]:
    """For some of its journals, each a name and a create revision."""
    pins = {name: Pin(created) for name, created in journals}
    if operation.action == UNDO:
        return undoing.rehearse(operation, pins)
    return rehearse(operation.region, pins, Order.of(operation))


def warnings_of(operation: Operation) -> list[str]:
    """About all of its journals, where a sample shows only a few."""
    region, order = operation.region, Order.of(operation)
    names = operation.outcomes.values("journal")
    action = operation.action
    if action == UNDO and "delete" in operation.reversals:
        created = Change.objects.filter(
            region=region, revision=operation.undoes_revision or 0, state_before=""
        )
        action, names = Action.DELETE, created.values("journal")  # type: ignore[assignment]
    journals = select(region, actor=_EVERYONE).filter(name__in=names)
    found = warnings(region, order, journals, action)
    if action != operation.action:
        found.insert(0, "The journals that the revision created are deleted with no grace.")
    if action == Action.ERASE and (count := operation.total - journals.count()):
        found.append(f"Includes the content of {_counted(count, 'journal')} deleted earlier.")
    if count := operation.spared_logs:
        found.append(
            f"Spares {_counted(count, 'recovery log')}. To include such a log, name it, "
            f"or select {CONTENT_TYPE}={RECOVERY_LOG}."
        )
    return found


def warnings(region: Region, order: Order, journals: QuerySet[Journal], action: str = "") -> list[str]:
    """`action` is what the order comes to, where that is not its own."""
    action, names = action or order.action, list(journals.order_by().values_list("name", flat=True))
    found = [] if order.action == UNDO or order.policy_id else list(_timers_replaced(region, order, names))
    if action in (Action.FREEZE, *DELETIONS) and region.is_linked and names:
        found += _use(region, order, journals, names)
    if action == Action.DELETE:
        serving = journals.exclude(state=JournalState.PENDING)
        if count := sum(not spec.fragment.stores for _, _, spec in specs_of(serving)):
            found.append(f"Content goes with {_counted(count, 'journal')}, for want of a store.")
    if any("store" in path for path in order.update):
        found += _stores_dropped(order, journals)
    if order.discard_unstored:
        found.append("Content that is not yet stored is discarded, and cannot be restored.")
    return found


def _use(region: Region, order: Order, journals: QuerySet[Journal], names: list[str]) -> Iterator[str]:
    uses, total = count_uses(region, names), total_of(region, journals)
    kinds = {Why.WRITTEN: "written in the last 24 hours", Why.SHARD: "used by a shard"}
    found = ", ".join(f"{uses[why]:,} {text}" for why, text in kinds.items() if uses[why])
    in_use = f"In use: {uses[Why.WRITTEN] + uses[Why.SHARD]:,} of {len(names):,}" + (found and f" ({found})")
    yield in_use + (f"; unknown for {uses[Why.UNKNOWN]:,}." if uses[Why.UNKNOWN] else ".")
    if total.bytes is None:
        yield "Content: unknown."
    else:
        unknown = f", and an unknown amount in {_counted(total.unknown, 'journal')}" * bool(total.unknown)
        yield f"Content: {rough_size(total.bytes)}{unknown}."
    if uses[Why.SHARD] and order.action != Action.FREEZE and not order.even_if_used:
        yield "A journal that a shard uses is refused, without consent to delete it even if it is used."


def _timers_replaced(region: Region, order: Order, journals: list[str]) -> Iterator[str]:
    slot = Timer.objects.filter(key__endswith=":" + timers.slot_of(order))
    count, first = 0, None
    for names in chunks(journals):
        for place, *timer in slot.filter(group__any_of=names).values_list(
            "region", "due_at", "arguments__actor"
        ):
            if place == region.name:
                count, first = count + 1, min(timer, first or timer)
    if first and count == 1:
        yield f"Replaces the {order.action} that {first[1]} had scheduled for {time_text(first[0])}."
    elif first:
        yield f"Replaces {count:,} earlier {order.action} timers, the first due at {time_text(first[0])}."


def _stores_dropped(order: Order, journals: QuerySet[Journal]) -> Iterator[str]:
    apply, dropped = updater(order.update), Counter[str]()
    for _, _, spec in specs_of(journals):
        before = set(spec.fragment.stores)
        apply(spec)
        dropped.update(before.difference(spec.fragment.stores))
    for url, count in dropped.most_common(STORES_SHOWN):
        yield f"Drops store {url} from {_counted(count, 'journal')}, so that its content there is hidden."
    if len(dropped) > STORES_SHOWN:
        yield f"Drops {_counted(len(dropped) - STORES_SHOWN, 'more store')}."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def edited_since(operation: Operation) -> list[str]:
    """Its journals that have changed since it was shown, in a way that could have changed someone's mind.

    A suspension, a deletion, or a protection that it does not lift gives it no more to do.
    """
    if operation.revision is None:
        return []
    harmless = {Action.HOLD.value, Action.FREEZE.value} - {undoing.OPPOSITES.get(operation.action)}
    changes = Change.objects.filter(region=operation.region, revision__gt=operation.revision)
    changes = changes.exclude(action__in=harmless).exclude(state_before="")
    rows = changes.exclude(state_after__in=["", JournalState.DELETING]).values_list(
        "journal", "state_before", "encoded_before", "encoded_after"
    )
    edited = {
        name
        for name, state, before, after in rows.iterator(5000)
        if state in (JournalState.PENDING, JournalState.DELETING) or _bare(before) != _bare(after)
    }
    waiting = operation.outcomes.filter(result=Result.WAITING).values_list("journal", flat=True)
    return [name for names in chunks(sorted(edited)) for name in waiting.filter(among("journal", names))]


def _bare(encoded: bytes | memoryview | None) -> JournalSpec:
    return without_suspend(JournalSpec.FromString(bytes(encoded or b"")))
