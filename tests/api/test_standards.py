from tests.api.client import document


def test_breaches_are_paged_and_their_remedy_mends_them(api, timeline):
    api.post("apply/", {"journals": [document(f"shop/{part}", env="prod") for part in "abc"]})
    api.post("standards/", {"name": "durable", "selector": "env=prod", "require": "replication>=2"})

    assert api.all("breaches/?limit=2", "journal") == ["shop/a", "shop/b", "shop/c"]
    (remedy,) = api.get("breaches/?standard=durable")["remedies"]
    update = {"action": "update", "update": {remedy["field"]: remedy["value"]}}
    api.post("transitions/", update | {"selector": remedy["selector"], "where": remedy["where"]})
    timeline.settle()
    assert api.get("breaches/")["count"] == 0


def test_a_write_is_refused_once_the_standard_is_enforced(api):
    api.post("standards/", {"name": "owned", "selector": "", "require": "labels.owner!=unset"})
    batch = {"journals": [document("shop/a")]}
    assert [each["found"] for each in api.post("plan/", batch)["breaks"]["results"]] == ["unset"]

    api.ok("PATCH", "standards/owned/", {"enforce": True})

    for request in ("POST", "apply/", batch), ("POST", "journals/", document("shop/a")):
        refusal = api.refusal(*request)
        assert refusal["status"] == 409 and "would break standard owned" in refusal["message"]
