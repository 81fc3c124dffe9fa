"""Users, groups, grants and tokens."""

from typing import Any

from django.contrib.auth.models import Group, User
from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.access.api_tokens import DEFAULT_TTL, issue_token, revoke_token, visible_tokens
from journals.access.grants import add_grant, list_grants, remove_grant
from journals.access.grpc_tokens import issue_grpc_token
from journals.access.users import add_group, add_user, edit_user, find_group, find_user, remove_group
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import DelayField, Strict, selector_field
from journals.api.paging import PageQuery, page, page_of
from journals.models.grant import Grant
from journals.spec.selectors import parse_selector


def _names(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), max_length=1000, **options)


class ScopeSerializer(serializers.Serializer):
    region = serializers.CharField(allow_null=True, help_text="Null for every region.")
    selector = serializers.CharField(source="selector.text")


class MeSerializer(serializers.Serializer):
    name = serializers.CharField()
    role = serializers.ChoiceField([str(role) for role in Role])
    scopes = ScopeSerializer(many=True, help_text="The journals within reach.")


class UserSerializer(serializers.Serializer):
    name = serializers.CharField(source="username")
    groups = _names(source="groups.all")
    active = serializers.BooleanField(source="is_active")
    superuser = serializers.BooleanField(source="is_superuser")


class UserEditSerializer(Strict):
    groups = _names(required=False, help_text="`viewer`, `operator` and `admin` are the roles.")
    active = serializers.BooleanField(required=False)
    password = serializers.CharField(
        required=False, trim_whitespace=False, help_text="Without one, the user can use only tokens."
    )


class NewUserSerializer(UserEditSerializer):
    name = serializers.CharField()


class GroupSerializer(Strict):
    name = serializers.CharField()


class GrantSerializer(Strict):
    id = serializers.IntegerField(read_only=True)
    user = serializers.CharField(default=None, allow_null=True)
    group = serializers.CharField(default=None, allow_null=True)
    regions = _names(default=list)
    all_regions = serializers.BooleanField(default=False)
    selector = selector_field(help_text="Empty for every journal in the regions.")


class TokenSerializer(serializers.Serializer):
    key = serializers.CharField(source="token_key", help_text="The token's first characters.")
    user = serializers.CharField()
    created_at = serializers.DateTimeField(source="created")
    expires_at = serializers.DateTimeField(source="expiry")


class IssuedTokenSerializer(TokenSerializer):
    token = serializers.CharField(help_text="Shown only here.")


class NewTokenSerializer(Strict):
    user = serializers.CharField()
    ttl = DelayField(required=False, help_text="Its lifetime; 30d unless given.")


class GrpcTokenSerializer(Strict):
    token = serializers.CharField(read_only=True, help_text="Shown only here.")


class NewGrpcTokenSerializer(Strict):
    region = serializers.CharField(
        required=False, help_text="Without one, that of the sidecar that is called."
    )
    selector = serializers.CharField(default="", help_text="Without one, it reaches every journal.")
    write = serializers.BooleanField(default=False, help_text="Allow Apply as well as listing.")
    name = serializers.CharField(required=False, help_text="Who history says wrote with it.")
    ttl = DelayField(required=False, help_text="Its lifetime; 30d unless given.")


class Me(Endpoint):
    @call("get_me", Role.NONE, returns=MeSerializer)
    def get(self) -> Any:
        """Show who the token acts as, and what it reaches."""
        role = max(role for role in Role if self.actor.has_role(role))
        return MeSerializer({"name": self.actor.name, "role": str(role), "scopes": self.actor.scopes}).data


class Users(Endpoint):
    @call("list_users", Role.ADMIN, query=PageQuery, returns=page_of(UserSerializer))
    def get(self) -> Any:
        """List users."""
        users = User.objects.prefetch_related("groups")
        return page(self, users, UserSerializer().to_representation, "username")

    @call("create_user", Role.ADMIN, body=NewUserSerializer, returns=UserSerializer, status=201)
    def post(self) -> Any:
        """Add a user."""
        return UserSerializer(add_user(**self.body, actor=self.actor)).data


class OneUser(Endpoint):
    @call("get_user", Role.ADMIN, returns=UserSerializer)
    def get(self, name: str) -> Any:
        """Show a user."""
        return UserSerializer(find_user(name)).data

    @call("edit_user", Role.ADMIN, body=UserEditSerializer, returns=UserSerializer)
    def patch(self, name: str) -> Any:
        """Change a user's groups or password, or deactivate them."""
        return UserSerializer(edit_user(find_user(name), **self.body, actor=self.actor)).data


class Groups(Endpoint):
    @call("list_groups", Role.ADMIN, query=PageQuery, returns=page_of(GroupSerializer))
    def get(self) -> Any:
        """List groups."""
        return page(self, Group.objects.all(), GroupSerializer().to_representation, "name")

    @call("create_group", Role.ADMIN, body=GroupSerializer, returns=GroupSerializer, status=201)
    def post(self) -> Any:
        """Add a group, to give grants to."""
        return GroupSerializer(add_group(self.body["name"], actor=self.actor)).data


class OneGroup(Endpoint):
    @call("delete_group", Role.ADMIN, status=204)
    def delete(self, name: str) -> None:
        """Remove a group and its grants."""
        remove_group(find_group(name), actor=self.actor)


class Grants(Endpoint):
    @call("list_grants", Role.ADMIN, query=PageQuery, returns=page_of(GrantSerializer))
    def get(self) -> Any:
        """List grants."""
        return page(self, list_grants(), _show_grant, "id")

    @call("create_grant", Role.ADMIN, body=GrantSerializer, returns=GrantSerializer, status=201)
    def post(self) -> Any:
        """Limit a user or a group to regions and a selector.

        Grants add up. A user who has ever had one reaches nothing beyond their present ones.
        """
        return _show_grant(add_grant(**self.body, actor=self.actor))


class OneGrant(Endpoint):
    @call("delete_grant", Role.ADMIN, status=204)
    def delete(self, id: int) -> None:
        """Remove a grant, which never widens anyone's reach."""
        remove_grant(id, actor=self.actor)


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
    @call(
        "create_grpc_token", Role.ADMIN, body=NewGrpcTokenSerializer, returns=GrpcTokenSerializer, status=201
    )
    def post(self) -> Any:
        """Sign a token for the sidecar. Only a change of keys revokes it."""
        options = {
            "ttl": DEFAULT_TTL,
            **self.body,
            "selector": parse_selector(text) if (text := self.body["selector"]) else None,
        }
        return {"token": issue_grpc_token(actor=self.actor, **options)}


def _show_grant(grant: Grant) -> dict[str, Any]:
    return {
        "id": grant.pk,
        "user": grant.user and grant.user.username,
        "group": grant.group and grant.group.name,
        "regions": [region.name for region in grant.regions.all()],
        "all_regions": grant.all_regions,
        "selector": grant.selector,
    }


AT_ROOT = [
    path("me/", Me.as_view()),
    path("users/", Users.as_view()),
    path("users/<str:name>/", OneUser.as_view()),
    path("groups/", Groups.as_view()),
    path("groups/<path:name>/", OneGroup.as_view()),
    path("grants/", Grants.as_view()),
    path("grants/<int:id>/", OneGrant.as_view()),
    path("tokens/", Tokens.as_view()),
    path("tokens/<str:key>/", OneToken.as_view()),
    path("grpc-tokens/", GrpcTokens.as_view()),
]
