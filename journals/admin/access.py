"""Django's own list and form pages, for what only an unlimited admin may reach."""

from typing import Any

from django.contrib import admin
from django.db import models
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminTextInputWidget

from journals.access.actors import Role
from journals.admin.navigation import actor_of
from journals.models.grant import Grant


class AdminsOnly:
    """Roles take the place of Django's permissions."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return actor_of(request).has_role(Role.ADMIN)

    has_module_permission = has_view_permission
    has_add_permission = has_change_permission = has_delete_permission = has_view_permission


class GrantAdmin(AdminsOnly, ModelAdmin):
    list_display = ["holder", "reaches", "journals"]
    fieldsets = [
        (
            "Who",
            {
                "fields": ["user", "group"],
                "description": "Someone who has ever had a grant reaches only what their grants add up to.",
            },
        ),
        ("What", {"fields": ["all_regions", "regions", "selector"]}),
    ]
    formfield_overrides = {
        models.ManyToManyField: {"widget": UnfoldAdminCheckboxSelectMultipleWidget},
        models.TextField: {"widget": UnfoldAdminTextInputWidget},
    }

    def get_queryset(self, request: HttpRequest) -> models.QuerySet[Grant]:
        return super().get_queryset(request).select_related("user", "group").prefetch_related("regions")

    @admin.display
    def holder(self, grant: Grant) -> str:
        return str(grant.user) if grant.user else f"Group {grant.group}"

    @admin.display(description="regions")
    def reaches(self, grant: Grant) -> str:
        return "All" if grant.all_regions else ", ".join(map(str, grant.regions.all())) or "None"

    @admin.display
    def journals(self, grant: Grant) -> str:
        return grant.selector or "All"
