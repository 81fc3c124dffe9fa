"""Whose work is waiting, and adopting it."""

from typing import Any

from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.tokens import GrpcTokenSerializer, TokenSerializer
from journals.control.leavers import adopt, authors_with_work, work_of


class _Named(serializers.Serializer):
    name = serializers.CharField()
    standing = serializers.CharField(help_text="Why their work pauses, such as `is deactivated`, or empty.")


class AuthorSerializer(_Named):
    policies = serializers.IntegerField()
    operations = serializers.IntegerField(help_text="Those that are running.")
    timers = serializers.IntegerField()


class AuthorsSerializer(serializers.Serializer):
    results = AuthorSerializer(many=True)


class _Acting(serializers.Serializer):
    region = serializers.CharField()
    action = serializers.CharField()


class AuthoredPolicySerializer(_Acting):
    name = serializers.CharField()
    status = serializers.CharField()


class AuthoredOperationSerializer(_Acting):
    id = serializers.IntegerField()


class AuthoredTimersSerializer(_Acting):
    journals = serializers.IntegerField()
    overdue = serializers.IntegerField(help_text="These run as soon as they are adopted.")


class WorkSerializer(_Named):
    policies = AuthoredPolicySerializer(many=True)
    operations = AuthoredOperationSerializer(many=True)
    timers = AuthoredTimersSerializer(many=True)
    tokens = TokenSerializer(many=True, help_text="Their own, and those that they issued. Only for an admin.")
    grpc_tokens = GrpcTokenSerializer(many=True)


class Authors(Endpoint):
    @call("list_authors", Role.VIEWER, returns=AuthorsSerializer)
    def get(self) -> Any:
        """List the users who have policies, running operations or timers. Those who have left come first."""
        return AuthorsSerializer({"results": authors_with_work(actor=self.actor)}).data


class OneAuthor(Endpoint):
    @call("get_work", Role.VIEWER, returns=WorkSerializer)
    def get(self, name: str) -> Any:
        """Show what would pause or stop if this user were deactivated."""
        return WorkSerializer(work_of(name, actor=self.actor)).data


class Adoption(Endpoint):
    @call("adopt_work", Role.OPERATOR, returns=WorkSerializer)
    def post(self, name: str) -> Any:
        """Become the author of all of this user's work that you reach, and show what that was."""
        adopt(work := work_of(name, actor=self.actor), actor=self.actor)
        return WorkSerializer(work).data


AT_ROOT = [
    path("authors/", Authors.as_view()),
    path("authors/<str:name>/", OneAuthor.as_view()),
    path("authors/<str:name>/adopt/", Adoption.as_view()),
]
