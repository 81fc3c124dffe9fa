"""Creating, confirming, starting and stopping operations."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection, transaction
from django.db.models import Q, QuerySet

from journals import clock
from journals.access import audit
from journals.access.actors import Actor
from journals.access.authors import require_control, visible
from journals.actions import timers
from journals.actions.inputs import LATE_TOLERANCE, missing_consent, require_writable
from journals.actions.orders import Order
from journals.actions.outcomes import record
from journals.catalog import approval_requests, approvals
from journals.catalog.linked import intents
from journals.catalog.locking import locked
from journals.catalog.planning import chunks
from journals.clock import scheduler
from journals.errors import NotFound, Refused
from journals.models import (
    REMOVE,
    UNDO,
    Action,
    Intent,
    Journal,
    Operation,
    OperationState,
    Outcome,
    Region,
    Result,
)
from journals.models.approval import Approval, ApprovalState, Subject
from journals.models.operation import BEING_DELETED
from journals.operations.advancing import finish, key_of, queue_batch
from journals.operations.previewing import edited_since
from journals.operations.undoing import OPPOSITES, action_undone
from journals.spec.errors import show

PREVIEW_LIFETIME = timedelta(days=1)


def list_operations(*, actor: Actor, region: Region | None = None) -> QuerySet[Operation]:
    return visible(Operation.objects.all(), actor, region)


def find_operation(id: int, *, actor: Actor, region: Region | None = None) -> Operation:
    if operation := list_operations(actor=actor, region=region).filter(pk=id).first():
        return operation
    raise NotFound(f"there is no operation {show(id)}")


def explained(operation: Operation, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """The outcomes, with the reason in the detail of each whose removal is waiting."""
    remaining = iter(outcomes)
    while page := list(islice(remaining, 1000)):
        deleting = {each.journal: each for each in page if each.detail == BEING_DELETED}
        if deleting:
            reasons = Journal.objects.named(operation.region_id, deleting).values_list("name", "wait_reason")
            for name, reason in reasons:
                deleting[name].detail += f", but waits: {reason}" if reason else ""
        yield from page


def create(region: Region, order: Order, journals: QuerySet[Any, Any], **fields: Any) -> Operation:
    """`journals` gives names and create revisions, which are copied without leaving the database."""
    with transaction.atomic(), connection.cursor() as cursor:
        operation = Operation.objects.create(
            region=region,
            created_at=clock.now(),
            revision=Region.objects.values_list("revision", flat=True).get(pk=region.pk),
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


def confirm(operation: Operation, *, actor: Actor, allow_wildcard: bool = False) -> Operation:
    """Go ahead with a preview, but for journals that were edited since. Its author is whoever confirms it."""
    require_control(actor, operation)
    with locked(operation.region) as region:
        operation.refresh_from_db()
        now = clock.now()
        require_writable(region)
        if operation.state != OperationState.PREVIEWED:
            raise Refused(f"{operation} is {operation.status}; only a preview can be confirmed")
        if now > operation.created_at + PREVIEW_LIFETIME:
            raise Refused(f"{operation} was previewed over a day ago; preview it again")
        if time_has_passed(operation):
            raise Refused(f"the time of {operation} has passed; preview it again")
        if operation.needs_consent and not allow_wildcard:
            raise missing_consent(operation.action, operation.selector or "")
        if operation.action == UNDO:
            if rival := _undos_since(operation).first():
                raise Refused(f"since this preview, that has already been undone by {rival}")
        elif operation.action != Action.HOLD:
            edited = Result.SKIPPED, "has changed since the preview; preview it again"
            record(operation.pk, dict.fromkeys(edited_since(operation), edited), Result.WAITING)
            operation.refresh_from_db(fields=["counts"])
        return submit(operation, actor=actor)


def time_has_passed(operation: Operation) -> bool:
    return bool(operation.due_at and operation.due_at < clock.now() - LATE_TOLERANCE)


def _undos_since(undo: Operation) -> QuerySet[Operation]:
    """Those of the same operation or revision that have started since this one was previewed."""
    same = Operation.objects.filter(
        region=undo.region, undoes=undo.undoes_id, undoes_revision=undo.undoes_revision
    )
    return same.exclude(started_at=None).filter(Q(started_at__gt=undo.created_at) | Q(pk__gt=undo.pk))


def submit(operation: Operation, *, actor: Actor) -> Operation:
    """Start it, or have it wait for a second person."""
    with locked(operation.region) as region:
        operation.author, work = actor.name, gated_work(operation)
        if not (because := approvals.claim(region, actor, work)):
            return begin(operation, lane_for_now(region))
        operation.state, operation.revision = OperationState.AWAITING, region.revision
        operation.save()
        request = approval_requests.draft_request(
            region,
            actor,
            Subject.OPERATION,
            title=operation.title,
            because=because,
            reason=operation.reason,
            total=operation.counts.get(Result.WAITING, 0),
            operation=operation,
        )
        request.scopes = operation.scopes
        approval_requests.file_request(request)
    return operation


def lane_for_now(region: Region) -> str:
    """A pause stops what was already under way. What an operator asks for during one goes ahead."""
    return "" if scheduler.is_paused(region.name) else region.name


def gated_work(operation: Operation) -> dict[str, QuerySet[Any, str]]:
    """What it does to which journals, as approvals count it. An undo counts as the gravest of its parts."""
    action = operation.action
    if action == UNDO:
        if "delete" in operation.reversals:
            action = Action.DELETE
        elif "revert" in operation.reversals or "release" in operation.reversals:
            action = OPPOSITES.get(action_undone(operation), Action.UPDATE)
        elif action_undone(operation) == Action.HOLD:  # its timers may fire before the undo reaches them
            action = Action.RELEASE
    return {action: operation.outcomes.filter(result=Result.WAITING).values_list("journal", flat=True)}


def begin(operation: Operation, lane: str) -> Operation:
    """Needs the region's lock. It asks nobody: that is for `submit`."""
    operation.state, operation.started_at = OperationState.RUNNING, clock.now()
    if operation.after:
        operation.due_at = operation.started_at + operation.after
    operation.save()
    queue_batch(operation, lane)
    return operation


