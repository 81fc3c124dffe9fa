import re

import pytest
from django.core.management import CommandError

from journals.access.users import actor_for, add_user
from journals.catalog.approvals import set_threshold
from journals.catalog.events import Event, announce
from journals.clock import chores
from journals.control.cancelling import cancel
from journals.models.route import Route
from journals.notifications import channels
from journals.notifications.routes import add_route
from journals.spec.trees import write_tree
from tests.access.conftest import recorded, shell
from tests.admin.conftest import hidden_fields, signed_in, text_of
from tests.api.client import Api
from tests.support.acting import act, add_policy, add_tenant, limited_to
from tests.support.journals import TESTER, spec
from tests.support.servers import wait_until
from tests.support.serving import Serving

SITE, PAGE = "https://almanac.example", "/admin/journals/route/"


@pytest.fixture
def teams(settings, region, timeline, web):
    settings.ALMANAC_PUBLIC_URL = SITE
    settings.ALMANAC_CHANNELS = {name: f"json://{web.address}/{name}" for name in ("acme", "globex", "all")}
    add_tenant(region, "acme", 12)
    add_tenant(region, "globex", 2)


def listen(region, *events):
    for channel, selector in ("acme", "tenant=acme"), ("globex", "tenant=globex"), ("all", ""):
        add_route(region, channel, selector=selector, channel=channel, events=events, actor=TESTER)


def failures():
    [family] = channels.gauges()
    return {sample.labels["channel"]: sample.value for sample in family.samples if sample.value}


def test_each_team_gets_one_digest_of_its_own_journals_even_once_they_are_gone(
    region, timeline, teams, web, small_batches
):
    listen(region, Event.OPERATION_FINISHED)
    operation = act(region, "delete", selector="tenant in (acme, globex)", grace="0s").operation
    timeline.advance("2m")
    [acme], [globex], [everyone] = map(web.at, ["acme", "globex", "all"])
    assert "12 journals:\nacme/part-000\n" in acme["message"] and "and 2 more" in acme["message"]
    assert "globex" not in acme["message"] and "acme" not in globex["message"]
    assert "14 journals" in everyone["message"]
    link = acme["message"].splitlines()[-1]
    assert link == f"{SITE}/admin/journals/operation/{operation.pk}/change/?region=default"


def test_deletions_are_announced_a_day_ahead_once_for_each_hour(region, timeline, teams, web):
    listen(region, Event.DELETIONS_UPCOMING)
    timeline.advance(f"{60 - timeline.now().minute}m")
    for number in range(4):
        act(region, "delete", f"acme/part-00{number}", after=f"3d{number * 5}m", grace="7d")
    cancel(region, journal="acme/part-001", actor=TESTER)
    timeline.advance("1d23h")
    assert web.messages == []
    timeline.advance("2h")
    [warning] = web.at("acme")
    assert "3 journals:\nacme/part-000\nacme/part-002\nacme/part-003\n" in warning["message"]
    assert "/upcoming/" in warning["message"] and not web.at("globex")

    act(region, "delete", "globex/part-000", after="23h20m", grace="7d")  # in the same hour
    timeline.advance("2m")
    assert (len(web.at("acme")), len(web.at("globex"))) == (1, 1)


def test_refusals_in_many_batches_make_one_message(region, timeline, teams, web):
    listen(region, Event.ACTION_REFUSED)
    for number in range(5):
        announce(
            Event.ACTION_REFUSED, region, "Refused.", journals=[f"acme/part-00{number}"], page="upcoming"
        )
    timeline.advance("2m")
    assert ["5 journals" in message["message"] for message in web.at("acme")] == [True]
    assert not web.at("globex")


def test_a_paused_policy_links_to_its_page(region, timeline, teams, web):
    listen(region, Event.POLICY_PAUSED)
    policy = add_policy(region, selector="tenant=acme", action="delete", cap=2)
    timeline.advance("1h")
    [message] = web.at("acme")
    assert f"/policy/{policy.pk}/change/" in message["message"] and not web.at("globex")


