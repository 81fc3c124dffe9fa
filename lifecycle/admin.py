"""The admin page of transitions. Rows are read-only, and every button posts to a Scheduler method."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.module_loading import autodiscover_modules
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from lifecycle.models import Pause, State, Transition
from lifecycle.scheduler import Scheduler, schedulers

if not TYPE_CHECKING and apps.is_installed("unfold"):
    from unfold.admin import ModelAdmin
else:
    from django.contrib.admin import ModelAdmin

logger = logging.getLogger("lifecycle.scheduler")

TEMPLATES = "admin/lifecycle/transition"
BUTTONS: dict[str, list[tuple[str, str]]] = {
    State.PENDING: [("run_now", "Run now"), ("cancel", "Cancel")],
    State.RESERVED: [("cancel", "Cancel")],
    State.FAILED: [("retry", "Retry"), ("cancel", "Cancel")],
}


@admin.register(Transition)
class TransitionAdmin(ModelAdmin):
    """`lifecycle.view_transition` shows the page, and `lifecycle.change_transition` gives its buttons."""

    list_display = ["short_key", "handler", "state", "due_at", "attempts", "last_error"]
    list_filter = ["state", "scheduler", "handler", "region"]
    search_fields = ["key", "group"]
    ordering = ["due_at", "id"]
    show_full_result_count = False
    actions = ["run_now", "retry", "cancel"]
    readonly_fields = [
        *("key", "scheduler", "handler", "arguments", "region", "group"),
        *("state", "due_at", "run_at", "attempts", "full_error"),
    ]
    fields = tuple(readonly_fields)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Transition | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Transition | None = None) -> bool:
        return False

    def has_control_permission(self, request: HttpRequest) -> bool:
        return super().has_change_permission(request)

    def get_list_display(self, request: HttpRequest) -> Any:
        return [*self.list_display, "buttons"] if self.has_control_permission(request) else self.list_display

    @admin.display(description="key", ordering="key")
    def short_key(self, transition: Transition) -> str:
        return format_html(
            '<span style="overflow-wrap: anywhere">{}</span>', Truncator(transition.key).chars(160)
        )

    @admin.display(description="error")
    def last_error(self, transition: Transition) -> str:
        return Truncator(transition.error.partition("\n")[0]).chars(100)

    @admin.display(description="error")
    def full_error(self, transition: Transition) -> str:
        return format_html('<pre style="white-space: pre-wrap">{}</pre>', transition.error)

    @admin.display(description="")
    def buttons(self, transition: Transition) -> str:
        buttons = [
            (self._url("act", transition.id, action), label)
            for action, label in BUTTONS.get(transition.state, [])
        ]
        return render_to_string(f"{TEMPLATES}/buttons.html", {"buttons": buttons})

    @admin.action(description="Run now", permissions=["control"])
    def run_now(self, request: HttpRequest, queryset: QuerySet[Transition]) -> None:
        self._apply(request, queryset, Scheduler.run_now, "Made {} due now.", "{} had failed or started.")

    @admin.action(description="Retry", permissions=["control"])
    def retry(self, request: HttpRequest, queryset: QuerySet[Transition]) -> None:
        self._apply(request, queryset, Scheduler.retry, "Retrying {}.", "{} had not failed.")

    @admin.action(description="Cancel", permissions=["control"])
    def cancel(self, request: HttpRequest, queryset: QuerySet[Transition]) -> HttpResponse | None:
        if "confirmed" in request.POST:
            self.cancel_transitions(request, queryset)
            return None
        context = {
            **self.admin_site.each_context(request),
            "title": "Cancel transitions?",
            "opts": self.opts,
            "count": queryset.count(),
            "examples": queryset[:20],
            "posted": list(request.POST.lists()),
        }
        return TemplateResponse(request, f"{TEMPLATES}/cancel.html", context)

    def cancel_transitions(self, request: HttpRequest, queryset: QuerySet[Transition]) -> None:
        """Override this where some transitions must be cancelled in another way."""

        def cancel(scheduler: Scheduler, keys: list[str]) -> int:
            return len(scheduler.cancel_many(keys))

        autodiscover_modules("tasks")
        protected = Q(pk__in=[])
        for each in schedulers():
            protected |= Q(scheduler=each.name, handler__in=each.protected_handlers())
        if count := queryset.filter(protected).count():
            message = f"Kept {_counted(count)} that the application relies on. Retry any that have failed."
            self.message_user(request, message, messages.WARNING)
        self._apply(request, queryset.exclude(protected), cancel, "Cancelled {}.", "{} had already started.")

    def _apply(
        self,
        request: HttpRequest,
        queryset: QuerySet[Transition],
        method: Callable[[Scheduler, list[str]], int],
        done_message: str,
        missed_message: str,
    ) -> None:
        keys: dict[str, list[str]] = {}
        for name, key in queryset.values_list("scheduler", "key"):
            keys.setdefault(name, []).append(key)
        done = sum(method(_scheduler(name), own) for name, own in keys.items())
        logger.info(f"admin.{method.__name__}", extra={"user": str(request.user), "count": done})
        if done:
            self.message_user(request, done_message.format(_counted(done)), messages.SUCCESS)
        if missed := sum(map(len, keys.values())) - done:
            self.message_user(request, missed_message.format(_counted(missed)), messages.WARNING)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("pause/", view(self.pause_view), name="lifecycle_transition_pause"),
            path("<int:id>/do/<str:action>/", view(self.act_view), name="lifecycle_transition_act"),
            *super().get_urls(),
        ]

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        autodiscover_modules("tasks")
        pauses = set(Pause.objects.filter(handler="").values_list("scheduler", "region"))
        switches = pauses | {(scheduler.name, None) for scheduler in schedulers()}
        context = {
            "switches": [(*each, each in pauses) for each in sorted(switches, key=str)],
            "can_control": self.has_control_permission(request),
        }
        return super().changelist_view(request, context | (extra_context or {}))

    @method_decorator(require_POST)
    def act_view(self, request: HttpRequest, id: int, action: str) -> HttpResponse:
        if not self.has_control_permission(request):
            raise PermissionDenied
        if action not in self.get_actions(request):
            raise Http404
        if not (queryset := self.get_queryset(request).filter(id=id)):
            self.message_user(
                request, "That transition has run, or was replaced or cancelled.", messages.WARNING
            )
        elif page := getattr(self, action)(request, queryset):
            return page
        return redirect(self._url("changelist"))

    @method_decorator(require_POST)
    def pause_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_control_permission(request):
            raise PermissionDenied
        name, region = request.POST.get("scheduler", ""), request.POST.get("region")
        if not name or "\0" in name + (region or ""):
            raise Http404
        method = Scheduler.resume if "resume" in request.POST else Scheduler.pause
        method(_scheduler(name), region)
        fields = {"user": str(request.user), "scheduler": name, "region": region}
        logger.info(f"admin.{method.__name__}", extra=fields)
        return redirect(self._url("changelist"))

    def _url(self, view: str, *arguments: object) -> str:
        return reverse(f"admin:lifecycle_transition_{view}", args=arguments, current_app=self.admin_site.name)


def _scheduler(name: str) -> Scheduler:
    """Rows outlive the code that made them, and can be managed without it."""
    return next((each for each in reversed(schedulers()) if each.name == name), None) or Scheduler(name)


def _counted(count: int) -> str:
    return f"{count:,} transition{'' if count == 1 else 's'}"
