"""OpenID Connect, on mozilla-django-oidc. Only a web process with a provider imports this."""

import logging
import time
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import urlencode

import jwt
import requests
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User, update_last_login
from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.text import capfirst
from mozilla_django_oidc import views
from mozilla_django_oidc.auth import OIDCAuthenticationBackend

from journals.access import audit
from journals.access.identities import PROVIDER, user_for
from journals.errors import CatalogError, Forbidden, Unavailable
from journals.spec.errors import SpecError

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
CLOCK_SKEW_SECONDS = 60
# Opening a page asks the provider again after the first. A form can be sent until the second.
RECHECK_SECONDS = 10 * 60
SESSION_SECONDS = 60 * 60
CHECKED_AT = "provider_checked_at"

_ENDPOINTS = {
    "OIDC_OP_AUTHORIZATION_ENDPOINT": "authorization_endpoint",
    "OIDC_OP_TOKEN_ENDPOINT": "token_endpoint",
    "OIDC_OP_USER_ENDPOINT": "userinfo_endpoint",
    "OIDC_OP_JWKS_ENDPOINT": "jwks_uri",
}
# What a provider's outage or a malformed answer raises. A ValueError is JSON that does not parse.
_FAILURES = (requests.RequestException, jwt.PyJWTError, SuspiciousOperation, KeyError, ValueError)


@cache
def _discover(issuer: str) -> dict[str, Any]:
    response = requests.get(f"{issuer.rstrip('/')}/.well-known/openid-configuration", timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    found = response.json()
    if found["issuer"] != issuer:
        raise ValueError(f"ALMANAC_OIDC_ISSUER must be {found['issuer']!r}, as the provider writes it")
    methods = found.get("token_endpoint_auth_methods_supported", ["client_secret_basic"])
    return {
        **{setting: found[key] for setting, key in _ENDPOINTS.items()},
        "OIDC_TOKEN_USE_BASIC_AUTH": "client_secret_post" not in methods,
    }


def _setting(name: str, *default: Any) -> Any:
    """The library's settings, from Almanac's and from the provider's own description."""
    known = {
        **_discover(settings.ALMANAC_OIDC_ISSUER),
        "OIDC_RP_CLIENT_ID": settings.ALMANAC_OIDC_CLIENT_ID,
        "OIDC_RP_CLIENT_SECRET": settings.ALMANAC_OIDC_CLIENT_SECRET,
        "OIDC_RP_SCOPES": settings.ALMANAC_OIDC_SCOPES,
        "OIDC_RP_SIGN_ALGO": "RS256",
        "OIDC_USE_PKCE": True,
        "OIDC_TIMEOUT": TIMEOUT_SECONDS,
        "OIDC_AUTHENTICATION_CALLBACK_URL": "admin:sso_callback",
        "LOGIN_REDIRECT_URL": "admin:index",
    }
    return known[name] if name in known else default[0]


class _Exchange(OIDCAuthenticationBackend):
    get_settings = staticmethod(_setting)

    def retrieve_matching_jwk(self, token: str) -> jwt.PyJWK:
        """A provider with one key need not name it, which the library insists on."""
        response = requests.get(self.OIDC_OP_JWKS_ENDPOINT, timeout=TIMEOUT_SECONDS)
        response.raise_for_status()
        keys, wanted = jwt.PyJWKSet.from_dict(response.json()), jwt.get_unverified_header(token).get("kid")
        return keys.keys[0] if wanted is None and len(keys.keys) == 1 else keys[str(wanted)]

    def get_payload_data(self, token: str, key: jwt.PyJWK) -> dict[str, Any]:
        """The library checks neither the issuer nor the audience."""
        return jwt.decode(
            token,
            key,
            algorithms=["RS256", "ES256"],
            issuer=settings.ALMANAC_OIDC_ISSUER,
            audience=settings.ALMANAC_OIDC_CLIENT_ID,
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "sub"]},
        )

    def get_or_create_user(self, access_token: str, id_token: str, payload: dict[str, Any]) -> User:
        """Providers differ in which of the two answers has the groups."""
        details = self.get_userinfo(access_token, id_token, payload)
        if details["sub"] != payload["sub"] or not payload["sub"].isprintable():
            raise ValueError("the ID token and the user's details do not name one subject")
        try:
            return user_for(details | payload)
        except (CatalogError, SpecError) as error:
            audit.record(PROVIDER, "sign_in.refuse", payload["sub"], after={"reason": error})
            raise Forbidden(str(error)) from None


class Backend(ModelBackend):
    """Apart from the exchange, so that a request with a session needs nothing of the provider.

    It raises instead of answering None, which would count towards a lockout of everyone at that address.
    """

    def authenticate(self, request: HttpRequest, *, nonce: str, code_verifier: str | None) -> User:  # type: ignore[override]
        if user := _Exchange().authenticate(request, nonce=nonce, code_verifier=code_verifier):
            return user
        raise Unavailable("the provider's answer was empty; try again")


class _Begin(views.OIDCAuthenticationRequestView):
    get_settings = staticmethod(_setting)

    def get_extra_params(self, request: HttpRequest) -> dict[str, str]:
        return {"prompt": "none"} if "recheck" in request.GET else {}


class _Callback(views.OIDCAuthenticationCallbackView):
    get_settings = staticmethod(_setting)

    def login_success(self) -> HttpResponse:
        if self.request.user == self.user:  # for which the library does not sign in again
            update_last_login(User, self.user)
        response = super().login_success()
        self.request.session[CHECKED_AT] = time.time()
        return response

    def login_failure(self) -> HttpResponse:
        raise Forbidden("the provider did not sign you in")


def begin(request: HttpRequest) -> HttpResponse:
    return _explaining(_Begin.as_view(), request)


def callback(request: HttpRequest) -> HttpResponse:
    # Going back to a used answer, or following a made-up one, must not sign anyone out.
    if request.GET.get("state") not in request.session.get("oidc_states", {}):
        return redirect("admin:login")
    return _explaining(_Callback.as_view(), request)


def _explaining(view: Callable[[HttpRequest], HttpResponse], request: HttpRequest) -> HttpResponse:
    wanted = request.session.get("oidc_login_next")
    try:
        return view(request)
    except CatalogError as error:
        problem = f"{capfirst(str(error))}."
    except _FAILURES as error:
        logger.error("sign_in.provider_failed", extra={"error": repr(error)})
        problem = (
            "The provider could not be reached, or its answer was not valid. The server's log has the cause."
        )
    if CHECKED_AT in request.session:
        auth.logout(request)
    messages.error(request, problem)
    return redirect(reverse("admin:login") + (f"?{urlencode({'next': wanted})}" if wanted else ""))


def recheck(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware. The library's own looks only at GET, and so would let a session post for ever."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.session.get(auth.BACKEND_SESSION_KEY) != f"{__name__}.{Backend.__name__}":
            return get_response(request)
        age, start = time.time() - request.session.get(CHECKED_AT, 0), reverse("admin:sso_begin")
        if age < RECHECK_SECONDS or request.path in (start, reverse("admin:sso_callback")):
            return get_response(request)
        if request.method == "GET" and request.headers.get("Sec-Fetch-Mode") == "navigate":
            return redirect(f"{start}?{urlencode({'recheck': 1, 'next': request.get_full_path()})}")
        if age > SESSION_SECONDS:
            auth.logout(request)
        return get_response(request)

    return middleware
