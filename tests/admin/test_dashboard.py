from journals.notifications.routes import add_route
from tests.admin.conftest import signed_in, text_of
from tests.support.acting import act, add_tenant
from tests.support.journals import TESTER


def test_a_notification_that_cannot_be_sent_needs_attention(region, operator, settings):
    settings.ALMANAC_CHANNELS = {"ops": "never-sent://"}
    add_route(region, "shop", actor=TESTER, selector="team=shop", channel="ops")
    assert "All is well" in operator.get("/admin/").text
    settings.ALMANAC_CHANNELS = {}
    assert "Notification shop in default" in text_of(operator.get("/admin/"))


def test_holds_are_counted_and_explained_only_within_a_grant(region):
    for tenant in "acme", "globex":
        [name] = add_tenant(region, tenant, 1)
        act(region, "hold", name, reason=f"audit of {tenant}")
    text = text_of(signed_in("viewer", "tenant=acme").get("/admin/"))
    assert "Held1" in text and "audit of acme" in text and "globex" not in text
