"""Users and groups, and the Actor that a user's groups and grants come to."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import AnonymousUser, Group, User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q

from journals.access.actors import EVERYWHERE, Actor, Role, Scope
from journals.errors import NotFound, Refused
from journals.models.grant import Grant
from journals.spec.errors import SpecError, show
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


def find_user(name: str) -> User:
    if name.isprintable() and (user := User.objects.filter(username=name).first()):
        return user
    raise NotFound(f"there is no user {show(name)}")


def find_group(name: str) -> Group:
    if name.isprintable() and (group := Group.objects.filter(name=name).first()):
        return group
    raise NotFound(f"there is no group {show(name)}")


def add_user(name: str, *, actor: Actor, **fields: Any) -> User:
    """`fields` are those of `edit_user`. A user with no password can use only tokens."""
    user = User(username=User.normalize_username(name))
    user.set_unusable_password()
    with transaction.atomic():
        _create(user, name, actor)
        return edit_user(user, actor=actor, **fields)


@transaction.atomic
def edit_user(
    user: User,
    *,
    actor: Actor,
    groups: Sequence[str] | None = None,
    active: bool | None = None,
    password: str | None = None,
) -> User:
    """Change what is given."""
    actor.require(Role.ADMIN)
    if groups is not None:
        user.groups.set([find_group(name) for name in groups])
    if active is not None:
        user.is_active = active
    if password is not None:
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise SpecError(" ".join(error.messages), field="password") from None
        user.set_password(password)
    user.save()
    return user


def add_group(name: str, *, actor: Actor) -> Group:
    group = Group(name=name)
    _create(group, name, actor)
    return group


def remove_group(group: Group, *, actor: Actor) -> None:
    actor.require(Role.ADMIN)
    if group.name in ROLE_GROUPS:
        raise Refused(f"group {group} is a role, and cannot be removed")
    group.delete()


def _create(record: User | Group, name: str, actor: Actor) -> None:
    actor.require(Role.ADMIN)
    try:
        if not name.isprintable():
            raise ValidationError("Use printable characters.")
        record.clean_fields()
        with transaction.atomic():
            record.save()
    except ValidationError as error:
        raise SpecError(f"{show(name)} is not allowed. {error.messages[0]}", field="name") from None
    except IntegrityError:
        raise Refused(f"{record._meta.model_name} {name} already exists") from None
