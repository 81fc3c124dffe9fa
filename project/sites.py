"""The admin site, which lets in whoever has a role."""

from typing import Any

from django.conf import settings
from django.contrib import admin, auth
from django.contrib.auth import forms, user_logged_in, user_login_failed
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from unfold.forms import AuthenticationForm
from unfold.sites import UnfoldAdminSite

from journals.access import audit, sign_in_links
from journals.access.actors import Role
from journals.access.changes import changing_access
from journals.access.rights import actor_for


class SignInForm(AuthenticationForm):
    error_messages = {
        **forms.AuthenticationForm.error_messages,
        "no_role": "This account has no role. Ask an admin to add it to the viewer, operator or admin group.",
        "has_identity": "This account signs in with single sign-on.",
    }

    def confirm_login_allowed(self, user: User) -> None:
        if settings.ALMANAC_OIDC_ISSUER and hasattr(user, "identity"):  # a password would outlive it
            raise ValidationError(self.error_messages["has_identity"], code="has_identity")
        if not actor_for(user).has_role(Role.VIEWER):
            raise ValidationError(self.error_messages["no_role"], code="no_role")


class Site(UnfoldAdminSite):
    """Imports journals.admin late, because importing it registers its pages on this site."""

    login_form = SignInForm
    login_template = "almanac/sign_in.html"

    def get_urls(self) -> list[Any]:
        return [
            path("login/link/", never_cache(self.sign_in_link), name="sign_in_link"),
            path("login/sso/", never_cache(self.single_sign_on), name="sso_begin"),
            path(
                "login/sso/callback/", never_cache(self.single_sign_on), {"is_answer": True}, "sso_callback"
            ),
            *super().get_urls(),
        ]

    def single_sign_on(self, request: HttpRequest, is_answer: bool = False) -> HttpResponse:
        if not settings.ALMANAC_OIDC_ISSUER:
            return notice(request, 404, "Single sign-on is not set up", "Sign in with a password.")
        from journals.access import oidc  # slow to import

        return oidc.callback(request) if is_answer else oidc.begin(request)

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        ways = {
            "has_provider": bool(settings.ALMANAC_OIDC_ISSUER),
            "has_passwords": settings.ALMANAC_PASSWORDS,
        }
        return super().login(request, ways | (extra_context or {}))

    def sign_in_link(self, request: HttpRequest) -> HttpResponse:
        """Only the button signs in, so that a chat program's preview does not use the link up."""
        user = sign_in_links.user_of_link(request.GET.get("user", ""), request.GET.get("token", ""))
        if not user:
            return notice(request, 403, "This link no longer works", "A link works once, for ten minutes.")
        if request.method != "POST":
            return notice(request, 200, f"Sign in as {user}", "The session lasts an hour.", button="Sign in")
        auth.login(request, user, "journals.access.sign_in_links.SessionsOnly")
        request.session.set_expiry(sign_in_links.SESSION_LENGTH)
        return redirect("admin:index")

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if request.method != "POST":
            return super().password_change(request, extra_context)
        with changing_access(actor_for(request.user)):
            return super().password_change(request, extra_context)

    def has_permission(self, request: HttpRequest) -> bool:
        from journals.admin.navigation import actor_of

        return actor_of(request).has_role(Role.VIEWER)

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        from journals.admin.pages import explained

        return super().admin_view(explained(view), cacheable)

    def index(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        from journals.admin.dashboard import dashboard

        return dashboard(request)

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:index")

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """The sidebar takes the place of Django's index, which would be built again for every page."""
        return []


def notice(request: HttpRequest, status: int, title: str, text: str, button: str = "") -> HttpResponse:
    """A page in the style of the sign-in page, for someone who may not be signed in."""
    context = admin.site.each_context(request) | {"title": title, "text": text, "button": button}
    return render(request, "almanac/signed_out.html", context, status=status)


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    minutes = int(settings.AXES_COOLOFF_TIME.total_seconds() // 60)
    text = f"Try again in {minutes} minutes, or ask an admin to end the lockout."
    response = notice(request, 429, "Too many failed sign-ins", text)
    response["Retry-After"] = minutes * 60
    return response


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    text = "It was opened before your last sign-in, or cookies are off. Go back, reload, and send it again."
    if reason.startswith(("Origin", "Referer")):
        text = (
            "It came from an address that this server does not know as its own. Behind a proxy, pass on "
            "Host and X-Forwarded-Proto, or add the address to ALMANAC_CSRF_ORIGINS."
        )
    return notice(request, 403, "The form was not accepted", text)


@receiver(user_logged_in)
def _record_sign_in(request: HttpRequest, user: User, **_: Any) -> None:
    backend = request.session[auth.BACKEND_SESSION_KEY].rpartition(".")[2]
    way = {"Backend": "provider", "SessionsOnly": "link"}.get(backend, "password")
    audit.record(user.username, "sign_in.succeed", user.username, after={"with": way} | _place(request))


@receiver(user_login_failed)
def _record_failure(credentials: dict[str, Any], request: HttpRequest | None = None, **_: Any) -> None:
    """Left out are names that are no user's, which may be passwords, and attempts during a lockout."""
    name, failures = credentials.get("username", ""), getattr(request, "axes_failures_since_start", None)
    if request and failures and User.objects.filter(username=name).exists():
        action = "sign_in.lock" if failures >= settings.AXES_FAILURE_LIMIT else "sign_in.fail"
        audit.record("anonymous", action, name, after=_place(request))


def _place(request: HttpRequest) -> dict[str, str]:
    return {"address": request.META.get("REMOTE_ADDR", "")}
