"""The routes of notifications, and the channels that they may use."""

from typing import Any

from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict, selector_field
from journals.api.paging import PageQuery, page, page_of
from journals.models.route import Event
from journals.notifications import channels
from journals.notifications.routes import (
    add_route,
    edit_route,
    find_route,
    list_routes,
    remove_route,
    send_test,
)


class RouteEditSerializer(Strict):
    selector = selector_field(help_text="Empty for every journal.")
    events = serializers.ListField(
        child=serializers.ChoiceField(Event.values),
        max_length=100,
        required=False,
        help_text="All unless given.",
    )
    channel = serializers.CharField()


class RouteSerializer(RouteEditSerializer):
    name = serializers.CharField()
    author = serializers.CharField(read_only=True)


class ChannelSerializer(serializers.Serializer):
    name = serializers.CharField()
    problem = serializers.CharField(help_text="Why messages to it are failing, or empty.")


class ChannelsSerializer(serializers.Serializer):
    results = ChannelSerializer(many=True)


class Channels(Endpoint):
    @call("list_channels", Role.VIEWER, returns=ChannelsSerializer)
    def get(self) -> Any:
        """List the channels that the environment names."""
        problems = channels.Problems()
        return {"results": [{"name": name, "problem": problems.of(name)} for name in channels.names()]}


class Routes(Endpoint):
    @call("list_routes", Role.VIEWER, query=PageQuery, returns=page_of(RouteSerializer))
    def get(self) -> Any:
        """List routes."""
        routes = list_routes(actor=self.actor, region=self.region)
        return page(self, routes, RouteSerializer().to_representation, "name")

    @call("create_route", Role.OPERATOR, body=RouteSerializer, returns=RouteSerializer, status=201)
    def post(self) -> Any:
        """Send some events of the journals that match to a channel."""
        return RouteSerializer(add_route(self.region, actor=self.actor, **self.body)).data


class OneRoute(Endpoint):
    @call("edit_route", Role.OPERATOR, body=RouteEditSerializer, returns=RouteSerializer)
    def patch(self, name: str) -> Any:
        """Change a route."""
        route = find_route(self.region, name, actor=self.actor)
        return RouteSerializer(edit_route(route, actor=self.actor, **self.body)).data

    @call("delete_route", Role.OPERATOR, status=204)
    def delete(self, name: str) -> None:
        """Delete a route."""
        remove_route(find_route(self.region, name, actor=self.actor), actor=self.actor)


class RouteTest(Endpoint):
    @call("test_route", Role.OPERATOR, status=202)
    def post(self, name: str) -> None:
        """Have a worker send a test message to the route's channel."""
        send_test(find_route(self.region, name, actor=self.actor), actor=self.actor)


AT_ROOT = [path("channels/", Channels.as_view())]
IN_REGION = [
    path("routes/", Routes.as_view()),
    path("routes/<str:name>/", OneRoute.as_view()),
    path("routes/<str:name>/test/", RouteTest.as_view()),
]
