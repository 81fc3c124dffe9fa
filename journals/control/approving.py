"""Seeing and deciding the requests that wait for a second person."""

import json
from contextlib import suppress
from typing import Any

from django.db.models import QuerySet

from journals import clock
from journals.access import audit
from journals.access.actors import Actor, Role
from journals.access.authors import present_rights, require_control, visible
from journals.actions.inputs import require_writable, time_text
from journals.actions.losses import foresee
from journals.actions.outcomes import Effect
from journals.actions.performing import rehearse
from journals.actions.pins import Pin
from journals.actions.policy_approvals import policy_of, terms_of
from journals.catalog import approval_requests
from journals.catalog.locking import locked
from journals.catalog.steps import Cause
from journals.errors import CatalogError, Forbidden, NotFound, Refused
from journals.models import Journal, Operation, OperationState, Policy, Region, Result
from journals.models.approval import Approval, ApprovalState, RequestedStep, Subject
from journals.operations import managing, previewing
from journals.policies import caps, resume_policy, set_enabled
from journals.policies.deadlines import Planner
from journals.policies.managing import journals_met
from journals.policies.standings import Standing, having
from journals.spec.diff import diff_specs
from journals.spec.errors import SpecError, show

_OPERATION_FACTS = [
    "selector",
    "where",
    "after",
    "due_at",
    "grace",
    "update",
    "discard_unstored",
    "even_if_used",
]
_OPEN = (ApprovalState.PENDING, ApprovalState.APPROVED)


def list_approvals(*, actor: Actor, region: Region | None = None) -> QuerySet[Approval]:
    return visible(Approval.objects.all(), actor, region)


def find_approval(id: int, *, actor: Actor, region: Region | None = None) -> Approval:
    if request := list_approvals(actor=actor, region=region).filter(pk=id).first():
        return request
    raise NotFound(f"there is no request {show(id)}")


def rows_of(request: Approval) -> tuple[QuerySet[Any], str]:
    """A row for each of its journals, and the field that names it. `effects_of_rows` reads a page of them."""
    if request.terms:
        return _journals_of_policy(request), "name"
    if request.operation:
        return request.operation.outcomes.exclude(result__in=[Result.SKIPPED, Result.CANCELLED]), "journal"
    return request.steps.all(), "journal"


def effects_of_rows(request: Approval, rows: list[Any]) -> list[Effect]:
    """What the request would do to each, as things stand."""
    if request.terms:
        pins = {journal.name: Pin(journal.create_revision) for journal in rows}
        return rehearse(request.region, pins, _planner(request).order)
    if not request.operation:
        return [_effect(step) for step in rows]
    if request.operation.state != OperationState.AWAITING:
        return [Effect(row.journal, note=f"{row.result} {row.detail}".strip()) for row in rows]
    return previewing.effects(request.operation, [(row.journal, row.create_revision) for row in rows])


def _effect(step: RequestedStep) -> Effect:
    after = step.after
    return Effect(
        step.journal, step.state_before, step.state_before if after else "", diff_specs(step.before, after)
    )


def _planner(request: Approval) -> Planner:
    return Planner(policy_of(request.region, request.terms), request.region)


def _journals_of_policy(request: Approval) -> QuerySet[Journal]:
    """Those that it matches now, or for a resumption, those that are due."""
    planner = _planner(request)
    policy, journals = planner.policy, planner.journals()
    if request.subject == Subject.RESUMPTION and policy.pk and not policy.cron:
        return journals.filter(name__in=policy.matches.filter(having(Standing.DUE)).values("journal"))
    return journals_met(policy)


def why_not(request: Approval, actor: Actor) -> str:
    """Why this actor cannot be the second person."""
    if approval_requests.is_shell(actor):
        return (
            "a shell cannot show who is at it; have the request approved in the admin or over REST, "
            "or in an emergency give a reason, which is recorded"
        )
    if shared := approval_requests.shared_with(request, actor):
        return f"{min(shared)} is behind {request}, as its author or the issuer of a token; ask someone else"
    return ""


def approve(request: Approval, *, actor: Actor, comment: str = "", emergency: bool = False) -> Approval:
    """An operation then starts, and a policy is enabled or resumed. An edit is for its author to repeat.

    With `emergency` a shell may approve anything, its own requests included.
    """
    require_control(actor, request)
    _check_comment(comment, actor)
    if emergency and not approval_requests.is_shell(actor):
        raise Forbidden("only a shell can approve in an emergency")
    if emergency and not comment.strip():
        raise SpecError("is empty; expected the reason, which is recorded", field="emergency")
    if not emergency and (refusal := why_not(request, actor)):
        raise Forbidden(refusal)
    with locked(request.region) as region:
        _require_state(request, ApprovalState.PENDING)
        require_writable(region)
        if lapsed := _why_lapsed(request):
            _close(request, ApprovalState.LAPSED, comment=lapsed)
        else:
            request.is_emergency = emergency
            approval_requests.decide(request, ApprovalState.APPROVED, actor.name, comment)
            if request.operation:
                managing.begin(request.operation, managing.lane_for_now(region))
                approval_requests.end(request, ApprovalState.USED)
    if lapsed:
        raise Refused(f"{request} has lapsed, since {lapsed}; its author can ask again")
    _carry_out(request)
    return request


