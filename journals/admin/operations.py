"""Bulk actions: the preview, the progress and the way back."""

from django.http import HttpResponse, HttpResponseRedirect

from journals import operations
from journals.access.actors import Role
from journals.admin.navigation import OPERATIONS
from journals.admin.pages import Page, Routes, view
from journals.admin.paging import paginate
from journals.models import Change, Operation


@view(OPERATIONS)
def operation_list(page: Page) -> HttpResponse:
    listed = operations.list_operations(actor=page.actor, region=page.region)
    return page.render("operations", window=paginate(page, listed, "-id"))


@view(OPERATIONS)
def operation_page(page: Page, pk: int) -> HttpResponse:
    operation = _find(page, pk)
    if operation.state == "previewed":
        sample = operations.sample(operation, actor=page.actor)
        return page.render("preview", f"Preview {pk}", operation=operation, sample=sample)
    outcomes = operation.outcomes.all()
    if result := page.query("result"):
        outcomes = outcomes.filter(result=result)
    window = paginate(page, outcomes, "journal")
    return page.render("operation", f"Operation {pk}", operation=operation, result=result, window=window)


@view(OPERATIONS, get=None, post=Role.OPERATOR)
def confirm(page: Page, pk: int) -> HttpResponse:
    consent = "allow_wildcard" in page.request.POST
    return _show(page, operations.confirm(_find(page, pk), actor=page.actor, allow_wildcard=consent))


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
    return HttpResponseRedirect(page.url("journals_operation_change", operation.pk, region=operation.region))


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
