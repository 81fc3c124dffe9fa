"""The admin site, which lets in whoever has a role."""

from typing import Any

from django.contrib.auth import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from unfold.forms import AuthenticationForm
from unfold.sites import UnfoldAdminSite

from journals.access.actors import Role
from journals.access.users import actor_for


class SignInForm(AuthenticationForm):
    error_messages = {
        **forms.AuthenticationForm.error_messages,
        "no_role": "This account has no role. Ask an admin to add it to the viewer, operator or admin group.",
    }

    def confirm_login_allowed(self, user: User) -> None:
        if not actor_for(user).has_role(Role.VIEWER):
            raise ValidationError(self.error_messages["no_role"], code="no_role")


class Site(UnfoldAdminSite):
    """Imports journals.admin late, because importing it registers its pages on this site."""

    login_form = SignInForm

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
