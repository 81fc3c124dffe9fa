"""Reads what people type about a policy, and checks that it makes sense as a whole."""

from collections.abc import Callable, Mapping
from copy import copy
from datetime import timedelta
from typing import Any

from journals.access.actors import Actor, Role
from journals.access.authors import require_control, scopes_of, visible
from journals.actions import inputs
from journals.actions.updates import parse_update
from journals.models import DEFAULT_CAP, DESTRUCTIVE, Action, Policy, Region, Selector
from journals.models.policy import DEFAULT_BYTE_CAP
from journals.models.usage import Sweep
from journals.policies.calendars import read_cron, read_zone
from journals.policies.conditions import conditions_of, read_where
from journals.policies.deadlines import LABEL, STARTS, WRITTEN
from journals.policies.finding import composed
from journals.spec.errors import SpecError, show
from journals.spec.names import LABEL_NAME
from journals.spec.scalars import read_boolean, read_integer, read_text
from journals.spec.selectors import parse_selector
from journals.spec.sizes import format_size, parse_size

FIELDS = (
    "name", "selector", "saved_selector", "where", "action", "update", "after", "since", "grace",
    "quiet_for", "even_if_used", "cron", "zone", "cap", "byte_cap", "allow_wildcard", "enabled",
)  # fmt: skip
MAX_CAP = 10**9
MISSING_SELECTOR = "is missing; expected a selector, or the name of a saved_selector"


def policy_to_dict(policy: Policy) -> dict[str, Any]:
    """The fields that apply to its action, as `build_policy` takes them."""
    fields = {
        "name": policy.name,
        "selector": policy.selector,
        "saved_selector": policy.saved_selector and policy.saved_selector.name,
        "where": policy.where or None,
        "action": policy.action,
        "update": policy.update or None,
        "after": inputs.delay_text(policy.after),
        "since": policy.since,
        "grace": None if policy.grace is None else inputs.delay_text(policy.grace),
        "quiet_for": None if policy.quiet_for is None else inputs.delay_text(policy.quiet_for),
        "even_if_used": policy.even_if_used or None,
        "cron": policy.cron or None,
        "zone": policy.zone or None,
        "cap": policy.cap if policy.deletes else None,
        "byte_cap": format_size(policy.byte_cap) if policy.prunes else None,
        "allow_wildcard": policy.allow_wildcard or None,
        "enabled": policy.enabled,
    }
    return {field: value for field, value in fields.items() if value is not None}


def build_policy(
    region: Region, fields: Mapping[str, Any], *, actor: Actor, policy: Policy | None = None
) -> Policy:
    """A valid policy, not yet saved: a new one, or a copy of `policy` with the given fields changed."""
    actor.require(Role.OPERATOR)
    if unknown := set(fields).difference(FIELDS):
        raise SpecError(f"{show(min(unknown))} is not a field; expected {', '.join(FIELDS)}")
    if policy:
        require_control(actor, policy)
        # It keeps its first author's limits, or an unlimited colleague's edit would widen it.
        built = copy(policy)
    else:
        built = Policy(region=region, author=actor.name, scopes=scopes_of(actor, region))
    built.action = inputs.parse_action(fields.get("action", built.action or None))
    given = (_kept(policy, built, fields) if policy else {}) | dict(fields)

    built.name = inputs.parse_name(given.get("name"))
    built.update = parse_update(given.get("update"), built.action)
    built.after = inputs.parse_delay(given.get("after"), "after") or timedelta(0)
    built.grace = inputs.parse_grace(given.get("grace"), built.action)
    built.quiet_for = inputs.parse_delay(given.get("quiet_for"), "quiet_for")
    for field, read, default in _SCALARS:
        try:
            setattr(built, field, default if given.get(field) in (None, "") else read(given[field]))
        except SpecError as error:
            raise SpecError(error.problem, field=field) from None
    if policy and _task(policy) != _task(built):
        built.generation += 1
    if policy and (policy.cron, policy.zone) != (built.cron, built.zone):
        built.next_run_at = None
    _choose_selector(built, fields, actor)
    if policy and (policy.selector, policy.action) != (built.selector, built.action):
        built.allow_wildcard &= "allow_wildcard" in fields  # it was given for something else
    check_consent(built)
    _check_options(built)
    if not policy or built.enabled or not policy.enabled:  # after an unlinking, it can still be disabled
        _check_usage(built, region)
    if built.enabled:
        inputs.require_writable(region)
    return built


