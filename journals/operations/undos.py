"""Asking for an undo: which journals it is for, and what it will do to them."""

from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from journals.access.actors import Actor
from journals.access.authors import require_control
from journals.actions.orders import Order
from journals.catalog.history import list_changes
from journals.errors import NotFound, Refused
from journals.models import (
    DELETIONS,
    UNDO,
    Action,
    Change,
    JournalState,
    Operation,
    OperationState,
    Outcome,
    Region,
    Result,
)
from journals.models.operation import BEING_DELETED
from journals.operations.managing import confirm, create, stop
from journals.spec.edits import MAX_REVISION
from journals.spec.errors import show


def _why_no_undo(operation: Operation) -> str:
    if operation.action == UNDO:
        return f"{operation} is itself an undo; run the first action again instead"
    if operation.action == Action.PRUNE:
        return f"{operation} is a prune, which cannot be undone; stopping it leaves what it has not reached"
    if not operation.finished_at:
        return f"{operation} is {operation.state}; stop it before undoing it"
    if not operation.started_at:
        return f"{operation} was discarded, and has changed nothing"
    if operation.action == Action.ERASE and not (
        operation.is_deleting or Result.SCHEDULED in operation.counts
    ):
        return f"{operation} is an erase, which cannot be undone once its grace is over"
    return ""


def can_undo(operation: Operation) -> bool:
    """Whether an undo would have anything to take back."""
    if _why_no_undo(operation):
        return False
    return _not_taken_back(_touched(operation), list(operation.undos.exclude(started_at=None))).exists()


def _touched(operation: Operation) -> QuerySet[Outcome]:
    touched = Q(result__in=[Result.DONE, Result.SCHEDULED])
    if operation.region.is_linked:  # where a batch can take effect and its outcomes be lost
        changed = Change.objects.filter(operation_id=operation.pk, journal=OuterRef("journal"))
        touched |= Q(Exists(changed), ~Q(detail__startswith="was spared"))
    return operation.outcomes.filter(touched)


def _not_taken_back(rows: QuerySet[Any], undos: list[Operation]) -> QuerySet[Any]:
    """An undo leaves to the next only the journals that it skipped, was refused, or did not reach."""
    results = [Result.WAITING, Result.SCHEDULED, Result.DONE, Result.UNCHANGED]
    taken = Outcome.objects.filter(operation__in=undos, journal=OuterRef("journal"), result__in=results)
    return rows.exclude(Exists(taken)) if undos else rows


def preview_undo(operation: Operation, *, actor: Actor, reason: str | None = "") -> Operation:
    require_control(actor, operation)
    operation.refresh_from_db()
    if refusal := _why_no_undo(operation):
        raise Refused(refusal)
    unfired = Q(result=Result.SCHEDULED) & ~Q(detail=BEING_DELETED)
    kind = (
        "restore"
        if operation.action in DELETIONS
        else "release"
        if operation.action == Action.HOLD
        else "revert"
    )
    order = Order.by(actor, operation.region, UNDO, reason or f"undo {operation}")
    return _create(
        operation.region, order, _touched(operation), {"cancel": unfired, kind: ~unfired}, undoes=operation
    )


def preview_undo_revision(
    region: Region, revision: int, *, actor: Actor, reason: str | None = ""
) -> Operation:
    """For a write that was no operation, such as a YAML tree or an Apply call."""
    order = Order.by(actor, region, UNDO, reason or f"undo revision {show(revision)}")
    changes = list_changes(actor=actor, region=region).filter(revision=min(revision, MAX_REVISION))
    if not changes.exists():
        raise NotFound(f"region {region} has no revision {show(revision)} in its history")
    created, held = Q(state_before=""), Q(action=Action.HOLD)
    deleted = Q(state_after__in=["", JournalState.DELETING]) & ~created
    kinds = {"delete": created, "restore": deleted, "release": held, "revert": ~(created | deleted | held)}
    return _create(region, order, changes, kinds, undoes_revision=revision)


def _create(
    region: Region, order: Order, rows: QuerySet[Any], kinds: dict[str, Q], **target: Any
) -> Operation:
    earlier = list(Operation.objects.filter(region=region, **target).exclude(started_at=None))
    rows, undone = _not_taken_back(rows, earlier), target.get("undoes")
    counts = rows.aggregate(**{kind: Count("journal", filter=test) for kind, test in kinds.items()})
    if earlier and not any(counts.values()):
        raise Refused(f"that has already been undone, by {earlier[0]}")
    return create(
        region,
        order,
        rows.order_by().values_list("journal", "create_revision"),
        selector=undone.selector if undone else None,
        reversals={kind: count for kind, count in counts.items() if count},
        **target,
    )


def undo(operation: Operation, *, actor: Actor, reason: str | None = "") -> Operation:
    operation.refresh_from_db()
    if operation.state == OperationState.RUNNING and operation.action not in (UNDO, Action.PRUNE):
        stop(operation, actor=actor)
    return confirm(preview_undo(operation, actor=actor, reason=reason), actor=actor)


def undo_revision(
    region: Region, revision: int, *, actor: Actor, reason: str | None = "", preview: bool = False
) -> Operation:
    """Undoing a creation deletes with no grace, which a mistyped number must not do: that stays a preview."""
    operation = preview_undo_revision(region, revision, actor=actor, reason=reason)
    return operation if preview or "delete" in operation.reversals else confirm(operation, actor=actor)
