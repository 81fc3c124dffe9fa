"""Puts the pages on the admin site, at the addresses where Django would have its own."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path

from journals.admin import (
    acting,
    dashboard,
    history,
    importing,
    journal_list,
    journal_page,
    operations,
    policies,
    regions,
    selectors,
    tokens,
    upcoming,
)
from journals.admin.access import GrantAdmin
from journals.admin.navigation import actor_of
from journals.catalog.access import Role
from journals.models import Change, Journal, Operation, Policy, Region, Selector
from journals.models.grant import Grant

Route = tuple[str, Callable[..., HttpResponse], str]

ROUTES: dict[type[Model], list[Route]] = {
    Journal: [
        ("", journal_list.journal_list, "journals_journal_changelist"),
        ("count/", journal_list.exact_count, "count"),
        ("prefixes/", journal_list.prefixes, "prefixes"),
        ("labels/", journal_list.label_names, "label_names"),
        ("labels/values/", journal_list.label_values, "label_values"),
        ("export/", journal_list.export, "export"),
        ("import/", importing.import_tree, "import"),
        ("action/", acting.act, "action"),
        ("add/", journal_page.add, "journals_journal_add"),
        ("named/", journal_page.by_name, "journal_by_name"),
        ("<int:pk>/change/", journal_page.change, "journals_journal_change"),
        ("dashboard/", dashboard.dashboard, "dashboard"),
        ("upcoming/", upcoming.transitions, "upcoming"),
        ("tokens/", tokens.tokens, "tokens"),
        ("tokens/grpc/", tokens.grpc_token, "grpc_token"),
        ("tokens/<str:key>/revoke/", tokens.revoke, "revoke_token"),
    ],
    Change: [
        ("", history.change_list, "journals_change_changelist"),
        ("<int:pk>/diff/", history.diff, "change_diff"),
        ("restore/", history.restore, "restore"),
        ("revision/<int:revision>/undo/", operations.undo_revision, "undo_revision"),
    ],
    Selector: [
        ("", selectors.selector_list, "journals_selector_changelist"),
        ("panel/", selectors.panel, "saved_selectors"),
        ("add/", selectors.edit, "journals_selector_add"),
        ("<int:pk>/change/", selectors.edit, "journals_selector_change"),
        ("<int:pk>/delete/", selectors.delete, "journals_selector_delete"),
    ],
    Operation: [
        ("", operations.operation_list, "journals_operation_changelist"),
        ("<int:pk>/change/", operations.operation_page, "journals_operation_change"),
        ("<int:pk>/confirm/", operations.confirm, "confirm_operation"),
        ("<int:pk>/stop/", operations.stop, "stop_operation"),
        ("<int:pk>/undo/", operations.undo, "undo_operation"),
    ],
    Policy: [
        ("", policies.policy_list, "journals_policy_changelist"),
        ("add/", policies.add, "journals_policy_add"),
        ("import/", policies.import_file, "import_policies"),
        ("export/", policies.export, "export_policies"),
        ("<int:pk>/change/", policies.change, "journals_policy_change"),
        ("<int:pk>/forecast/", policies.forecast, "forecast"),
        ("<int:pk>/enable/", policies.enable, "enable_policy"),
        ("<int:pk>/disable/", policies.disable, "disable_policy"),
        ("<int:pk>/resume/", policies.resume, "resume_policy"),
        ("<int:pk>/delete/", policies.delete, "journals_policy_delete"),
    ],
    Region: [
        ("", regions.region_list, "journals_region_changelist"),
        ("add/", regions.add, "journals_region_add"),
        ("<int:pk>/change/", regions.change, "journals_region_change"),
        ("<int:pk>/pause/", regions.pause, "pause_region"),
        ("<int:pk>/resume/", regions.resume, "resume_region"),
        ("<int:pk>/accept/", regions.accept, "accept_link"),
        ("<int:pk>/retry/", regions.retry, "retry_link"),
        ("<int:pk>/delete/", regions.remove, "journals_region_delete"),
    ],
}


class Pages(admin.ModelAdmin):
    """Has none of Django's own views, which would read and write around the catalog."""

    def get_urls(self) -> list[URLPattern]:
        guard = self.admin_site.admin_view
        return [path(address, guard(view), name=name) for address, view, name in ROUTES[self.model]]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return actor_of(request).has_role(Role.VIEWER)

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        """What Django's index needs to link to the list."""
        return {"view": self.has_module_permission(request)}

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Turns off the buttons and look-ups with which other forms would reach these rows."""
        return False

    has_add_permission = has_change_permission = has_delete_permission = has_view_permission


admin.site.register(list(ROUTES), Pages)
admin.site.register(Grant, GrantAdmin)
