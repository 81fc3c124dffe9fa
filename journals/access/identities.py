"""Users who sign in through an OpenID provider, which says what groups they are in."""

import re
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, User

from journals.access.actors import Actor, Role
from journals.access.changes import access_lock, changing_access
from journals.access.rights import ROLE_GROUPS
from journals.access.users import new_user
from journals.errors import Forbidden, Refused
from journals.models.grant import Identity, LimitedUser
from journals.spec.errors import SpecError

PROVIDER = Actor.unlimited("sso:provider")


def user_for(claims: Mapping[str, Any]) -> User:
    """The user whom these verified claims name, with the groups that the provider now gives them."""
    subject, groups = claims["sub"], _mapped_groups(claims)
    has_role = not groups.isdisjoint(ROLE_GROUPS)
    with access_lock():
        user = User.objects.filter(
            identity__issuer=settings.ALMANAC_OIDC_ISSUER, identity__subject=subject
        ).first()
        if user and (user.is_superuser or groups != {group.name for group in user.groups.all()}):
            with changing_access(PROVIDER):
                _set_groups(user, groups)
        elif has_role and not user:
            with changing_access(PROVIDER):
                user = _first_sign_in(claims)
                _set_groups(user, groups)
    # Raised after the commit, which takes the role from their tokens and their work as well.
    if not (user and has_role):
        raise Forbidden("none of your groups at the provider gives a role in Almanac; ask an admin for one")
    if not user.is_active:
        raise Forbidden(f"user {user} is deactivated")
    return user


def link_identity(user: User, subject: str, *, actor: Actor) -> None:
    """Let a user who already exists sign in through the provider, and no longer with a password."""
    actor.require(Role.ADMIN)
    if not (issuer := getattr(settings, "ALMANAC_OIDC_ISSUER", "")):
        raise Refused("single sign-on is not set up; set ALMANAC_OIDC_ISSUER")
    if not (subject and subject.isprintable() and len(subject) <= 255):
        raise SpecError("must be 1 to 255 printable characters", field="subject")
    with changing_access(actor):
        if other := Identity.objects.filter(issuer=issuer, subject=subject).exclude(user=user).first():
            raise Refused(f"that subject is already user {other.user}")
        Identity.objects.update_or_create(user=user, defaults={"issuer": issuer, "subject": subject})


def _mapped_groups(claims: Mapping[str, Any]) -> set[str]:
    given = claims.get(settings.ALMANAC_OIDC_GROUPS_CLAIM)
    given = given if isinstance(given, list) else [given]
    return {own for theirs, names in settings.ALMANAC_OIDC_GROUPS.items() if theirs in given for own in names}


def _first_sign_in(claims: Mapping[str, Any]) -> User:
    wanted = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    name = re.sub(r"[^\w.@+-]", "-", User.normalize_username(wanted))[:150]
    # Whoever can choose their name or email at the provider must not become the user who has it here.
    if User.objects.filter(username__iexact=name).exists():
        raise Refused(
            f"another user is called {name}; ask an admin to link your user to the subject {claims['sub']}"
        )
    user = new_user(name)
    Identity.objects.create(user=user, issuer=settings.ALMANAC_OIDC_ISSUER, subject=claims["sub"])
    return user


def _set_groups(user: User, names: set[str]) -> None:
    user.groups.set([Group.objects.get_or_create(name=name)[0] for name in names])
    # Or a team whose grant is missing or misspelt would reach everything.
    if not names.issubset(ROLE_GROUPS):
        LimitedUser.objects.get_or_create(user=user)
    user.is_superuser = False
    user.save(update_fields=["is_superuser"])
