"""Puts the pages on the admin site, at the addresses where Django would have its own."""

import sys
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import URLPattern, path

from journals.access.actors import Role
from journals.admin.access import GrantAdmin
from journals.admin.navigation import actor_of
from journals.admin.pages import Routes
from journals.models.grant import Grant
from journals.subjects import declared_in

ROUTES: Routes = {}
for _pages in declared_in(sys.modules["journals.admin"], "PAGES"):
    for _model, _routes in _pages.items():
        ROUTES.setdefault(_model, []).extend(_routes)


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
