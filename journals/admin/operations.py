"""Bulk actions: the preview, the progress and the way back."""

from django.http import HttpResponse

from journals import operations
from journals.access.actors import Role
from journals.actions.losses import foresee
from journals.admin.navigation import OPERATIONS
from journals.admin.pages import Page, Routes, view
from journals.admin.paging import paginate
from journals.admin.submissions import redirect
from journals.catalog.approvals import objection
from journals.content.orphans import REQUEST_SECONDS
from journals.content.receipts import receipt_of
from journals.control.scheduling import acknowledge
from journals.models import DELETIONS, Action, Change, Operation, OperationState, Result
from journals.models.approval import Approval
from journals.operations.managing import gated_work


@view(OPERATIONS)
def operation_list(page: Page) -> HttpResponse:
    listed = operations.list_operations(actor=page.actor, region=page.region)
    return page.render("operations", window=paginate(page, listed, "-id"))


@view(OPERATIONS)
def operation_page(page: Page, pk: int) -> HttpResponse:
    operation = _find(page, pk)
    if operation.state == OperationState.PREVIEWED:
        return _preview(page, operation)
    outcomes = operation.outcomes.all()
    if result := page.query("result"):
        outcomes = outcomes.filter(result=result)
    window = paginate(page, outcomes, "journal")
    window.rows = list(operations.explained(operation, window.rows))
    return page.render(
        "operation",
        f"Operation {pk}",
        operation=operation,
        result=result,
        window=window,
        obstacle=operations.obstacle(operation) or operations.still_erasing(operation),
        refresh_seconds=_refresh_seconds(operation),
        approval=Approval.objects.filter(operation=operation).first(),
        receipt=receipt_of(operation) if operation.is_irreversible else None,
        undos=operation.undos.exclude(started_at=None),
        can_undo=operations.can_undo(operation),
    )


def _refresh_seconds(operation: Operation) -> int | None:
    if operation.state == OperationState.RUNNING:
        return 1
    is_live = not operation.finished_at or operation.is_deleting or Result.SCHEDULED in operation.counts
    return 3 if is_live else None


def _preview(page: Page, operation: Operation, problem: str = "") -> HttpResponse:
    answer = acknowledge(operation, actor=page.actor)
    loss = foresee(operation, seconds=REQUEST_SECONDS).lines() if operation.is_irreversible else []
    return page.render(
        "preview",
        f"Preview {operation.pk}",
        status=400 if problem else 200,
        operation=operation,
        sample=answer.sample,
        warnings=answer.warnings + loss,
        problem=problem,
        needs_approval=objection(operation.region, page.actor, gated_work(operation)),
        is_grave=operation.action in (*DELETIONS, Action.PRUNE) or "delete" in operation.reversals,
    )


@view(OPERATIONS, get=None, post=Role.OPERATOR)
def confirm(page: Page, pk: int) -> HttpResponse:
    operation, posted = _find(page, pk), page.request.POST
    is_open = operation.state == OperationState.PREVIEWED
    if is_open and operation.is_irreversible and not is_count(posted.get("count", ""), operation.total):
        return _preview(
            page, operation, f"Nothing has changed. Type {operation.total}, the number of journals."
        )
    return _show(
        page, operations.confirm(operation, actor=page.actor, allow_wildcard="allow_wildcard" in posted)
    )


def is_count(typed: str, count: int) -> bool:
    return typed.strip() in (str(count), f"{count:,}")


@view(OPERATIONS, get=None, post=Role.OPERATOR)
def stop(page: Page, pk: int) -> HttpResponse:
    return _show(page, operations.stop(_find(page, pk), actor=page.actor))


@view(OPERATIONS, get=None, post=Role.OPERATOR)
def undo(page: Page, pk: int) -> HttpResponse:
    return _show(page, operations.preview_undo(_find(page, pk), actor=page.actor))


@view(OPERATIONS, get=None, post=Role.OPERATOR)
def undo_revision(page: Page, revision: int) -> HttpResponse:
    return _show(page, operations.preview_undo_revision(page.region, revision, actor=page.actor))


def _find(page: Page, pk: int) -> Operation:
    operation = operations.find_operation(pk, actor=page.actor)
    page.region = operation.region
    return operation


def _show(page: Page, operation: Operation) -> HttpResponse:
    return redirect(
        page.request, page.url("journals_operation_change", operation.pk, region=operation.region)
    )


PAGES: Routes = {
    Change: [
        ("revision/<int:revision>/undo/", undo_revision, "undo_revision"),
    ],
    Operation: [
        ("", operation_list, "journals_operation_changelist"),
        ("<int:pk>/change/", operation_page, "journals_operation_change"),
        ("<int:pk>/confirm/", confirm, "confirm_operation"),
        ("<int:pk>/stop/", stop, "stop_operation"),
        ("<int:pk>/undo/", undo, "undo_operation"),
    ],
}
