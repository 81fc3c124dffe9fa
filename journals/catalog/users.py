"""From a user, with their groups and grants, to an Actor."""

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Q

from journals.catalog.access import Actor, Role, Scope
from journals.catalog.errors import NotFound
from journals.models.grant import Grant
from journals.spec.errors import show
from journals.spec.selectors import parse_selector

ROLE_GROUPS = {str(role): role for role in Role if role}


def actor_for(user: User | AnonymousUser) -> Actor:
    """A superuser is never limited. Anyone else reaches everything until they are first given a grant."""
    name = user.get_username()
    if not user.is_active:
        return Actor(name, (), Role.NONE)
    if user.is_superuser:
        return Actor(name)
    memberships = User.objects.filter(pk=user.pk).values_list("groups", "groups__name", "limiteduser")
    role = max((ROLE_GROUPS.get(group, Role.NONE) for _, group, _ in memberships), default=Role.NONE)
    if not role:
        return Actor(name, (), role)
    grants = Grant.objects.filter(Q(user=user.pk) | Q(group__in=[group for group, _, _ in memberships]))
    rows = grants.values_list("all_regions", "regions__name", "selector")
    if not rows and not any(marked for _, _, marked in memberships):
        return Actor(name, role=role)
    scopes = (
        Scope(None if everywhere else region, parse_selector(selector))
        for everywhere, region, selector in rows
        if everywhere or region
    )
    return Actor(name, tuple(dict.fromkeys(scopes)), role)


def find_user(name: str) -> User:
    if name.isprintable() and (user := User.objects.filter(username=name).first()):
        return user
    raise NotFound(f"there is no user {show(name)}")
