"""Regions, tokens, users and grants."""

from django.contrib.auth.models import Group, User

from journals.access.api_tokens import find_token
from journals.access.keys import auth_keys
from journals.access.users import actor_for
from journals.catalog.regions import add_region
from journals.models import Region
from journals.models.audit import AuditEntry
from journals.spec.tokens import Capability, verify
from tests.admin.conftest import JOURNALS, signed_in, text_of
from tests.support.journals import put, spec

REGIONS = "/admin/journals/region/"
TOKENS = f"{JOURNALS}tokens/"


def test_only_an_admin_adds_and_removes_a_region(administrator, operator):
    assert operator.post(f"{REGIONS}add/", {"name": "eu"}).status_code == 403
    assert "name" in administrator.post(f"{REGIONS}add/", {"name": "e u"}).context["form"].errors
    administrator.post(f"{REGIONS}add/", {"name": "eu"})
    address = f"{REGIONS}{Region.objects.get(name='eu').pk}/delete/"
    assert operator.post(address).status_code == 403
    administrator.post(address)
    assert not Region.objects.filter(name="eu").exists()


def test_linking_a_region_that_has_journals_waits_for_consent(region, administrator):
    put(region, spec("shop/orders"))
    address = f"{REGIONS}{region.pk}/change/"
    page = administrator.post(address, {"gazette_address": "broker.invalid:8080"}, follow=True)
    assert "The link has stopped" in page.text
    assert "stopped The link of default" in text_of(administrator.get("/admin/"))
    administrator.post(f"{REGIONS}{region.pk}/accept/")
    assert "The link has stopped" not in administrator.get(address).text
    assert AuditEntry.objects.filter(actor="admin", action="region.accept").exists()


def test_a_form_cannot_send_the_keys_of_a_cluster_elsewhere(administrator):
    region = add_region("eu", gazette_address="broker.invalid:8080", keys_from="EU_KEYS", from_shell=True)
    administrator.post(
        f"{REGIONS}{region.pk}/change/", {"gazette_address": "other.invalid:1", "writable": "on"}
    )
    region.refresh_from_db()
    assert (region.gazette_address, region.writable) == ("broker.invalid:8080", True)


def test_a_token_is_shown_once_and_can_be_revoked(administrator):
    viewer = signed_in("viewer")
    created = viewer.post(TOKENS, {"user": "admin", "ttl": "7d"})
    secret = created.context["secret"]
    token = find_token(secret)
    assert token.user.username == "viewer"
    assert secret in created.text and "no-store" in created["Cache-Control"]
    assert secret not in viewer.get(TOKENS).text
    viewer.post(f"{TOKENS}{token.token_key}/revoke/")
    assert find_token(secret) is None


def test_only_an_admin_signs_a_grpc_token(administrator, operator):
    form = {"name": "billing", "region": "default", "selector": "team=billing", "ttl": "1h"}
    assert operator.post(f"{TOKENS}grpc/", form).status_code == 403
    claims = verify(administrator.post(f"{TOKENS}grpc/", form).context["secret"], auth_keys())
    assert (claims.capability, claims.selector.text) == (Capability.LIST, "team=billing")
    assert (claims.region, claims.subject) == ("default", "billing")


def test_an_admin_adds_a_user_and_limits_them(region, administrator):
    password = {"password1": "a long pass phrase", "password2": "a long pass phrase"}
    role = Group.objects.get(name="operator").pk
    administrator.post("/admin/auth/user/add/", {"username": "new", "groups": role, **password})
    user = User.objects.get(username="new")
    grant = {"user": user.pk, "regions": region.pk, "selector": "team=mine"}
    administrator.post("/admin/journals/grant/add/", grant)
    actor = actor_for(user)
    assert (str(actor.role), actor.selectors_in(region)[0].text) == ("operator", "team=mine")


def test_a_role_cannot_be_renamed_or_deleted(administrator):
    address = f"/admin/auth/group/{Group.objects.get(name='viewer').pk}"
    assert administrator.post(f"{address}/change/", {"name": "other"}).status_code == 403
    assert administrator.post(f"{address}/delete/", {"post": "yes"}).status_code == 403


def test_an_account_with_no_role_is_told_so(client, db):
    User.objects.create_user("nobody", password="a long pass phrase")
    response = client.post("/admin/login/", {"username": "nobody", "password": "a long pass phrase"})
    assert "has no role" in response.text