def _carry_out(request: Approval) -> None:
    """Where the stored policy is already the one that was approved, its author need not ask again."""
    policy = Policy.objects.filter(region=request.region, name=request.terms.get("name", "")).first()
    if not policy or terms_of(policy) != request.terms:
        return
    if isinstance(author := present_rights(request.author, Role.OPERATOR), Actor):
        with suppress(CatalogError, SpecError):  # it stays approved, and its author will be told why
            if request.subject == Subject.RESUMPTION:
                resume_policy(policy, actor=author)
            else:
                set_enabled(policy, True, actor=author)
        request.refresh_from_db()


def next_step(request: Approval) -> str:
    """For whoever has just approved it, or looks at it later."""
    if request.state == ApprovalState.APPROVED:
        return f"{request.author} can now make this change again, until {time_text(request.expires_at)}."
    if request.state == ApprovalState.USED:
        return f"Operation {request.operation_id} has started." if request.operation_id else "It is in force."
    return ""


def reject(request: Approval, *, actor: Actor, comment: str = "") -> Approval:
    """By its author, this withdraws it. An approval that has not been used can be taken back too."""
    require_control(actor, request)
    _check_comment(comment, actor)
    with locked(request.region):
        _require_state(request, *_OPEN)
        is_own = approval_requests.shared_with(request, actor)
        _close(request, ApprovalState.WITHDRAWN if is_own else ApprovalState.REJECTED, actor.name, comment)
    return request


def expire(id: int) -> None:
    if not (request := Approval.objects.filter(pk=id).first()):
        return
    with locked(request.region):
        request.refresh_from_db()
        if request.state == ApprovalState.PENDING:
            _close(request, ApprovalState.LAPSED, comment="nobody approved it in time")
        elif request.state == ApprovalState.APPROVED:
            approval_requests.end(request, ApprovalState.LAPSED)


def _check_comment(comment: str, actor: Actor) -> None:
    try:
        Cause(actor, "approve", comment)
    except SpecError as error:
        raise SpecError(error.problem, field="comment") from None


def _require_state(request: Approval, *states: ApprovalState) -> None:
    request.refresh_from_db()
    if request.state not in states:
        raise Refused(f"{request} is no longer waiting: it is {request.state}")


def _close(request: Approval, state: ApprovalState, by: str = "", comment: str = "") -> None:
    approval_requests.decide(request, state, by, comment)
    if request.operation:
        managing.abandon(
            request.operation, f"its request was {state} by {by}" if by else "its request lapsed"
        )


def _why_lapsed(request: Approval) -> str:
    """A write is approved step by step, and so cannot grow."""
    if clock.now() >= request.expires_at:
        return "nobody approved it in time"
    if isinstance(standing := present_rights(request.author, Role.OPERATOR), str):
        return f"its author {standing}"
    if operation := request.operation:
        if managing.time_has_passed(operation):
            return "its time has passed"
        if edited := previewing.edited_since(operation):
            return f"{len(edited):,} of its journals changed after it was made, such as {edited[0]}"
    elif request.subject == Subject.OPERATION:
        return "its operation is gone"
    elif request.terms:
        planner = _planner(request)
        is_resumption = request.subject == Subject.RESUMPTION
        if is_resumption and not planner.policy.pk:
            return "its policy is gone"
        count = caps.due_now(planner.policy) if is_resumption else journals_met(planner.policy).count()
        if count > request.total:
            return f"it would now reach {count:,} journals, and was made for {request.total:,}"
    return ""


def warnings_of(request: Approval, *, seconds: float | None = None) -> list[str]:
    """What its author was told of all its journals, as things now stand. It may list stores for `seconds`."""
    if request.state != ApprovalState.PENDING:
        return []
    if request.terms:
        planner = _planner(request)
        return previewing.warnings(request.region, planner.order, _journals_of_policy(request))
    if not (operation := request.operation):
        return []
    loss = foresee(operation, seconds=seconds).lines() if operation.is_irreversible else []
    return previewing.warnings_of(operation) + loss


def facts_of(request: Approval) -> dict[str, str]:
    """All that it asks for beside its journals, by name."""
    work: Policy | Operation | None = _planner(request).policy if request.terms else request.operation
    names = list(request.terms) if request.terms else _OPERATION_FACTS
    facts = (audit.facts_of(work, *names) if work else {}) | {"reason": request.reason}
    return {
        name.replace("_", " "): json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict | bool)
        else str(value)
        for name, value in facts.items()
        if value or (name == "selector" and value == "")
    }
