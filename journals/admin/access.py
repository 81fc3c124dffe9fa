"""Django's own list and form pages, for what only an unlimited admin may reach."""

import hashlib
from contextlib import nullcontext
from typing import Any

from django import forms
from django.contrib import admin
from django.db import models
from django.http import HttpRequest, HttpResponse
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminTextInputWidget

from journals.access.actors import Role
from journals.access.changes import access_lock, changing_access
from journals.access.grants import check_regions
from journals.admin.navigation import actor_of
from journals.admin.pages import errors_shown_on
from journals.models.grant import Grant


class AdminsOnly:
    """Roles take the place of Django's permissions."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return actor_of(request).has_role(Role.ADMIN)

    has_module_permission = has_view_permission
    has_add_permission = has_change_permission = has_delete_permission = has_view_permission


class AccessForm(forms.ModelForm):
    """Refuses to save over a change that was made after it was opened."""

    opened = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        stored = [
            (name, sorted(row.pk for row in value) if isinstance(value, list) else value)
            for name, value in sorted(self.initial.items())
        ]
        self.initial["opened"] = (
            hashlib.sha256(ascii(stored).encode()).hexdigest() if self.instance.pk else ""
        )

    def clean(self) -> Any:
        if self.cleaned_data.get("opened") not in ("", self.initial["opened"]):
            self.add_error(None, "Not saved: this was changed after you opened it. Open it again to see how.")
        return super().clean()


class AccessAdmin(AdminsOnly, ModelAdmin):
    """Saves and deletes as the other interfaces do."""

    form: Any = AccessForm
    actions: Any = None
    change_form_template = "almanac/access_form.html"

    def changeform_view(self, request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponse:
        with access_lock() if request.method == "POST" else nullcontext():  # from before the row is read
            return super().changeform_view(request, *arguments, **options)

    def save_model(self, *_: Any) -> None:
        """Left to `save_related`, so that a row and its memberships are one change."""

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        with changing_access(actor_of(request)):
            form.instance.save()
            super().save_related(request, form, formsets, change)

    def delete_model(self, request: HttpRequest, obj: models.Model) -> None:
        with changing_access(actor_of(request)):
            obj.delete()


class GrantForm(AccessForm):
    def clean(self) -> Any:
        if "regions" in self.cleaned_data:
            with errors_shown_on(self):
                check_regions(self.cleaned_data["regions"], self.cleaned_data["all_regions"])
        return super().clean()


class GrantAdmin(AccessAdmin):
    form = GrantForm
    list_display = ["holder", "reaches", "journals"]
    fieldsets = [
        (
            "Who",
            {
                "fields": ["user", "group"],
                "description": "Someone who has ever had a grant reaches only what their grants add up to.",
            },
        ),
        ("What", {"fields": ["all_regions", "regions", "selector", "opened"]}),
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
