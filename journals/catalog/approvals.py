"""What must wait for a second person.

There are two gates. `admit_steps` is in the write path, and meets every write that is no order. An order
acts later, so it meets `claim` when it is asked for. Deciding a request is in journals.control.approving.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet

from journals import clock
from journals.access import audit
from journals.access.actors import Actor, Role
from journals.catalog.approval_requests import (
    draft_request,
    file_request,
    fingerprint_of,
    is_shell,
    open_requests,
    people_of,
)
from journals.catalog.locking import locked, unlocked
from journals.catalog.planning import chunks
from journals.catalog.rows import insert_rows
from journals.catalog.statements import fetch
from journals.catalog.steps import Cause, Draft, Step
from journals.errors import Forbidden, Refused
from journals.models import Action, JournalState, Region
from journals.models.approval import (
    Approval,
    ApprovalRule,
    ApprovalState,
    RequestedStep,
    Subject,
    UnapprovedChange,
)
from journals.spec.edits import without_suspend
from journals.spec.errors import SpecError, show

# These wait however few their journals are.
ALWAYS = frozenset({Action.ERASE, Action.RELEASE})
# These wait once a person's journals, over the window, are more than the region's threshold.
COUNTED = frozenset({Action.DELETE, Action.PRUNE, Action.UPDATE})
WINDOW = timedelta(hours=24)
MAX_THRESHOLD = 10**6

# The names of journals, by what is to be done to them.
Work = Mapping[str, Sequence[str] | QuerySet[Any, str]]


class ApprovalNeeded(Refused):
    """Raised under the lock with a request that is not yet stored. `asking` stores it."""

    def __init__(self, request: Approval, steps: Sequence[tuple[Any, ...]] = ()) -> None:
        super().__init__(f"this needs a second person's approval, since {request.because}")
        self.request, self.steps = request, steps


def threshold_of(region: Region) -> int | None:
    if Region.approval_rule.is_cached(region):
        return region.approval_rule.threshold if hasattr(region, "approval_rule") else None
    return _stored_threshold(region)


def _stored_threshold(region: Region) -> int | None:
    rows = fetch(f"SELECT threshold FROM {ApprovalRule._meta.db_table} WHERE region_id = %s", region.pk)
    return rows[0][0] if rows else None


def set_threshold(region: Region, value: int | str | None, *, actor: Actor) -> None:
    """None or `off` ends approvals. Loosening them is for a shell, or an admin could go around them."""
    actor.require(Role.ADMIN)
    threshold = _parse_threshold(value)
    with locked(region):
        before = _stored_threshold(region)
        if before is not None and (threshold is None or threshold > before) and not is_shell(actor):
            raise Forbidden(
                "only a shell can raise the approval threshold or turn approvals off: "
                f"use `almanac regions edit {region} --approval-over`"
            )
        if threshold is None:
            ApprovalRule.objects.filter(region=region).delete()
        else:
            ApprovalRule.objects.update_or_create(region_id=region.pk, defaults={"threshold": threshold})
        facts = [{"approval_over": each} for each in (before, threshold)]
        audit.record(actor, "region.edit", region, region=region, before=facts[0], after=facts[1])
    region._state.fields_cache.pop("approval_rule", None)


def _parse_threshold(value: int | str | None) -> int | None:
    text = str(value).strip().lower()
    if value is None or text == "off":
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) <= MAX_THRESHOLD):
        expected = f"0 to {MAX_THRESHOLD:,} journals, or off"
        raise SpecError(f"{show(value)} is not allowed; expected {expected}", field="approval_over")
    return int(text)


def objection(region: Region, actor: Actor, work: Work) -> str:
    """Why the actor may not do these actions to these journals alone, or else nothing."""
    gated = {action: names for action, names in work.items() if action in ALWAYS | COUNTED}
    if not gated or (threshold := _stored_threshold(region)) is None:
        return ""
    for action, journals in gated.items():
        if not (names := list(journals[: threshold + 1])):
            continue
        if action in ALWAYS:
            return f"every {action} in region {region} does"
        limit = f"{threshold:,} journal{'s' * (threshold != 1)}"
        if len(names) > threshold:
            return (
                f"it would {action} more than {limit}"
                if threshold
                else f"every {action} in region {region} does"
            )
        lately = _lately(region, actor).filter(action=action, at__gt=clock.now() - WINDOW)
        others = lately.exclude(journal__any_of=names).values("journal").distinct().count()
        if len(names) + others > threshold:
            return f"with the {others:,} of its author's last 24 hours it would {action} more than {limit}"
    return ""


def claim(region: Region, actor: Actor, work: Work) -> str:
    """`objection`, which if it has none counts the journals against the actor. Needs the region's lock."""
    if because := objection(region, actor, work):
        return because
    if (counted := COUNTED & work.keys()) and _stored_threshold(region) is not None:
        now, people = clock.now(), people_of(actor)
        UnapprovedChange.objects.filter(region=region, at__lte=now - WINDOW).delete()
        for action in counted:
            names = list(work[action])
            _lately(region, actor).filter(action=action, journal__any_of=names).delete()
            UnapprovedChange.objects.bulk_create(
                UnapprovedChange(region=region, person=person, action=action, journal=name, at=now)
                for name in names
                for person in people
            )
    return ""


