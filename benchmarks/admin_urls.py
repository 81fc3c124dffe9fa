"""The project's addresses, and what a Django developer would write first over the same tables."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import include, path
from unfold.admin import ModelAdmin
from unfold.sites import UnfoldAdminSite

from journals.admin.paging import PAGE_SIZE
from journals.models import DEFAULT_REGION, Journal, Region
from project import urls


class StockJournalAdmin(ModelAdmin):
    list_display = ["name", "state", "labels"]
    list_per_page = PAGE_SIZE
    ordering = ["name"]
    search_fields = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Journal]:
        """One region, as on Almanac's page, which also lets the index give the order."""
        return super().get_queryset(request).filter(region=Region.objects.get(name=DEFAULT_REGION))

    def lookup_allowed(self, *_: Any) -> bool:
        """Lets `?label__name=tenant&label__value=t007` stand in for a selector."""
        return True


stock = UnfoldAdminSite("stock")
stock.register(Journal, StockJournalAdmin)

urlpatterns = [
    *urls.urlpatterns,
    path("stock/admin/", stock.urls),
    path("stock/api/", include("benchmarks.rest_urls")),
]
