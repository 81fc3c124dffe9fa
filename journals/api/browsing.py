"""Finding one's way around a region: counts, labels and name prefixes."""

from typing import Any

from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.journals import SearchQuery, search
from journals.api.paging import LimitQuery, PageQuery, page_of, read_cursor, url_after
from journals.catalog.browsing import children, label_names, label_values, state_counts


class CountsSerializer(serializers.Serializer):
    total = serializers.IntegerField()
    states = serializers.DictField(child=serializers.IntegerField())


class NameSerializer(serializers.Serializer):
    name = serializers.CharField()


class LabelNamesSerializer(serializers.Serializer):
    results = NameSerializer(many=True)


class LabelValueSerializer(serializers.Serializer):
    value = serializers.CharField()
    journals = serializers.IntegerField()


class LabelValuesSerializer(serializers.Serializer):
    results = LabelValueSerializer(many=True)


class LabelsQuery(SearchQuery, LimitQuery):
    pass


class LabelValuesQuery(LabelsQuery):
    label = serializers.CharField()  # type: ignore[assignment]


class ChildrenQuery(SearchQuery, PageQuery):
    pass


class Counts(Endpoint):
    @call("count_journals", Role.VIEWER, query=SearchQuery, returns=CountsSerializer)
    def get(self) -> Any:
        """Count the matching journals exactly, by state."""
        states = state_counts(search(self))
        return {"total": sum(states.values()), "states": states}


class Labels(Endpoint):
    @call("list_labels", Role.VIEWER, query=LabelsQuery, returns=LabelNamesSerializer)
    def get(self) -> Any:
        """List the first names of the labels that the matching journals have."""
        return {"results": [{"name": name} for name in label_names(search(self), self.query["limit"])]}


class LabelValues(Endpoint):
    @call("list_label_values", Role.VIEWER, query=LabelValuesQuery, returns=LabelValuesSerializer)
    def get(self) -> Any:
        """List a label's commonest values among the matching journals."""
        values = label_values(search(self), self.query["label"], self.query["limit"])
        return {"results": [{"value": value, "journals": count} for value, count in values]}


class Children(Endpoint):
    @call("list_children", Role.VIEWER, query=ChildrenQuery, returns=page_of(NameSerializer))
    def get(self) -> Any:
        """List what lies directly under a prefix: journals, and prefixes that end in `/`."""
        limit, [after] = self.query["limit"], read_cursor(self) or [""]
        names = children(search(self), after, limit + 1)
        following = url_after(self, [names[limit - 1]]) if len(names) > limit else None
        return {"results": [{"name": name} for name in names[:limit]], "next": following}


IN_REGION = [
    path("counts/", Counts.as_view()),
    path("labels/", Labels.as_view()),
    path("labels/values/", LabelValues.as_view()),
    path("children/", Children.as_view()),
]
