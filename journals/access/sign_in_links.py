"""The way in when the provider is down and passwords are off: a link that only a shell can make."""

from datetime import timedelta
from urllib.parse import urlencode

from django.conf import settings
from django.contrib.auth.backends import BaseBackend, ModelBackend
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.urls import NoReverseMatch, reverse

from journals.access import audit
from journals.access.actors import Actor, Role
from journals.access.rights import actor_for
from journals.errors import Refused

SESSION_LENGTH = timedelta(hours=1)


class _Tokens(PasswordResetTokenGenerator):
    """A token is good for PASSWORD_RESET_TIMEOUT, or until its user next signs in."""

    key_salt = "almanac.sign-in-link"

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        return f"{user.pk}/{user.last_login}/{timestamp}"  # to the microsecond, which Django's own drops


class SessionsOnly(ModelBackend):
    """Finds the user of a session, and checks no password."""

    authenticate = BaseBackend.authenticate  # type: ignore[assignment]


def make_link(user: User, *, actor: Actor) -> str:
    actor.require(Role.ADMIN)
    if not actor_for(user).role:
        raise Refused(f"user {user} is deactivated or has no role")
    try:
        address = getattr(settings, "ALMANAC_PUBLIC_URL", "") + reverse("admin:sign_in_link")
    except NoReverseMatch:
        raise Refused("this project has its own sign-in, which takes no links") from None
    audit.record(actor, "sign_in.link", user.username)
    return f"{address}?{urlencode({'user': user.username, 'token': _Tokens().make_token(user)})}"


def user_of_link(name: str, token: str) -> User | None:
    user = User.objects.filter(username=name, is_active=True).first() if name.isprintable() else None
    return user if user and _Tokens().check_token(user, token) else None
