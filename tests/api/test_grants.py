import pytest
from django.contrib.auth.models import AnonymousUser, Group, User

from journals.access.actors import Role
from journals.access.users import actor_for
from journals.errors import Forbidden
from journals.models import Region
from journals.models.grant import Grant

pytestmark = pytest.mark.django_db


def member(*groups):
    user = User.objects.create(username="ada")
    user.groups.set([Group.objects.get_or_create(name=name)[0] for name in groups])
    return user


def reaches(user, region="default", **labels):
    return actor_for(user).reaches(Region(name=region), "a/journal", tuple(labels.items()))


@pytest.mark.parametrize(
    "groups, role",
    [((), Role.NONE), (["shop"], Role.NONE), (["viewer"], Role.VIEWER), (["viewer", "admin"], Role.ADMIN)],
)
def test_the_highest_group_is_the_role_and_no_role_reaches_nothing(groups, role):
    user = member(*groups)
    assert actor_for(user).role == role
    assert reaches(user) == bool(role)


def test_anonymous_and_inactive_users_have_no_role():
    assert not actor_for(AnonymousUser()).has_role(Role.VIEWER)
    assert not actor_for(User(username="gone", is_superuser=True, is_active=False)).has_role(Role.VIEWER)


def test_grants_of_a_user_and_of_their_groups_add_up():
    user = member("operator", "shop")
    Grant.objects.create(group=Group.objects.get(name="shop"), all_regions=True, selector="team=shop")
    Grant.objects.create(user=user, selector="env=qa").regions.add(Region.objects.create(name="eu"))
    assert reaches(user, team="shop") and reaches(user, "eu", env="qa")
    assert not reaches(user, env="qa") and not reaches(user, "eu", team="ads")


@pytest.mark.parametrize("joined_first", [True, False])
@pytest.mark.parametrize(
    "remove",
    [
        lambda user, group: Grant.objects.all().delete(),
        lambda user, group: Region.objects.filter(name="eu").delete(),
        lambda user, group: group.delete(),
        lambda user, group: user.groups.remove(group),
        lambda user, group: group.user_set.clear(),
    ],
    ids=["grant", "region", "group", "membership", "members"],
)
def test_removing_something_never_widens_access(remove, joined_first):
    user, group = member("operator"), Group.objects.create(name="shop")
    if joined_first:
        user.groups.add(group)
    Grant.objects.create(group=group).regions.add(Region.objects.create(name="eu"))
    group.user_set.add(user)
    assert reaches(user, "eu") and not reaches(user)
    remove(user, group)
    assert actor_for(user).scopes == ()


def test_a_limited_admin_is_an_operator_until_granted_everything():
    user = member("admin")
    Grant.objects.create(user=user, all_regions=True, selector="team=shop")
    actor_for(user).require(Role.OPERATOR)
    with pytest.raises(Forbidden, match="grants limit ada"):
        actor_for(user).require(Role.ADMIN)
    Grant.objects.create(user=user, all_regions=True)
    assert actor_for(user).has_role(Role.ADMIN)
