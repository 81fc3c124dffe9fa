"""Previewing, confirming, stopping and undoing operations."""

from datetime import timedelta
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from journals import clock
from journals.access.actors import Actor
from journals.access.authors import require_control, visible
from journals.actions.inputs import LATE_TOLERANCE, missing_consent, require_writable
from journals.actions.orders import Order
from journals.actions.outcomes import Effect
from journals.actions.performing import rehearse
from journals.actions.pins import Pin
from journals.catalog.history import list_changes
from journals.catalog.locking import locked
from journals.clock import scheduler
from journals.errors import NotFound, Refused
from journals.models import UNDO, Change, Operation, OperationState, Outcome, Region, Result
from journals.operations import undoing
from journals.operations.advancing import finish, key_of, queue_batch
from journals.spec.edits import MAX_REVISION
from journals.spec.errors import show

SAMPLE = 10
PREVIEW_LIFETIME = timedelta(days=1)


def list_operations(*, actor: Actor, region: Region | None = None) -> QuerySet[Operation]:
    return visible(Operation.objects.all(), actor, region)


def find_operation(id: int, *, actor: Actor, region: Region | None = None) -> Operation:
    if operation := list_operations(actor=actor, region=region).filter(pk=id).first():
        return operation
    raise NotFound(f"there is no operation {show(id)}")


def create(region: Region, order: Order, journals: QuerySet[Any, Any], **fields: Any) -> Operation:
    """`journals` gives names and create revisions, which are copied without leaving the database."""
    with transaction.atomic(), connection.cursor() as cursor:
        operation = Operation.objects.create(
            region=region,
            created_at=clock.now(),
            **order.to_columns(Operation),
            **fields,
        )
        try:
            query, parameters = journals.query.sql_with_params()
        except EmptyResultSet:
            return operation
        cursor.execute(
            f"INSERT INTO {Outcome._meta.db_table} (operation_id, journal, create_revision) "
            f"SELECT %s, chosen.* FROM ({query}) AS chosen",
            [operation.pk, *parameters],
        )
        if cursor.rowcount:
            operation.total, operation.counts = cursor.rowcount, {Result.WAITING.value: cursor.rowcount}
            operation.save(update_fields=["total", "counts"])
    return operation


def sample(operation: Operation, *, actor: Actor) -> list[Effect]:
    """What the operation would now do to its first few journals."""
    operation = find_operation(operation.pk, actor=actor)
    pins = {
        name: Pin(created)
        for name, created in operation.outcomes.values_list("journal", "create_revision")[:SAMPLE]
    }
    if operation.action == UNDO:
        return undoing.rehearse(operation, pins)
    return rehearse(operation.region, pins, Order.of(operation))


def confirm(operation: Operation, *, actor: Actor, allow_wildcard: bool = False) -> Operation:
    """Start a previewed operation. Whoever confirms it is its author from then on."""
    require_control(actor, operation)
    with locked(operation.region) as region:
        operation.refresh_from_db()
        now = clock.now()
        require_writable(region)
        if operation.state != OperationState.PREVIEWED:
            raise Refused(f"{operation} is {operation.state}; only a preview can be confirmed")
        if now > operation.created_at + PREVIEW_LIFETIME:
            raise Refused(f"{operation} was previewed over a day ago; preview it again")
        if operation.due_at and operation.due_at < now - LATE_TOLERANCE:
            raise Refused(f"the time of {operation} has passed; preview it again")
        if operation.needs_consent and not allow_wildcard:
            raise missing_consent(operation.action, operation.selector or "")
        if operation.after:
            operation.due_at = now + operation.after
        operation.state, operation.started_at, operation.author = OperationState.RUNNING, now, actor.name
        operation.save()
        # A pause holds what was already under way. What an operator asks for during one goes ahead.
        queue_batch(operation, lane="" if scheduler.is_paused(region.name) else region.name)
    return operation


def stop(operation: Operation, *, actor: Actor) -> Operation:
    """Leave the journals that it has not reached. What it has done or scheduled stays, until an undo."""
    require_control(actor, operation)
    with locked(operation.region):
        operation.refresh_from_db()
        if operation.finished_at:
            raise Refused(f"{operation} is already {operation.state}")
        scheduler.cancel(key_of(operation))
        waiting = operation.outcomes.filter(result=Result.WAITING)
        if left := waiting.update(result=Result.CANCELLED, detail=f"stopped by {actor.name}"):
            operation.counts.pop(Result.WAITING)
            operation.counts[Result.CANCELLED.value] = operation.counts.get(Result.CANCELLED, 0) + left
        finish(operation, OperationState.STOPPED)
    return operation


def preview_undo(operation: Operation, *, actor: Actor, reason: str | None = "") -> Operation:
    require_control(actor, operation)
    operation.refresh_from_db()
    if operation.action == UNDO:
        raise Refused(f"{operation} is itself an undo; run the first action again instead")
    if not operation.finished_at:
        raise Refused(f"{operation} is {operation.state}; stop it before undoing it")
    touched = Q(result__in=[Result.DONE, Result.SCHEDULED])
    if operation.region.is_linked:  # where a batch can take effect and its outcomes be lost
        touched |= Q(Exists(Change.objects.filter(operation_id=operation.pk, journal=OuterRef("journal"))))
    journals = operation.outcomes.filter(touched).values_list("journal", "create_revision")
    order = Order.by(actor, operation.region, UNDO, reason or f"undo {operation}")
    return create(operation.region, order, journals, undoes=operation, selector=operation.selector)


def preview_undo_revision(
    region: Region, revision: int, *, actor: Actor, reason: str | None = ""
) -> Operation:
    """For a write that was no operation, such as a YAML tree or an Apply call."""
    order = Order.by(actor, region, UNDO, reason or f"undo revision {show(revision)}")
    changes = list_changes(actor=actor, region=region).filter(revision=min(revision, MAX_REVISION))
    if not changes.exists():
        raise NotFound(f"region {region} has no revision {show(revision)} in its history")
    return create(
        region, order, changes.order_by().values_list("journal", "create_revision"), undoes_revision=revision
    )


def undo(operation: Operation, *, actor: Actor, reason: str | None = "") -> Operation:
    operation.refresh_from_db()
    if operation.state == OperationState.RUNNING and operation.action != UNDO:
        stop(operation, actor=actor)
    return confirm(preview_undo(operation, actor=actor, reason=reason), actor=actor)


def undo_revision(
    region: Region, revision: int, *, actor: Actor, reason: str | None = "", preview: bool = False
) -> Operation:
    """Undoing a creation deletes with no grace, which a mistyped number must not do: that stays a preview."""
    operation = preview_undo_revision(region, revision, actor=actor, reason=reason)
    if preview or Change.objects.filter(region=region, revision=revision, state_before="").exists():
        return operation
    return confirm(operation, actor=actor)
