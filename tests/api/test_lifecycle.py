import pytest

from tests.support.journals import put, spec

NAMES = ["shop/orders", "shop/refunds", "shop/stock"]


@pytest.fixture(autouse=True)
def journals(region, timeline):
    put(region, *(spec(name, env="qa") for name in NAMES))


def states(api):
    return api.all("journals/", "state")


def test_a_delete_waits_for_its_grace_and_can_be_cancelled_and_then_restored(api, timeline):
    cancel = {"journal": NAMES[0], "action": "delete"}
    assert api.send("DELETE", f"journals/{NAMES[0]}").status_code == 202
    assert states(api)[0] == "deleting"
    assert api.post("transitions/cancel/", cancel)["cancelled"] is True
    assert api.post("transitions/cancel/", cancel)["cancelled"] is False
    api.ok("DELETE", f"journals/{NAMES[0]}?grace=1h&reason=unused")
    timeline.advance("1h")
    assert api.refusal("GET", f"journals/{NAMES[0]}")["status"] == 404
    api.post("history/restore/", {"journal": NAMES[0]})
    assert states(api) == ["active"] * 3
    actions = api.all(f"history/?journal={NAMES[0]}&limit=2", "action")
    assert (actions[0], actions[-1], len(actions)) == ("restore", "apply", 6)
    assert set(api.all("history/?limit=1", "actor")) == {"ada", "tester"}


def test_transitions_are_listed_soonest_first_and_can_be_hurried_or_dropped(api, timeline):
    for name, after in zip(NAMES, ["7d", "90s", "90s"], strict=True):
        body = {"journal": name, "action": "freeze", "after": after}
        assert api.send("POST", "transitions/", body).status_code == 202
    assert api.all("transitions/?limit=1", "journal") == [NAMES[1], NAMES[2], NAMES[0]]
    assert "scheduled by ada" in api.get(f"transitions/explain/?journal={NAMES[0]}")["results"][0]["because"]
    first, _, last = api.all("transitions/", "id")
    assert api.ok("DELETE", f"transitions/{first}/")["cancelled"]
    api.post(f"transitions/{last}/run/")
    timeline.advance("90s")
    assert states(api) == ["frozen", "active", "frozen"]


def test_a_preview_acts_once_confirmed_on_its_own_journals_and_can_be_undone(api, region, timeline):
    receipt = api.post("transitions/", {"selector": "env=qa", "action": "freeze", "preview": True})
    assert (receipt["count"], receipt["sample"][0]["state_after"]) == (3, "frozen")
    put(region, spec("shop/zones", env="qa"))
    timeline.settle()
    assert states(api) == ["active"] * 4
    operation = f"operations/{receipt['operation']['id']}/"
    api.post(f"{operation}confirm/")
    timeline.settle()
    assert states(api) == ["frozen"] * 3 + ["active"]
    assert api.get(operation)["counts"] == {"done": 3}
    assert api.all(f"{operation}outcomes/?limit=2&result=done", "journal") == NAMES
    api.post(f"{operation}undo/")
    timeline.settle()
    assert states(api) == ["active"] * 4
    assert api.all("operations/?limit=1", "action") == ["undo", "freeze"]


@pytest.mark.parametrize(
    "fields, field",
    [
        ({"selector": ""}, "allow_wildcard"),
        ({"selector": "env="}, "allow_wildcard"),
        ({"selector": "env=qa", "where": " , "}, "where"),
        ({"selector": "env=qa", "limit": 0}, "limit"),
        ({"selector": "env=qa", "afer": "7d"}, "afer"),
        ({"selector": "env=qa", "after": ""}, "after"),
        ({"selector": "env=qa", "after": 90}, "after"),
        ({"selector": "env=qa", "at": "2001-01-01"}, "at"),
        ({"selector": "env=qa", "journal": NAMES[0]}, "journal"),
        ({"journals": [NAMES[0], None]}, "journals[1]"),
        ({}, "journal"),
    ],
)
def test_a_slip_in_a_delete_deletes_nothing(api, timeline, fields, field):
    refusal = api.refusal("POST", "transitions/", {"action": "delete", **fields})
    assert (refusal["status"], refusal["field"]) == (400, field)
    timeline.settle()
    assert states(api) == ["active"] * 3


def test_a_body_is_refused_where_it_would_be_ignored(api):
    assert api.refusal("DELETE", f"journals/{NAMES[0]}", {"grace": "30d"})["status"] == 400
    assert states(api) == ["active"] * 3


def test_a_policy_acts_only_once_enabled_and_while_its_region_is_not_paused(api, timeline):
    api.post("selectors/", {"name": "qa", "selector": "env=qa"})
    policy = api.post(
        "policies/", {"name": "cold", "saved_selector": "qa", "action": "freeze", "after": "7d"}
    )
    assert api.get("policies/cold/forecast/?days=7")["days"][7]["count"] == 3
    timeline.advance("8d")
    assert api.ok("PATCH", "policies/cold/", policy | {"enabled": True})["status"] == "enabled"
    timeline.settle()
    assert api.all("transitions/?policy=cold", "journal") == NAMES
    assert api.post("pause/")["paused"]
    timeline.advance("8d")
    assert len(api.all("transitions/?only=overdue", "id")) == 3
    api.post("resume/")
    timeline.settle()
    assert states(api) == ["frozen"] * 3


def test_policies_go_out_and_come_back_as_yaml(api):
    body = {"name": "cold", "selector": "env=qa", "action": "update", "update": {"labels": {"tier": "cold"}}}
    policy = api.post("policies/", body)
    file = api.send("GET", "policy-file/").content
    api.ok("DELETE", "policies/cold/")
    [imported] = api.post("policy-file/", file)["results"]
    assert imported == policy | {"id": imported["id"]}


def test_a_whole_apply_can_be_undone(api, region, timeline):
    revision = put(region, spec("ads/clicks"), spec(NAMES[0], env="prod"))
    operation = api.post("history/undo/", {"revision": revision})["operation"]
    timeline.settle()
    assert "ads/clicks" in api.all("journals/", "name")  # undoing a creation waits to be confirmed
    api.post(f"operations/{operation['id']}/confirm/", {})
    timeline.settle()
    assert api.all("journals/?selector=env=qa&state=active", "name") == NAMES
