"""Saving, enabling, resuming and deleting policies."""

from collections.abc import Mapping
from copy import copy
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet

from journals.access.actors import Actor, Role
from journals.access.authors import require_control, scopes_of, visible
from journals.actions import inputs
from journals.actions.updates import parse_update
from journals.catalog.locking import locked
from journals.errors import NotFound, Refused
from journals.models import DEFAULT_CAP, DESTRUCTIVE, Policy, Region, Selector
from journals.policies import caps
from journals.policies.deadlines import LABEL, STARTS
from journals.policies.tracking import replan, replan_batch
from journals.spec.errors import SpecError, show
from journals.spec.names import LABEL_NAME
from journals.spec.scalars import read_boolean, read_integer, read_text
from journals.spec.selectors import parse_selector

FIELDS = (
    "name", "selector", "saved_selector", "action", "update", "after", "since", "grace", "cap",
    "allow_wildcard", "enabled",
)  # fmt: skip
MAX_CAP = 10**9
MISSING_SELECTOR = "is missing; expected a selector, or the name of a saved_selector"


def list_policies(*, actor: Actor, region: Region | None = None) -> QuerySet[Policy]:
    return visible(Policy.objects.select_related("saved_selector"), actor, region)


def find_policy(region: Region, name: str, *, actor: Actor) -> Policy:
    if name.isprintable() and (policy := list_policies(actor=actor, region=region).filter(name=name).first()):
        return policy
    raise NotFound(f"region {region} has no policy {show(name)}")


def build_policy(
    region: Region, fields: Mapping[str, Any], *, actor: Actor, policy: Policy | None = None
) -> Policy:
    """A valid policy, not yet saved: a new one, or a copy of `policy` with the given fields changed."""
    actor.require(Role.OPERATOR)
    if unknown := set(fields).difference(FIELDS):
        raise SpecError(f"{show(min(unknown))} is not a field; expected {', '.join(FIELDS)}")
    if policy:
        require_control(actor, policy)
        # It keeps its author's limits, or an unlimited colleague's edit would widen it to every journal.
        built = copy(policy)
    else:
        built = Policy(region=region, author=actor.name, scopes=scopes_of(actor, region))
    stored = {field: getattr(built, field) for field in FIELDS if policy and "selector" not in field}
    if policy and fields.get("action", policy.action) != policy.action:
        stored |= {"grace": None, "update": None}
    given = stored | dict(fields)

    built.name = inputs.parse_name(given.get("name"))
    built.action = inputs.parse_action(given.get("action"))
    built.update = parse_update(given.get("update"), built.action)
    built.after = inputs.parse_delay(given.get("after"), "after") or timedelta(0)
    built.grace = inputs.parse_grace(given.get("grace"), built.action)
    for field, read, default in _SCALARS:
        try:
            setattr(built, field, default if given.get(field) in (None, "") else read(given[field]))
        except SpecError as error:
            raise SpecError(error.problem, field=field) from None
    _choose_selector(built, fields, actor)
    if policy and (policy.selector, policy.action) != (built.selector, built.action):
        built.allow_wildcard &= "allow_wildcard" in fields  # it was given for something else
    check_consent(built)
    if built.enabled:
        inputs.require_writable(region)
    return built


def _read_since(value: object) -> str:
    since = read_text(value)
    if since.startswith(LABEL):
        LABEL_NAME.check(since.removeprefix(LABEL))
    elif since not in STARTS:
        raise SpecError(f"{show(since)} is not allowed; expected {', '.join(STARTS)} or {LABEL}NAME")
    return since


def _read_cap(value: object) -> int:
    if not 1 <= (cap := read_integer(value)) <= MAX_CAP:
        raise SpecError(f"{cap} is not allowed; expected 1 to {MAX_CAP:,} journals an hour")
    return cap


_SCALARS = (
    ("since", _read_since, STARTS[0]),
    ("cap", _read_cap, DEFAULT_CAP),
    ("allow_wildcard", read_boolean, False),
    ("enabled", read_boolean, False),
)


def _choose_selector(policy: Policy, fields: Mapping[str, Any], actor: Actor) -> None:
    text, name = fields.get("selector"), fields.get("saved_selector")
    if not isinstance(text, str | None):
        raise SpecError(f"{show(text)} is not allowed; expected text such as env=qa", field="selector")
    if name:
        name = str(name)
        choices = visible(Selector.objects.all(), actor, policy.region)
        if not (name.isprintable() and (saved := choices.filter(name=name).first())):
            raise SpecError(
                f"region {policy.region} has no saved selector {show(name)}", field="saved_selector"
            )
        if text and parse_selector(text).text != saved.text:
            raise SpecError("is given together with saved_selector; expected just one", field="selector")
        policy.saved_selector, policy.selector = saved, saved.text
    elif text is not None:
        policy.saved_selector, policy.selector = None, parse_selector(text).text
    elif not policy.pk:
        raise SpecError(MISSING_SELECTOR, field="selector")
    elif "saved_selector" in fields:
        policy.saved_selector = None


def check_consent(policy: Policy) -> None:
    if (
        policy.action in DESTRUCTIVE
        and not policy.allow_wildcard
        and parse_selector(policy.selector).is_wildcard
    ):
        raise inputs.missing_consent(policy.action, policy.selector)


def save_policy(
    region: Region, fields: Mapping[str, Any], *, actor: Actor, policy: Policy | None = None
) -> Policy:
    """Create a policy, or change the given fields of one, and plan its timers afresh."""
    with locked(region) as region:
        old = _current(policy) if policy else None
        new = build_policy(region, fields, actor=actor, policy=old)
        if Policy.objects.filter(region=region, name=new.name).exclude(pk=new.pk).exists():
            raise Refused(f"region {region} already has a policy {show(new.name)}")
        if old and all(getattr(old, field) == getattr(new, field) for field in FIELDS):
            return old
        if old and (old.action, old.update) != (new.action, new.update):
            new.generation += 1
        if not new.enabled:
            new.paused_reason = ""
        store_edit(new)
    return new


def store_edit(policy: Policy) -> None:
    policy.allowance = 0  # it was agreed to for the policy as it was
    policy.save()
    replan(policy)


def set_enabled(policy: Policy, enabled: bool, *, actor: Actor) -> Policy:
    """Disabling drops its timers, and calls off the deletions that it has begun."""
    return save_policy(policy.region, {"enabled": enabled}, actor=actor, policy=policy)


def resume_policy(policy: Policy, *, actor: Actor) -> Policy:
    """Go on after a pause. This agrees to the deletions that are due now, however many."""
    require_control(actor, policy)
    with locked(policy.region):
        policy = _current(policy)
        if not policy.paused_reason:
            raise Refused(f"policy {policy} is not paused")
        policy.paused_reason, policy.allowance = "", caps.due_now(policy)
        policy.save()
        replan(policy)
    return policy


def delete_policy(policy: Policy, *, actor: Actor) -> None:
    """As disabling it does, and forget it."""
    require_control(actor, policy)
    position = ""
    while True:
        with locked(policy.region):
            Policy.objects.filter(pk=policy.pk).update(enabled=False)
            policy = _current(policy)
            if not (position := replan_batch(policy, position)):
                policy.delete()
                return


def _current(policy: Policy) -> Policy:
    if current := Policy.objects.select_related("region", "saved_selector").filter(pk=policy.pk).first():
        return current
    raise NotFound(f"policy {policy} has been deleted")
