"""Other apps' pages, held to roles. The journals app leaves these to the project that installs it."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from django.apps import apps
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.db import models
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from knox import admin as knox_admin  # noqa: F401 (registers its page, to be removed below)
from knox.models import AuthToken
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from journals.access import audit
from journals.access.changes import changing_access
from journals.access.lockouts import list_lockouts
from journals.access.rights import ROLE_GROUPS, actor_for, describe_reach
from journals.admin.access import AccessAdmin, AccessForm, AdminsOnly
from journals.admin.navigation import DASHBOARD, actor_of, address
from journals.admin.pages import Page, errors_shown_on, sentence
from journals.control.cancelling import cancel_timers
from journals.control.leavers import require_free_name
from journals.control.upcoming import list_timers, run_now
from journals.errors import CatalogError
from journals.templatetags.almanac import counted
from lifecycle import admin as lifecycle_admin
from lifecycle.models import State, Transition

admin.site.unregister([User, Group, AuthToken, Transition])
# The crumbs above these pages, which would otherwise not match the sidebar.
apps.get_app_config("auth").verbose_name = "Access"
apps.get_app_config("lifecycle").verbose_name = "Scheduler"


class UserForm(AccessForm, UserChangeForm):
    pass


class NewUserForm(UserCreationForm):
    def clean_username(self) -> str:
        name = super().clean_username()
        with errors_shown_on(self):
            require_free_name(name or "")
        return name


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, AccessAdmin):  # type: ignore[misc]
    form = UserForm
    add_form = NewUserForm
    add_form_template = None
    change_password_form = AdminPasswordChangeForm
    list_display = ["username", "email", "member_of", "reaches", "status", "last_login"]
    list_filter = ["groups", "is_active"]
    filter_horizontal = []
    formfield_overrides = {models.ManyToManyField: {"widget": UnfoldAdminCheckboxSelectMultipleWidget}}
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups"]})]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["groups", "is_superuser", "reaches", "status", "opened"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> models.QuerySet[User]:
        locked = [lockout.user for lockout in list_lockouts(actor=actor_of(request))]
        users = super().get_queryset(request).select_related("identity").prefetch_related("groups")
        return users.annotate(is_locked_out=models.Q(username__in=locked))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        """History and tokens know a user by name, and a provider sets the groups of its own users."""
        if not obj:
            return []
        return ["username", "reaches", "status", *(["groups", "is_superuser"] * hasattr(obj, "identity"))]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Deactivating comes first, since it shows what the user leaves behind."""
        return self.has_view_permission(request) and not (obj and obj.is_active)

    def user_change_password(self, request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        with changing_access(actor_of(request)) if request.method == "POST" else nullcontext():
            return super().user_change_password(request, *arguments, **options)

    @admin.display
    def reaches(self, user: User) -> str:
        actor = actor_for(user)
        if actor.role and actor.is_limited:
            return f"Limited to {describe_reach(actor)}"
        return "Everything" if actor.role else "Nothing"

    @admin.display
    def status(self, user: Any) -> str:
        words = ["Active" if user.is_active else "Deactivated"]
        words += ["single sign-on"] * hasattr(user, "identity") + ["locked out"] * bool(user.is_locked_out)
        return format_html(
            '{} · <a class="text-primary-600" href="{}">{}</a>',
            ", ".join(words),
            address("author", name=user.username),
            "Work, tokens and " + ("deactivation" if user.is_active else "activation"),
        )

    @admin.display(description="groups")
    def member_of(self, user: User) -> str:
        return ", ".join(["superuser"] * user.is_superuser + [group.name for group in user.groups.all()])


@admin.register(Group)
class GroupAdmin(AccessAdmin):
    fields = ["name", "opened"]
    list_display = ["name", "purpose"]
    ordering = ["name"]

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

    @admin.action(description="Run now", permissions=["control"])
    def run_now(self, request: HttpRequest, queryset: models.QuerySet[Transition]) -> Any:
        return self._hurry(request, queryset, ~models.Q(state=State.FAILED), "Run now", super().run_now)

    @admin.action(description="Retry", permissions=["control"])
    def retry(self, request: HttpRequest, queryset: models.QuerySet[Transition]) -> Any:
        return self._hurry(request, queryset, models.Q(state=State.FAILED), "Retry", super().retry)

    def _hurry(
        self,
        request: HttpRequest,
        chosen: models.QuerySet[Transition],
        fits: models.Q,
        button: str,
        inherited: Callable[..., None],
    ) -> HttpResponse | None:
        """Timers go as they do on Upcoming. The other rows change no journal, and need no question."""
        actor = actor_of(request)
        timers: list[Any] = list(list_timers(actor=actor).filter(fits, pk__in=chosen))
        if timers:
            listed = [f"{timer} in {timer.region}" for timer in timers]
            question = f"Run {counted(len(timers), 'timer')} now?"
            detail = "Each acts at once. For a removal, that ends the grace in which it could be called off."
            if asking := Page(request, DASHBOARD).ask(question, button, detail, listed=listed):
                return asking
        others = chosen.exclude(id__any_of=[timer.pk for timer in timers])
        self._record(request, inherited.__name__, others.filter(fits))
        inherited(request, others)
        if count := run_now(timers, actor=actor):
            self.message_user(request, f"Made {counted(count, 'timer')} due now.", messages.SUCCESS)
        return None

    def _record(self, request: HttpRequest, verb: str, chosen: models.QuerySet[Transition]) -> None:
        if count := chosen.count():
            facts = {"count": count, "keys": list(chosen.values_list("key", flat=True)[:20])}
            audit.record(actor_of(request), f"scheduler.{verb}", counted(count, "row"), before=facts)

    def pause_view(self, request: HttpRequest) -> HttpResponse:
        response = super().pause_view(request)
        if response.status_code == 302:
            verb, region = "resume" if "resume" in request.POST else "pause", request.POST.get("region")
            audit.record(
                actor_of(request), f"scheduler.{verb}", request.POST["scheduler"], after={"region": region}
            )
        return response

    def cancel_transitions(self, request: HttpRequest, queryset: models.QuerySet[Transition]) -> None:
        """Deleting the row alone would leave a journal deleting for ever, or an operation half done."""
        actor = actor_of(request)
        timers: list[Any] = list(list_timers(actor=actor).filter(pk__in=queryset))
        others = queryset.exclude(id__any_of=[timer.pk for timer in timers])
        self._record(request, "cancel", others)
        super().cancel_transitions(request, others)
        try:
            if count := cancel_timers(timers, actor=actor):
                self.message_user(request, f"Cancelled {counted(count, 'timer')}.", messages.SUCCESS)
        except CatalogError as error:
            self.message_user(request, sentence(error), messages.ERROR)