def test_what_concerns_a_whole_region_goes_once_to_each_channel_that_wants_it(region, timeline, teams, web):
    listen(region, Event.LINK_STOPPED)
    add_route(region, "again", selector="env=prod", channel="acme", actor=TESTER)
    Route.objects.filter(name="globex").update(events=[Event.POLICY_PAUSED])
    announce(Event.LINK_STOPPED, region, "It stopped.")
    timeline.advance("2m")
    assert sorted(message["path"] for message in web.messages) == ["acme", "all"]


def test_a_limited_users_route_tells_of_nothing_beyond_their_grant(region, timeline, teams, web):
    add_route(region, "mine", selector="", channel="globex", actor=limited_to("tenant=globex"))
    for selector in "tenant=acme", "tenant in (acme, globex)":
        announce(Event.APPROVAL_REQUESTED, region, f"Number {len(selector)}.", selector=selector)
    timeline.advance("2m")
    [message] = web.messages
    assert "2 journals" in message["message"] and "acme" not in message["message"]


def test_a_route_narrows_with_its_authors_grants(region, timeline, teams, web):
    user = add_user("ada", groups=["operator"], actor=TESTER)
    add_route(region, "mine", selector="", channel="all", actor=actor_for(user))
    shell("users", "grant", "ada", "--region", "default", "-l", "tenant=globex")
    announce(Event.APPROVAL_REQUESTED, region, "Both.", selector="tenant in (acme, globex)")
    timeline.advance("2m")
    [message] = web.messages
    assert "2 journals" in message["message"] and "acme" not in message["message"]


def test_what_people_typed_stays_text(region, timeline, teams, web, mail, settings):
    settings.ALMANAC_CHANNELS = {"chat": f"mmost://{web.address}/token", "mail": mail.url}
    for channel in settings.ALMANAC_CHANNELS:
        add_route(region, channel, selector="", channel=channel, actor=TESTER)
    typed = "@channel <!here> <b>bold</b> [here](https://elsewhere.example)\r\nBcc: eve@example.com\0"
    announce(Event.APPROVAL_REQUESTED, region, typed, journals=["acme/part-000"])
    timeline.advance("2m")
    [chat], [letter] = web.messages, mail.messages
    assert not re.search(r"@channel|<!here|<b>|]\(|://elsewhere", chat["text"]) and "bold" in chat["text"]
    assert letter.get_content_type() == "text/plain" and "Bcc" not in letter
    assert letter["Subject"] == "Almanac: An approval is wanted in region default"


def test_a_failing_channel_shows_until_the_message_gets_through(region, timeline, teams, web):
    listen(region, Event.LINK_STOPPED)
    web.statuses = [307] + [500] * 2
    shell("routes", "test", "acme")
    chores.run_next()
    shown = [shell("routes", "list"), text_of(signed_in("viewer").get(PAGE)).lower()]
    shown += [Api("ada", "viewer").send("GET", "/api/v1/channels/").text]
    assert all("channel acme did not accept" in text and web.address not in text for text in shown)
    assert failures() == {"acme": 1}
    while chores.transitions.filter(handler=channels.SEND).exists():
        timeline.clock.advance(60)
        chores.run_next()
    assert ([message["path"] for message in web.messages], failures()) == (["acme"], {})


@pytest.mark.parametrize("url, problem", [("nothing://secret", "does not understand"), (None, "has no")])
def test_a_channel_that_the_worker_cannot_use_names_its_variable(region, teams, settings, url, problem):
    listen(region, Event.LINK_STOPPED)
    shell("routes", "test", "acme")
    settings.ALMANAC_CHANNELS = {"acme": url} if url else {}
    chores.run_next()
    error = chores.transitions.get(handler=channels.SEND).error
    assert f"{problem} ALMANAC_CHANNEL_ACME" in error and "secret" not in error


