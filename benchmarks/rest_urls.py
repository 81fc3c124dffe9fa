"""The ModelViewSet that a Django developer would write first over the same tables."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import filters, pagination, routers, serializers, viewsets

from journals.api.authentication import BearerToken
from journals.models import DEFAULT_REGION, Journal, Region
from journals.spec.documents import spec_to_dict

PAGE_SIZE = 50


class StockSerializer(serializers.ModelSerializer):
    spec = serializers.SerializerMethodField()

    class Meta:
        model = Journal
        fields = ["name", "spec", "state", "mod_revision", "create_revision"]

    def get_spec(self, journal: Journal) -> dict[str, Any]:
        return spec_to_dict(journal.spec)


class StockPages(pagination.PageNumberPagination):
    page_size = PAGE_SIZE


class StockJournals(viewsets.ModelViewSet):
    authentication_classes = [BearerToken]
    serializer_class = StockSerializer
    pagination_class = StockPages
    filter_backends = [filters.SearchFilter]
    search_fields = ["name"]
    lookup_field = "name"
    lookup_value_regex = ".+"

    def get_queryset(self) -> QuerySet[Journal]:
        """`?label=tenant=t007`, which may be repeated, stands in for a selector."""
        journals = Journal.objects.filter(region=Region.objects.get(name=DEFAULT_REGION)).order_by("name")
        for label in self.request.query_params.getlist("label"):
            name, _, value = label.partition("=")
            journals = journals.filter(label__name=name, label__value=value)
        return journals


router = routers.SimpleRouter()
router.register("journals", StockJournals, basename="stock")
urlpatterns = router.urls
