"""Tokens for this API and for the sidecar."""

from typing import Any

from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.access.api_tokens import DEFAULT_TTL, issue_token, revoke_token, visible_tokens
from journals.access.grpc_tokens import issue_grpc_token, live_grpc_tokens, revoke_grpc_token
from journals.access.keys import auth_keys
from journals.access.users import find_user
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import DelayField, Strict
from journals.api.paging import PageQuery, page, page_of
from journals.models.token import GrpcToken
from journals.spec.selectors import parse_selector
from journals.spec.tokens import verify


class TokenSerializer(serializers.Serializer):
    key = serializers.CharField(source="token_key", help_text="The token's first characters.")
    user = serializers.CharField()
    issuer = serializers.CharField(source="origin.issuer", allow_null=True, help_text="It stops with them.")
    created_at = serializers.DateTimeField(source="created")
    expires_at = serializers.DateTimeField(source="expiry")


class IssuedTokenSerializer(TokenSerializer):
    token = serializers.CharField(help_text="Shown only here.")


class NewTokenSerializer(Strict):
    user = serializers.CharField()
    ttl = DelayField(required=False, help_text="Its lifetime; 30d unless given.")


class GrpcTokenSerializer(serializers.ModelSerializer):
    class Meta:
        model = GrpcToken
        fields = ["key", "name", "region", "selector", "write", "issuer", "created_at", "expires_at"]


class IssuedGrpcTokenSerializer(serializers.Serializer):
    key = serializers.CharField(help_text="By which it is listed and revoked.")
    token = serializers.CharField(help_text="Shown only here.")


class NewGrpcTokenSerializer(Strict):
    region = serializers.CharField(
        required=False, help_text="Without one, that of the sidecar that is called."
    )
    selector = serializers.CharField(required=False, help_text="Without one, it reaches every journal.")
    allow_wildcard = serializers.BooleanField(
        default=False, help_text="Accept an empty value in the selector."
    )
    write = serializers.BooleanField(default=False, help_text="Allow Apply as well as listing.")
    name = serializers.CharField(required=False, help_text="Who history says wrote with it.")
    ttl = DelayField(required=False, help_text="Its lifetime; 30d unless given.")

    def validate_selector(self, text: str) -> Any:
        return parse_selector(text)


class Tokens(Endpoint):
    @call("list_tokens", Role.VIEWER, query=PageQuery, returns=page_of(TokenSerializer))
    def get(self) -> Any:
        """List your tokens, or as an admin everyone's."""
        tokens = visible_tokens(actor=self.actor)
        return page(self, tokens, TokenSerializer().to_representation, "token_key")

    # Were it open to all, a token could renew itself for ever.
    @call("create_token", Role.ADMIN, body=NewTokenSerializer, returns=IssuedTokenSerializer, status=201)
    def post(self) -> Any:
        """Issue a token for a user."""
        user, ttl = find_user(self.body["user"]), self.body.get("ttl", DEFAULT_TTL)
        record, token = issue_token(user, ttl, actor=self.actor)
        return {**TokenSerializer(record).data, "token": token}


class OneToken(Endpoint):
    @call("revoke_token", Role.VIEWER, status=204)
    def delete(self, key: str) -> None:
        """Revoke a token of yours, or as an admin anyone's."""
        revoke_token(key, actor=self.actor)


class GrpcTokens(Endpoint):
    @call("list_grpc_tokens", Role.ADMIN, query=PageQuery, returns=page_of(GrpcTokenSerializer))
    def get(self) -> Any:
        """List the sidecar's tokens that Almanac has signed, and that still work."""
        return page(self, live_grpc_tokens(actor=self.actor), GrpcTokenSerializer().to_representation, "key")

    @call(
        "create_grpc_token",
        Role.ADMIN,
        body=NewGrpcTokenSerializer,
        returns=IssuedGrpcTokenSerializer,
        status=201,
    )
    def post(self) -> Any:
        """Sign a token for the sidecar."""
        token = issue_grpc_token(actor=self.actor, **{"ttl": DEFAULT_TTL, **self.body})
        return {"key": verify(token, auth_keys()).key, "token": token}


class OneGrpcToken(Endpoint):
    @call("revoke_grpc_token", Role.ADMIN, status=204)
    def delete(self, key: str) -> None:
        """Revoke a token of the sidecar's, and end its open streams."""
        revoke_grpc_token(key, actor=self.actor)


AT_ROOT = [
    path("tokens/", Tokens.as_view()),
    path("tokens/<str:key>/", OneToken.as_view()),
    path("grpc-tokens/", GrpcTokens.as_view()),
    path("grpc-tokens/<str:key>/", OneGrpcToken.as_view()),
]