def test_a_route_names_a_channel_and_never_an_address(teams, web):
    url, api = f"json://{web.address}/secret", Api("ada", "operator")
    refusal = api.refusal("POST", "routes/", {"name": "mine", "selector": "", "channel": url})
    assert refusal["field"] == "channel" and "acme, globex, all" in refusal["message"]
    with pytest.raises(CommandError, match="is not a channel's name"):
        shell("routes", "add", "mine", "-l", "", "--channel", url)
    assert not Route.objects.exists()


def test_a_route_is_managed_alike_from_each_interface(teams):
    operator, api = signed_in("operator"), Api("ada", "operator")
    form = {"name": "mine", "selector": "tenant = acme", "channel": "acme"}
    assert (
        "one or more of"
        in operator.post(f"{PAGE}add/", hidden_fields(operator.get(f"{PAGE}add/")) | form).text
    )
    operator.post(f"{PAGE}add/", form | {"link_stopped": "on"})
    address = f"{PAGE}{Route.objects.get().pk}/change/"
    stale = hidden_fields(operator.get(address)) | form | {"link_stopped": "on"}
    shell("routes", "edit", "mine", "--event", "policy.paused")
    assert "changed after you opened it" in operator.post(address, stale).text
    edited = api.ok("PATCH", "routes/mine/", {"channel": "all"})
    assert (edited["selector"], edited["events"], edited["channel"]) == (
        "tenant=acme",
        ["policy.paused"],
        "all",
    )
    shell("routes", "remove", "mine")
    assert [action for _, action, _ in recorded("route")] == [
        f"route.{v}" for v in ("add", "edit", "edit", "remove")
    ]


@pytest.mark.slow
def test_messages_arrive_after_a_worker_is_killed_in_mid_send(production, web, mail):
    production.environment |= {
        "ALMANAC_PUBLIC_URL": SITE,
        "ALMANAC_CHANNEL_CHAT": f"json://{web.address}/chat?rto=20",
        "ALMANAC_CHANNEL_TEAM_MAIL": f"{mail.url}&cto=20",
    }
    for channel in "chat", "team-mail":
        production.run("routes", "add", channel, "-l", "", "--channel", channel, "--event=operation.finished")
    production.run("journals", "apply", "-", stdin=write_tree([(spec("shop/orders"), 0)]))
    for inbox in web, mail:
        inbox.is_open.clear()
    with Serving(production, "worker") as doomed:
        production.run("journals", "schedule", "freeze", "-l", "prefix=shop/")
        wait_until(lambda: web.hanging.is_set() and mail.hanging.is_set(), 120)
        doomed.kill()
    for inbox in web, mail:
        inbox.is_open.set()
    assert not web.messages and not mail.messages
    with Serving(production, "worker") as worker:
        wait_until(lambda: web.messages and mail.messages, 180)
        wait_until(lambda: 'almanac_notifications_failed{channel="chat"} 0.0' in worker.get("/metrics")[1])
    assert "shop/orders" in web.messages[0]["message"]
    assert "shop/orders" in mail.messages[0].get_body().get_content()


def test_other_teams_do_not_hear_of_a_policy_whose_limits_keep_it_from_their_journals(
    region, timeline, teams, web
):
    listen(region, Event.POLICY_PAUSED)
    fields = {"selector": "", "allow_wildcard": True, "action": "delete", "cap": 2}
    add_policy(region, actor=limited_to("tenant=acme"), **fields)
    timeline.advance("1h")
    assert (len(web.at("acme")), web.at("globex")) == (1, [])


def test_other_teams_do_not_hear_of_a_request_whose_authors_limits_keep_it_from_their_journals(
    region, timeline, teams, web
):
    listen(region, Event.APPROVAL_REQUESTED)
    set_threshold(region, 1, actor=TESTER)
    act(region, "delete", selector="", allow_wildcard=True, actor=limited_to("tenant=acme"))
    timeline.advance("2m")
    assert (len(web.at("acme")), web.at("globex")) == (1, [])
