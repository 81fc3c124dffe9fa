"""Other apps' pages, held to roles. The journals app leaves these to the project that installs it."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db import models
from django.http import HttpRequest
from knox import admin as knox_admin  # noqa: F401 (registers its page, to be removed below)
from knox.models import AuthToken
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from journals.access.users import ROLE_GROUPS
from journals.admin.access import AdminsOnly
from journals.admin.navigation import actor_of
from journals.admin.pages import sentence
from journals.control.cancelling import cancel_timers
from journals.control.upcoming import list_timers
from journals.errors import CatalogError
from journals.templatetags.almanac import counted
from lifecycle import admin as lifecycle_admin
from lifecycle.models import Transition

admin.site.unregister([User, Group, AuthToken, Transition])


@admin.register(User)
class UserAdmin(AdminsOnly, auth_admin.UserAdmin, ModelAdmin):
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    list_display = ["username", "email", "member_of", "is_active", "last_login"]
    list_filter = ["groups", "is_active"]
    filter_horizontal = []
    formfield_overrides = {models.ManyToManyField: {"widget": UnfoldAdminCheckboxSelectMultipleWidget}}
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups"]})]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["groups", "is_active", "is_superuser"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> models.QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        """History and tokens know a user by name."""
        return ["username"] if obj else []

    @admin.display(description="groups")
    def member_of(self, user: User) -> str:
        return ", ".join(["superuser"] * user.is_superuser + [group.name for group in user.groups.all()])


@admin.register(Group)
class GroupAdmin(AdminsOnly, ModelAdmin):
    fields = ["name"]
    list_display = ["name", "purpose"]
    ordering = ["name"]
    actions = None

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """The three roles are known by their names."""
        return self.has_view_permission(request) and not (obj and obj.name in ROLE_GROUPS)

    has_delete_permission = has_change_permission

    @admin.display
    def purpose(self, group: Group) -> str:
        return f"Gives the {group.name} role" if group.name in ROLE_GROUPS else "Shares its grants"


@admin.register(Transition)
class TransitionAdmin(lifecycle_admin.TransitionAdmin):
    """Every region's keys are here, with Almanac's own chores."""

    has_module_permission = has_view_permission = has_control_permission = AdminsOnly.has_view_permission

    def cancel_transitions(self, request: HttpRequest, queryset: models.QuerySet[Transition]) -> None:
        """Deleting the row alone would leave a journal deleting for ever, or an operation half done."""
        actor = actor_of(request)
        timers: list[Any] = list(list_timers(actor=actor).filter(pk__in=queryset))
        super().cancel_transitions(request, queryset.exclude(id__any_of=[timer.pk for timer in timers]))
        try:
            if count := cancel_timers(timers, actor=actor):
                self.message_user(request, f"Cancelled {counted(count, 'transition')}.", messages.SUCCESS)
        except CatalogError as error:
            self.message_user(request, sentence(error), messages.ERROR)