def start(region: Region, order: Order, journals: QuerySet[Any, Any], **fields: Any) -> Operation:
    """One run of a policy, which was approved when it was enabled."""
    with locked(region):
        return begin(create(region, order, journals, **fields), lane=region.name)


def stop(operation: Operation, *, actor: Actor) -> Operation:
    """Leave the journals that it has not reached. What it has done or scheduled stays, until an undo."""
    require_control(actor, operation)
    with locked(operation.region):
        operation.refresh_from_db()
        if not operation.can_stop:
            raise Refused(f"{operation} has ended already, and is {operation.status}")
        if request := Approval.objects.filter(operation=operation, state=ApprovalState.PENDING).first():
            is_own = approval_requests.shared_with(request, actor)
            approval_requests.decide(
                request, ApprovalState.WITHDRAWN if is_own else ApprovalState.REJECTED, actor.name
            )
        if operation.started_at:
            facts = audit.facts_of(operation, "title", "author", "counts")
            audit.record(actor, "operation.stop", operation, region=operation.region, before=facts)
        sent = Intent.objects.filter(region=operation.region, cause__operation=operation.pk)
        intents.call_off_deletions(sent)  # whose journals are about to be reported as not reached
        abandon(operation, f"{'stopped' if operation.started_at else 'discarded'} by {actor.name}")
    return operation


def abandon(operation: Operation, detail: str) -> None:
    """Needs the region's lock."""
    scheduler.cancel(key_of(operation))
    if operation.is_irreversible:
        scheduled = operation.outcomes.filter(result=Result.SCHEDULED).values_list("journal", flat=True)
        for names in chunks(list(scheduled)):
            own = [
                each
                for each in timers.timers_of(operation.region, names)
                if each.operation_id == operation.pk
            ]
            timers.revoke(operation.region, [each for each in own if each.action != REMOVE], detail)
        operation.refresh_from_db(fields=["counts"])
    if left := operation.outcomes.filter(result=Result.WAITING).update(
        result=Result.CANCELLED, detail=detail
    ):
        operation.counts.pop(Result.WAITING)
        operation.counts[Result.CANCELLED.value] = operation.counts.get(Result.CANCELLED, 0) + left
    finish(operation, OperationState.STOPPED)
