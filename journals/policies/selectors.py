"""Selectors saved under a name. A policy that uses one follows its edits."""

from collections.abc import Callable, Collection
from copy import copy

from django.db.models import QuerySet

from journals.access import audit
from journals.access.actors import Actor, Role
from journals.access.authors import covers, require_control, scopes_of, visible
from journals.actions.inputs import parse_name
from journals.catalog.approvals import asking
from journals.catalog.locking import locked
from journals.errors import Forbidden, NotFound, Refused
from journals.models import Region, Selector
from journals.policies.fields import check_consent
from journals.policies.finding import composed
from journals.policies.managing import store_edit
from journals.spec.errors import SpecError, show
from journals.spec.selectors import parse_selector

MAX_DESCRIPTION_LENGTH = 1000


def list_selectors(*, actor: Actor, region: Region | None = None) -> QuerySet[Selector]:
    return visible(Selector.objects.all(), actor, region)


def find_selector(region: Region, name: str, *, actor: Actor) -> Selector:
    selectors = list_selectors(actor=actor, region=region)
    if name.isprintable() and (saved := selectors.filter(name=composed(name)).first()):
        return saved
    raise NotFound(f"region {region} has no saved selector {show(name)}")


@asking()
def save_selector(
    region: Region,
    name: str,
    text: str,
    *,
    actor: Actor,
    description: str = "",
    replace: bool = True,
    consenting: Collection[str] = (),
    check: Callable[[Selector | None], None] | None = None,
) -> Selector:
    """`consenting` names the policies that may follow it to a new wildcard.

    `check` is given it as it is stored under the lock, and raises if that is not what its user was shown.
    """
    actor.require(Role.OPERATOR)
    name, text = parse_name(name), parse_selector(text).text
    if len(description) > MAX_DESCRIPTION_LENGTH or not "".join(description.split()).isprintable():
        raise SpecError(
            f"must be printable text of at most {MAX_DESCRIPTION_LENGTH} characters", field="description"
        )
    with locked(region):
        saved = Selector.objects.filter(region=region, name=name).first()
        if saved and not (replace and covers(actor, region, saved.scopes)):
            raise Refused(f"region {region} already has a saved selector {show(name)}")
        if check:
            check(saved)
        before = _facts(saved) if saved else None
        saved = saved or Selector(
            region=region, name=name, author=actor.name, scopes=scopes_of(actor, region)
        )
        saved.text, saved.description = text, description
        saved.save()
        verb = "selector.edit" if before else "selector.add"
        audit.record(actor, verb, saved, region=region, before=before, after=_facts(saved))
        for old in saved.policies.exclude(selector=text):
            policy = copy(old)
            if not covers(actor, region, policy.scopes):
                raise Forbidden(f"a policy that reaches further than {actor.name} does uses this selector")
            policy.selector = text
            policy.allow_wildcard = policy.name in consenting  # its own was given for the old text
            try:
                check_consent(policy)
            except SpecError:
                raise SpecError(
                    f"policy {policy} uses it, and would {policy.action} whatever the wildcard {show(text)} "
                    "matches; give that policy a selector of its own, and agree to the wildcard there",
                    field="selector",
                ) from None
            store_edit(old, policy, actor=actor)
    return saved


def delete_selector(saved: Selector, *, actor: Actor) -> None:
    require_control(actor, saved)
    with locked(saved.region):
        if count := saved.policies.count():
            raise Refused(f"saved selector {saved} is used by {count} of the region's policies")
        audit.record(actor, "selector.remove", saved, region=saved.region, before=_facts(saved))
        saved.delete()


def _facts(saved: Selector) -> dict[str, str]:
    return {"selector": saved.text, "description": saved.description}
