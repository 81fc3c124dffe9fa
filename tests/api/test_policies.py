from tests.api.client import Api
from tests.support.acting import act, add_tenant, state, states


def test_exemptions_and_refusals_are_listed_and_undone(region, timeline):
    api, names = Api("alice", "operator"), add_tenant(region, "acme", 3)
    act(region, "delete", names[0], grace="9d")
    body = {"name": "cool", "selector": "tenant=acme", "action": "freeze", "after": "1d", "enabled": True}
    api.post("policies/", body | {"since": "created"})
    api.post("transitions/cancel/", {"journal": names[1], "action": "freeze", "reason": "audit"})
    timeline.advance("1d")

    [exempt] = api.get("policies/cool/journals/?standing=exempt")["results"]
    assert (exempt["journal"], exempt["by"], exempt["reason"]) == (names[1], "alice", "audit")
    assert api.all("policies/cool/journals/?standing=refused", "journal") == names[:1]
    assert api.get("policies/")["results"][0]["refused"] == api.get("policies/cool/")["refused"] == 1

    assert api.refusal("POST", "policies/cool/lift/", {})["field"] == "journals"
    assert api.refusal("POST", "policies/cool/lift/", {"journals": []})["field"] == "journals"
    assert api.post("policies/cool/lift/", {"journals": names[1:2]}) == {"journals": 1, "due_now": 1}
    api.post("transitions/cancel/", {"journal": names[0], "action": "delete"})
    assert state(names[0]) == "active"
    assert api.post("policies/cool/retry/", {"all": True}) == {"journals": 1}
    timeline.settle()
    assert states() == {"frozen"}


def test_a_policy_goes_back_as_it_came_and_keeps_its_limits_when_adopted(region, timeline):
    limited, other = Api("alice", "operator", selector="tenant=acme"), Api("bob", "operator")
    options = {"where": "age>30d", "quiet_for": "2d", "cron": "0 3 * * *", "zone": "Europe/Berlin"}
    policy = limited.post("policies/", {"name": "old", "selector": "env=qa", "action": "delete", **options})
    assert policy == policy | options == limited.ok("PATCH", "policies/old/", policy)
    adopted = other.post("policies/old/adopt/")
    assert (adopted["author"], adopted["limited_to"]) == ("bob", ["tenant=acme"])
    assert other.ok("PATCH", "policies/old/", {"cron": None})["zone"] == ""
