"""Users, groups, grants and lockouts."""

from typing import Any

from django.contrib.auth.models import Group, User
from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.access.grants import add_grant, list_grants, remove_grant
from journals.access.identities import link_identity
from journals.access.lockouts import end_lockout, list_lockouts
from journals.access.users import add_group, add_user, edit_user, find_group, find_user, remove_group
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict, selector_field
from journals.api.paging import PageQuery, page, page_of


class _Names(serializers.ListField):
    child = serializers.CharField()

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=1000, **options)

    def to_representation(self, data: Any) -> list[str]:
        return [row.name for row in data.all()]


class ScopeSerializer(serializers.Serializer):
    region = serializers.CharField(allow_null=True, help_text="Null for every region.")
    selector = serializers.CharField(source="selector.text")


class MeSerializer(serializers.Serializer):
    name = serializers.CharField()
    role = serializers.ChoiceField([str(role) for role in Role])
    scopes = ScopeSerializer(many=True, help_text="The journals within reach.")


class UserSerializer(serializers.Serializer):
    name = serializers.CharField(source="username")
    groups = _Names()
    active = serializers.BooleanField(source="is_active")
    superuser = serializers.BooleanField(source="is_superuser")
    limited = serializers.SerializerMethodField(help_text="Whether they reach only what their grants give.")
    subject = serializers.CharField(source="identity.subject", allow_null=True, help_text="At the provider.")

    def get_limited(self, user: User) -> bool:
        return hasattr(user, "limiteduser") and not user.is_superuser


class UserEditSerializer(Strict):
    groups = _Names(required=False, help_text="`viewer`, `operator` and `admin` are the roles.")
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
    regions = _Names(default=list)
    all_regions = serializers.BooleanField(default=False)
    selector = selector_field(help_text="Empty for every journal in the regions.")


class IdentitySerializer(Strict):
    subject = serializers.CharField(help_text="The `sub` claim that the provider gives this person.")


class LockoutSerializer(serializers.Serializer):
    user = serializers.CharField()
    address = serializers.CharField()
    until = serializers.DateTimeField()


class LockoutsSerializer(serializers.Serializer):
    results = LockoutSerializer(many=True)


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
        users = User.objects.select_related("limiteduser", "identity").prefetch_related("groups")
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
        """Change a user's groups or password, or deactivate them.

        Deactivating ends their sessions and tokens for good, and pauses their work: see `get_work` first.
        """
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
        return page(self, list_grants(), GrantSerializer().to_representation, "id")

    @call("create_grant", Role.ADMIN, body=GrantSerializer, returns=GrantSerializer, status=201)
    def post(self) -> Any:
        """Limit a user or a group to regions and a selector.

        Grants add up. A user who has ever had one reaches nothing beyond their present ones.
        """
        return GrantSerializer(add_grant(**self.body, actor=self.actor)).data


class OneGrant(Endpoint):
    @call("delete_grant", Role.ADMIN, status=204)
    def delete(self, id: int) -> None:
        """Remove a grant, which never widens anyone's reach."""
        remove_grant(id, actor=self.actor)


class UserIdentity(Endpoint):
    @call("link_user", Role.ADMIN, body=IdentitySerializer, returns=UserSerializer)
    def put(self, name: str) -> Any:
        """Have a user sign in through the OpenID provider."""
        link_identity(find_user(name), self.body["subject"], actor=self.actor)
        return UserSerializer(find_user(name)).data


class Lockouts(Endpoint):
    @call("list_lockouts", Role.ADMIN, returns=LockoutsSerializer)
    def get(self) -> Any:
        """List the users whom failed sign-ins have locked out."""
        return LockoutsSerializer({"results": list_lockouts(actor=self.actor)}).data


class OneLockout(Endpoint):
    @call("end_lockout", Role.ADMIN, status=204)
    def delete(self, name: str) -> None:
        """End a user's lockout."""
        end_lockout(name, actor=self.actor)


AT_ROOT = [
    path("me/", Me.as_view()),
    path("users/", Users.as_view()),
    path("users/<str:name>/", OneUser.as_view()),
    path("groups/", Groups.as_view()),
    path("groups/<path:name>/", OneGroup.as_view()),
    path("grants/", Grants.as_view()),
    path("grants/<int:id>/", OneGrant.as_view()),
    path("users/<str:name>/identity/", UserIdentity.as_view()),
    path("lockouts/", Lockouts.as_view()),
    path("lockouts/<str:name>/", OneLockout.as_view()),
]