def _task(policy: Policy) -> tuple[object, ...]:
    """When this changes, the policy has not yet done it to any journal."""
    return policy.action, policy.update, bool(policy.cron) and not policy.deletes


def _kept(old: Policy, built: Policy, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The stored fields, less those that belong to something that the edit takes away."""
    kept = {field: getattr(old, field) for field in FIELDS if "selector" not in field}
    if built.action != old.action:
        kept |= {"grace": None, "update": None}
    if not built.deletes:
        kept |= {"quiet_for": None, "even_if_used": None}
    if not fields.get("cron", old.cron):
        kept["zone"] = None
    if fields.get("even_if_used") is True:
        kept["quiet_for"] = None
    if fields.get("quiet_for"):
        kept["even_if_used"] = None
    return kept


def _read_since(value: object) -> str:
    since = read_text(value)
    if since.lower().startswith(LABEL):
        LABEL_NAME.check(name := since[len(LABEL) :])
        return LABEL + name
    if since.lower() not in STARTS:
        raise SpecError(f"{show(since)} is not allowed; expected {', '.join(STARTS)} or {LABEL}NAME")
    return since.lower()


def _read_cap(value: object) -> int:
    if not 1 <= (cap := read_integer(value)) <= MAX_CAP:
        raise SpecError(f"{cap} is not allowed; expected 1 to {MAX_CAP:,} journals an hour")
    return cap


def _read_byte_cap(value: object) -> int:
    if (cap := parse_size(value) if isinstance(value, str) else read_integer(value)) < 1:
        raise SpecError(f"{cap} is not allowed; expected a size above zero, such as 500 GiB")
    return cap


def _from_text(read: Callable[[str], str]) -> Callable[[object], str]:
    return lambda value: read(read_text(value))


_SCALARS: tuple[tuple[str, Callable[[object], object], object], ...] = (
    ("where", _from_text(read_where), ""),
    ("since", _read_since, STARTS[0]),
    ("even_if_used", read_boolean, False),
    ("cron", _from_text(read_cron), ""),
    ("zone", _from_text(read_zone), ""),
    ("cap", _read_cap, DEFAULT_CAP),
    ("byte_cap", _read_byte_cap, DEFAULT_BYTE_CAP),
    ("allow_wildcard", read_boolean, False),
    ("enabled", read_boolean, False),
)


def _choose_selector(policy: Policy, fields: Mapping[str, Any], actor: Actor) -> None:
    text, name = fields.get("selector"), fields.get("saved_selector")
    if not isinstance(text, str | None):
        raise SpecError(f"{show(text)} is not allowed; expected text such as env=qa", field="selector")
    if name:
        name = composed(str(name))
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


def _check_options(policy: Policy) -> None:
    for field, is_given in ("quiet_for", policy.quiet_for is not None), ("even_if_used", policy.even_if_used):
        if is_given and not policy.deletes:
            raise SpecError(f"applies to delete and erase, and not to {policy.action}", field=field)
    if policy.even_if_used and policy.quiet_for is not None:
        raise SpecError("is given together with even_if_used; expected just one", field="quiet_for")
    if policy.zone and not policy.cron:
        raise SpecError("applies to cron, which is not given", field="zone")


def _check_usage(policy: Policy, region: Region) -> None:
    on_writes, on_usage = policy.since == WRITTEN, conditions_of(policy.where).needs_usage
    field = "since" if on_writes else "where"
    # The demo's example usage lets conditions be tried, but says nothing of writes to come.
    if not region.is_linked and (on_writes or (on_usage and not Sweep.objects.of(region))):
        raise SpecError(f"needs usage, and region {region} is standalone, with no broker to ask", field=field)
    if policy.action == Action.ACTIVATE and (on_writes or on_usage):
        raise SpecError("needs usage, which a pending journal does not have", field=field)
    if on_writes and not policy.after:
        raise SpecError("is missing; expected how long after the last write, such as 30d", field="after")
