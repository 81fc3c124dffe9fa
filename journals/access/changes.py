"""What goes with every change of users, groups and grants, whichever interface makes it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.hashers import is_password_usable
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from journals.access import audit
from journals.access.actors import Actor, Role
from journals.access.api_tokens import end_tokens, lapsed_tokens, tokens_of
from journals.access.grpc_tokens import end_grpc_tokens, grpc_tokens_of, lapsed_grpc_tokens
from journals.access.rights import actor_for
from journals.access.signals import rights_changed
from journals.errors import Refused
from journals.models.grant import Grant, Identity

# The name and the facts of each user, group and grant, by its kind and key.
State = dict[tuple[str, int], tuple[str, dict[str, Any]]]


@contextmanager
def access_lock() -> Iterator[None]:
    """A transaction in which nobody else changes access."""
    with transaction.atomic():
        list(Group.objects.select_for_update(no_key=True).filter(name=str(Role.ADMIN)))
        yield


@contextmanager
def changing_access(actor: Actor) -> Iterator[None]:
    """Keeps an admin, ends the tokens whose issuer has lost the right, and records what was changed.

    It compares the whole state, since one change has others in tow: a group takes its grants with it.
    """
    with access_lock():
        # A shell is the way back in, and a provider has the last word on its own users.
        before, admins = _state(), _admins() if ":" not in actor.name else []
        yield
        if admins and _loses_all(admins, _admins()):
            raise Refused(
                "this would leave no admin who can sign in and reaches everything; add another first"
            )
        _record(actor, before, _state())
        end_tokens(lapsed_tokens(), actor)
        end_grpc_tokens(lapsed_grpc_tokens(), actor)
        announce_change()


def announce_change() -> None:
    transaction.on_commit(lambda: rights_changed.send(None), robust=True)


def cut_off(user: User) -> None:
    """End the user's sessions, their tokens and the tokens that they issued."""
    end_tokens(tokens_of(user.username), audit.ALMANAC)
    end_grpc_tokens(grpc_tokens_of(user.username), audit.ALMANAC)
    if apps.is_installed("django.contrib.sessions"):
        sessions = apps.get_model("sessions", "Session").objects.filter(expire_date__gt=timezone.now())
        own = [each.pk for each in sessions if each.get_decoded().get(SESSION_KEY) == str(user.pk)]
        sessions.filter(pk__in=own).delete()


def _admins() -> list[bool]:
    """For each admin, whether they can sign in, or only use tokens."""
    users = User.objects.filter(Q(is_superuser=True) | Q(groups__name=str(Role.ADMIN))).distinct()
    return [
        user.has_usable_password() or hasattr(user, "identity")
        for user in users.select_related("identity")
        if actor_for(user).has_role(Role.ADMIN)
    ]


def _loses_all(before: list[bool], after: list[bool]) -> bool:
    return not after or (any(before) and not any(after))


def _state() -> State:
    groups = defaultdict(list)
    for user_id, name in User.groups.through.objects.order_by("group__name").values_list(
        "user", "group__name"
    ):
        groups[user_id].append(name)
    identities = {identity.pk: str(identity) for identity in Identity.objects.all()}
    state: State = {
        ("group", pk): (name, {"name": name}) for pk, name in Group.objects.values_list("pk", "name")
    }
    for user in User.objects.all():
        state["user", user.pk] = (
            user.username,
            {
                "groups": groups[user.pk],
                "active": user.is_active,
                "superuser": user.is_superuser,
                "full_name": user.get_full_name(),
                "email": user.email,
                "identity": identities.get(user.pk),
                "password": user.password,
            },
        )
    for grant in Grant.objects.select_related("user", "group").prefetch_related("regions"):
        state["grant", grant.pk] = (
            str(grant.user or grant.group),
            {
                "holder": f"user {grant.user}" if grant.user else f"group {grant.group}",
                "regions": "all" if grant.all_regions else [region.name for region in grant.regions.all()],
                "selector": grant.selector,
            },
        )
    return state


def _record(actor: Actor, before: State, after: State) -> None:
    for key, (subject, _) in (before | after).items():
        old, new = (state[key][1] if key in state else None for state in (before, after))
        if old == new:
            continue
        verb = "add" if old is None else "remove" if new is None else "edit"
        if key[0] == "user":
            if old and new and old["active"] != new["active"]:
                verb = "activate" if new["active"] else "deactivate"
            old, new = _without_password(old, old), _without_password(new, old)
        audit.record(actor, f"{key[0]}.{verb}", subject, before=old, after=new)


def _without_password(facts: dict[str, Any] | None, earlier: dict[str, Any] | None) -> dict[str, Any] | None:
    if facts is None:
        return None
    is_new = not earlier or earlier["password"] != facts["password"]
    return facts | {
        "password": "none" if not is_password_usable(facts["password"]) else "new" if is_new else "set"
    }
