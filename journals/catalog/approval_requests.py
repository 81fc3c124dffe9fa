"""A request for a second person, from when it is made until it is used, turned down or lapses."""

from collections.abc import Sequence
from datetime import timedelta
from hashlib import sha256
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from journals import clock
from journals.access import audit
from journals.access.actors import Actor
from journals.access.authors import scopes_of
from journals.catalog.events import Event, announce
from journals.catalog.steps import Cause, Step
from journals.catalog.storage import stored
from journals.clock import chores
from journals.errors import Refused
from journals.models import Region
from journals.models.approval import (
    Approval,
    ApprovalState,
    Subject,
)

LIFETIME = timedelta(hours=24)
# A program that keeps sending changes must not bury the approvers.
MAX_PENDING = 20
LAPSE = "lapse"
SHELL = "shell:"
_VERBS: dict[str, str] = {
    ApprovalState.PENDING: "request",
    ApprovalState.APPROVED: "approve",
    ApprovalState.USED: "use",
    ApprovalState.REJECTED: "reject",
    ApprovalState.WITHDRAWN: "withdraw",
    ApprovalState.LAPSED: "lapse",
}


def is_shell(actor: Actor) -> bool:
    return actor.name.startswith(SHELL)


def people_of(actor: Actor) -> list[str]:
    """A shell counts as the user of its account's name. It issues everyone's tokens, so that is no link."""
    issuers = (name for name in actor.issuers if not name.startswith(SHELL))
    return sorted({actor.name.removeprefix(SHELL), *issuers})


def shared_with(request: Approval, actor: Actor) -> set[str]:
    """Who is behind both the request and the actor."""
    return {*people_of(actor), *actor.issuers} & {*request.people, request.author}


def fingerprint_of(parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()


def open_requests(region: Region, actor: Actor) -> QuerySet[Approval]:
    """The actor's own that are pending, or approved and still good."""
    states = [ApprovalState.PENDING, ApprovalState.APPROVED]
    return Approval.objects.filter(
        region=region, author=actor.name, state__in=states, expires_at__gt=clock.now()
    )


def draft_request(region: Region, actor: Actor, subject: Subject, **fields: Any) -> Approval:
    now = clock.now()
    author = {"author": actor.name, "scopes": scopes_of(actor, region), "people": people_of(actor)}
    return Approval(
        region=region, subject=subject, created_at=now, expires_at=now + LIFETIME, **author, **fields
    )


def file_request(request: Approval) -> None:
    """Needs the region's lock, as do `decide` and `end`."""
    others = Approval.objects.filter(
        region=request.region, author=request.author, state=ApprovalState.PENDING
    )
    if others.exclude(pk=request.pk).count() >= MAX_PENDING:
        raise Refused(
            f"this needs a second person's approval, and {MAX_PENDING} requests of {request.author} "
            "are waiting for one already; have them decided, or withdraw some"
        )
    _store(request, request.author)
    _announce(request, Event.APPROVAL_REQUESTED, f"{request.author} asks for approval: {request.title}.")


def decide(request: Approval, state: ApprovalState, by: str = "", comment: str = "") -> None:
    now = clock.now()
    request.state, request.decided_at, request.decided_by, request.comment = state, now, by, comment
    if state == ApprovalState.APPROVED:
        request.expires_at = now + LIFETIME
    _store(request, by)
    outcome = f"was {state} by {by}" if by else "has lapsed"
    how = " in an emergency" * (request.is_emergency and state == ApprovalState.APPROVED)
    _announce(
        request, Event.APPROVAL_DECIDED, f"A request of {request.author} {outcome}{how}: {request.title}."
    )


def end(request: Approval, state: ApprovalState) -> None:
    """Of one that was approved, and has been used or has lapsed. Who approved it stays on record."""
    request.state = state
    _store(request, request.author if state == ApprovalState.USED else "")


@receiver(stored)
def _spend(region: Region, steps: Sequence[Step], cause: Cause, **_: Any) -> None:
    """An approved step is good for once, or its author could repeat it after someone had put it back."""
    if cause.is_admitted or not (names := [step.name for step in steps if step.before]):
        return
    for request in open_requests(region, cause.actor).filter(
        state=ApprovalState.APPROVED, subject=Subject.WRITE
    ):
        request.steps.filter(journal__any_of=names).update(fingerprint="")
        if not request.steps.exclude(fingerprint="").exists():
            end(request, ApprovalState.USED)


def _store(request: Approval, by: str) -> None:
    request.save()
    key = f"{LAPSE}/{request.pk}"
    if request.state in (ApprovalState.PENDING, ApprovalState.APPROVED):
        chores.at(key, request.expires_at, LAPSE, {"approval": request.pk}, region=request.region.name)
    else:
        chores.cancel(key)
    verb = (
        "override"
        if request.is_emergency and request.state == ApprovalState.APPROVED
        else _VERBS[request.state]
    )
    facts = audit.facts_of(request, "title", "author", "total", "operation_id", "comment")
    audit.record(by or "almanac", f"approval.{verb}", request, region=request.region, after=facts)


def _announce(request: Approval, event: Event, summary: str) -> None:
    announce(
        event,
        request.region,
        summary,
        operation_id=request.operation_id,
        selector=request.terms.get("selector"),
        journals=request.steps.values_list("journal", flat=True)
        if request.subject == Subject.WRITE
        else None,
        page="journals_approval_change",
        page_id=request.pk,
        scopes=request.scopes,
    )
