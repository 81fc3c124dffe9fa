"""Adding and changing users and groups, by name."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import Group, User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from journals.access.actors import Actor, Role
from journals.access.changes import changing_access
from journals.access.rights import ROLE_GROUPS, actor_for  # noqa: F401
from journals.errors import NotFound, Refused
from journals.spec.errors import SpecError, show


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
    actor.require(Role.ADMIN)
    with changing_access(actor):
        return _edit(new_user(name), **fields)


def edit_user(user: User, *, actor: Actor, **fields: Any) -> User:
    """Change those of `groups`, `active` and `password` that are given."""
    actor.require(Role.ADMIN)
    with changing_access(actor):
        return _edit(find_user(user.username), **fields)  # saving an older copy would undo later edits


def add_group(name: str, *, actor: Actor) -> Group:
    actor.require(Role.ADMIN)
    group = Group(name=name)
    with changing_access(actor):
        _create(group, name)
    return group


def remove_group(group: Group, *, actor: Actor) -> None:
    actor.require(Role.ADMIN)
    if group.name in ROLE_GROUPS:
        raise Refused(f"group {group} is a role, and cannot be removed")
    with changing_access(actor):
        group.delete()


def new_user(name: str) -> User:
    """Call it inside `changing_access`."""
    user = User(username=User.normalize_username(name))
    user.set_unusable_password()
    _create(user, name)
    return user


def _edit(
    user: User, groups: Sequence[str] | None = None, active: bool | None = None, password: str | None = None
) -> User:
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


def _create(record: User | Group, name: str) -> None:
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
