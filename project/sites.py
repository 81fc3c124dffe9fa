"""The admin site, which lets in whoever has a role."""

from typing import Any

from django.contrib.auth import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from unfold.forms import AuthenticationForm
from unfold.sites import UnfoldAdminSite

from journals.catalog.access import Role
from journals.catalog.users import actor_for


class SignInForm(AuthenticationForm):
    error_messages = {
        **forms.AuthenticationForm.error_messages,
        "no_role": "This account has no role. Ask an admin to add it to the viewer, operator or admin group.",
    }

    def confirm_login_allowed(self, user: User) -> None:
        if not actor_for(user).has_role(Role.VIEWER):
            raise ValidationError(self.error_messages["no_role"], code="no_role")


class Site(UnfoldAdminSite):
    login_form = SignInForm

    def has_permission(self, request: Any) -> bool:
        if not hasattr(request, "actor"):
            request.actor = actor_for(request.user)
        return request.actor.has_role(Role.VIEWER)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """The sidebar takes the place of Django's index, which would be built again for every page."""
        return []
