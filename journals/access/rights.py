"""The Actor that a user's groups and grants come to."""

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Q

from journals.access.actors import EVERYWHERE, Actor, Role, Scope
from journals.models.grant import Grant, RemovedUser
from journals.spec.selectors import parse_selector

ROLE_GROUPS = {str(role): role for role in Role if role}


def actor_for(user: User | AnonymousUser) -> Actor:
    """A superuser is never limited. Anyone else reaches everything until they are first given a grant."""
    name = user.get_username()
    if not user.is_active:
        return Actor(name, (), Role.NONE)
    if user.is_superuser:
        return Actor.unlimited(name)
    memberships = User.objects.filter(pk=user.pk).values_list("groups", "groups__name", "limiteduser")
    role = max((ROLE_GROUPS.get(group, Role.NONE) for _, group, _ in memberships), default=Role.NONE)
    if not role:
        return Actor(name, (), role)
    grants = Grant.objects.filter(Q(user=user.pk) | Q(group__in=[group for group, _, _ in memberships]))
    rows = grants.values_list("all_regions", "regions__name", "selector")
    if not rows and not any(marked for _, _, marked in memberships):
        return Actor(name, EVERYWHERE, role)
    scopes = (
        Scope(None if everywhere else region, parse_selector(selector))
        for everywhere, region, selector in rows
        if everywhere or region
    )
    return Actor(name, tuple(dict.fromkeys(scopes)), role)


def present_rights(name: str, role: Role) -> Actor | str:
    """The actor that a stored name now stands for, or else why it lacks the role, as in "is deactivated".

    A name that was never a user's, such as a shell's, has no rights to lose.
    """
    if ":" in name:  # which no user name has
        return Actor.unlimited(name)
    if not (user := User.objects.filter(username=name).first()):
        return "has been removed" if RemovedUser.objects.filter(name=name).exists() else Actor.unlimited(name)
    if not user.is_active:
        return "is deactivated"
    actor = actor_for(user)
    return actor if actor.has_role(role) else f"is no longer an {role}"


def cannot_issue(name: str) -> bool:
    """Whether the tokens that this issuer made for others have lost their backing."""
    return isinstance(present_rights(name, Role.ADMIN), str)


def describe_reach(actor: Actor) -> str:
    reach = (
        f"{scope.selector.text or 'everything'} in {scope.region or 'any region'}" for scope in actor.scopes
    )
    return "; ".join(reach) or "nothing"