def _lately(region: Region, actor: Actor) -> QuerySet[UnapprovedChange]:
    return UnapprovedChange.objects.filter(region=region, person__in=people_of(actor))


def admit_steps(region: Region, steps: Sequence[Step], cause: Cause) -> None:
    """Raises ApprovalNeeded, unless the steps are few enough or are the ones that were approved."""
    if cause.is_admitted or not (risky := _risky(region, steps)):
        return
    with locked(region):
        work = _unapproved(region, risky, cause.actor)
        if not (because := claim(region, cause.actor, work)):
            return
    rows = sorted(map(_row, risky))
    deletes = sum(step.kind == "delete" for step in risky)
    counts = {"delete": deletes, "update": len(risky) - deletes}
    title = " and ".join(f"{kind} {count:,}" for kind, count in counts.items() if count).capitalize()
    request = draft_request(
        region,
        cause.actor,
        Subject.WRITE,
        title=f"{title} journal{'s' * (len(risky) != 1)}",
        because=because,
        reason=cause.reason,
        total=len(risky),
        fingerprint=fingerprint_of([row[-1] for row in rows]),
    )
    raise ApprovalNeeded(request, rows)


def would_wait(region: Region, steps: Sequence[Step], actor: Actor) -> str:
    """For a plan: a sentence if its write would need approval."""
    risky = _risky(region, steps)
    because = risky and objection(region, actor, _unapproved(region, risky, actor))
    return f"It needs a second person's approval, since {because}." if because else ""


def _risky(region: Region, steps: Sequence[Step]) -> list[Step]:
    """No client has seen a pending journal, and a creation takes nothing away."""
    existing = [step for step in steps if step.before and step.before.state != JournalState.PENDING]
    if not existing or _stored_threshold(region) is None:
        return []
    return [step for step in existing if step.kind == "delete" or _is_edit(step)]


def _is_edit(step: Step) -> bool:
    """Calling off a deletion is none, and must not have to wait until the grace is over."""
    assert step.before and step.after
    before = Draft.spared(step.before).spec if step.spares else step.before.spec
    return without_suspend(before) != without_suspend(step.after.spec)


def _unapproved(region: Region, steps: Sequence[Step], actor: Actor) -> dict[str, list[str]]:
    """Approval is step by step, since a write to a cluster can stop midway and be sent again."""
    granted = open_requests(region, actor).filter(state=ApprovalState.APPROVED, subject=Subject.WRITE)
    approved = set(RequestedStep.objects.filter(approval__in=granted).values_list("fingerprint", flat=True))
    work = defaultdict(list)
    for step in steps:
        if not (approved and _row(step)[-1] in approved):
            work[step.kind].append(step.name)
    return work


def _row(step: Step) -> tuple[Any, ...]:
    """Suspension is left out, because brokers change it as they please."""
    assert step.before
    before = without_suspend(step.before.spec).SerializeToString()
    kept = step.after if step.kind != "delete" else None
    after = without_suspend(kept.spec).SerializeToString() if kept else None
    fingerprint = fingerprint_of([step.before.create_revision, before, after])
    return step.name, step.before.state, before, after, fingerprint


@contextmanager
def asking() -> Iterator[None]:
    """Goes around the transaction that ApprovalNeeded rolls back, and stores the request after it."""
    try:
        yield
    except ApprovalNeeded as needed:
        with unlocked(), locked(needed.request.region):
            request = needed.request = _store_once(needed.request, needed.steps)
        needed.args = (
            f"this needs a second person's approval, since {request.because}. Nothing has changed, "
            f"and {request} is waiting for one; once it is approved, make the same change again",
        )
        raise


def _store_once(request: Approval, steps: Sequence[tuple[Any, ...]]) -> Approval:
    same = {name: getattr(request, name) for name in ("region", "author", "fingerprint", "total")}
    pending = Approval.objects.filter(state=ApprovalState.PENDING, expires_at__gt=clock.now(), **same)
    if earlier := pending.first():
        return earlier
    # An inner `asking` may have stored it, in a transaction that has since been rolled back.
    request.pk, request._state.adding = None, True
    request.save()
    columns = "approval_id, journal, state_before, encoded_before, encoded_after, fingerprint"
    for chunk in chunks(steps):
        insert_rows(RequestedStep, columns, [(request.pk, *row) for row in chunk])
    file_request(request)
    return request
