"""Which changes to a policy wait for a second person. What it then does, it does without asking."""

from collections.abc import Callable
from copy import copy
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Field

from journals.access.actors import Actor
from journals.catalog import approval_requests, approvals
from journals.models import Policy, Region
from journals.models.approval import ApprovalState, Subject

# They say nothing of what the policy reaches: a saved selector's text is copied to `selector`.
_INCIDENTAL = frozenset({"id", "region", "enabled", "allow_wildcard", "saved_selector"})
# A change to one of these spares journals, or spares them for longer, if it goes this way.
_SAFER_WHEN_GREATER = frozenset({"after", "grace", "quiet_for"})
_SAFER_WHEN_LESS = frozenset({"cap", "byte_cap", "even_if_used"})


def admit_policy(
    region: Region, old: Policy | None, new: Policy, *, actor: Actor, count: Callable[[], int]
) -> None:
    """Call it under the lock, before storing `new`. `count` says how many journals that matches."""
    if not (new.enabled and new.action in approvals.ALWAYS | approvals.COUNTED):
        return
    was_enabled = bool(old and old.enabled)
    if (old and was_enabled and not _widens(old, new)) or approvals.threshold_of(region) is None:
        return
    verb, because = ("Change", "widens") if was_enabled else ("Enable", "enables")
    _require(
        region,
        new,
        actor,
        Subject.POLICY,
        count(),
        title=f"{verb} policy {new}",
        because=f"it {because} a policy that can {new.action} journals",
    )


def admit_resume(region: Region, policy: Policy, due: int, *, actor: Actor) -> None:
    """Resuming agrees to all that is due, past the cap that was approved."""
    if approvals.threshold_of(region) is None or policy.action not in approvals.ALWAYS | approvals.COUNTED:
        return
    # No threshold here: resuming again and again would add up to any number.
    _require(
        region,
        policy,
        actor,
        Subject.RESUMPTION,
        due,
        title=f"Resume policy {policy}",
        because=f"it lets a paused policy {policy.action} the journals that are due, {due:,} in all",
    )


def _require(region: Region, policy: Policy, actor: Actor, subject: Subject, total: int, **text: str) -> None:
    terms = terms_of(policy)
    fingerprint = approval_requests.fingerprint_of([subject.value, sorted(terms.items())])
    granted = approval_requests.open_requests(region, actor).filter(state=ApprovalState.APPROVED)
    if approval := granted.filter(fingerprint=fingerprint, total__gte=total).first():
        approval_requests.end(approval, ApprovalState.USED)
        return
    request = approval_requests.draft_request(
        region, actor, subject, total=total, terms=terms, fingerprint=fingerprint, **text
    )
    # What an approver must reach is what the policy does, which keeps the limits of its first author.
    request.scopes = policy.scopes
    raise approvals.ApprovalNeeded(request)


def _widens(old: Policy, new: Policy) -> bool:
    for column in _columns():
        before, after = getattr(old, column.attname), getattr(new, column.attname)
        if before == after or column.name == "name":
            continue
        if before is None or after is None:
            return True
        if column.name in _SAFER_WHEN_GREATER and after > before:
            continue
        if column.name not in _SAFER_WHEN_LESS or after > before:
            return True
    return False


def _columns() -> list["Field[Any, Any]"]:
    fields = Policy._meta.fields
    return [
        each for each in fields if each.name == "scopes" or (each.editable and each.name not in _INCIDENTAL)
    ]


def terms_of(policy: Policy) -> dict[str, Any]:
    """All that decides what it does, as JSON."""
    values = {column.attname: getattr(policy, column.attname) for column in _columns()}
    plain = (str, int, dict, list, type(None))
    return {k: v if isinstance(v, plain) else DjangoJSONEncoder().default(v) for k, v in values.items()}


def policy_of(region: Region, terms: dict[str, Any]) -> Policy:
    """The policy that was asked for, not stored."""
    stored = Policy.objects.filter(region=region, name=terms["name"]).first()
    policy = copy(stored) if stored else Policy(region=region)
    for column in _columns():
        if column.attname in terms:
            setattr(policy, column.attname, column.to_python(terms[column.attname]))
    policy.enabled = True
    return policy
