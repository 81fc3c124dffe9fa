"""Requests that wait for a second person."""

from django.http import HttpResponse

from journals.access.actors import Role
from journals.admin.navigation import APPROVALS
from journals.admin.operations import is_count
from journals.admin.pages import Page, Routes, view
from journals.admin.paging import paginate
from journals.content.orphans import REQUEST_SECONDS
from journals.control import approving
from journals.models.approval import Approval, ApprovalState
from journals.spec.errors import SpecError


@view(APPROVALS)
def approval_list(page: Page) -> HttpResponse:
    listed, state = approving.list_approvals(actor=page.actor, region=page.region), page.query("state")
    window = paginate(page, listed.filter(state=state) if state else listed, "-id")
    return page.render("approvals", window=window, state=state)


@view(APPROVALS)
def approval_page(page: Page, pk: int) -> HttpResponse:
    request = _find(page, pk)
    window = paginate(page, *approving.rows_of(request))
    return page.render(
        "approval",
        f"Request {pk}",
        approval=request,
        facts=approving.facts_of(request),
        warnings=approving.warnings_of(request, seconds=REQUEST_SECONDS),
        window=window,
        sample=approving.effects_of_rows(request, window.rows),
        is_open=request.state in (ApprovalState.PENDING, ApprovalState.APPROVED),
        why_not=approving.why_not(request, page.actor),
        next_step=approving.next_step(request),
    )


@view(APPROVALS, get=None, post=Role.OPERATOR)
def approve(page: Page, pk: int) -> HttpResponse:
    request, posted = _find(page, pk), page.request.POST
    if (
        request.operation
        and request.operation.is_irreversible
        and not is_count(posted.get("count", ""), request.total)
    ):
        raise SpecError(f"nothing is approved; go back and type {request.total}, the number of journals")
    approving.approve(request, actor=page.actor, comment=posted.get("comment", ""))
    return page.done(f"Approved. {approving.next_step(request)}", "journals_approval_change", pk)


@view(APPROVALS, get=None, post=Role.OPERATOR)
def reject(page: Page, pk: int) -> HttpResponse:
    request = approving.reject(
        _find(page, pk), actor=page.actor, comment=page.request.POST.get("comment", "")
    )
    return page.done(f"The request is {request.state}.", "journals_approval_change", pk)


def _find(page: Page, pk: int) -> Approval:
    request = approving.find_approval(pk, actor=page.actor)
    page.region = request.region
    return request


PAGES: Routes = {
    Approval: [
        ("", approval_list, "journals_approval_changelist"),
        ("<int:pk>/change/", approval_page, "journals_approval_change"),
        ("<int:pk>/approve/", approve, "approve_request"),
        ("<int:pk>/reject/", reject, "reject_request"),
    ],
}
