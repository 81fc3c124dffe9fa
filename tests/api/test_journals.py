import json
from urllib.parse import quote

import pytest

from journals.api import parsers
from tests.api.client import REGION, Api, document
from tests.support.journals import put, remove, spec

TREE = b"""
name: shop/
replication: 1
fragment: {length: 1024, compression_codec: NONE, refresh_interval: 1m}
children:
  - name: shop/orders
  - name: shop/refunds
"""


def test_pages_follow_byte_order_and_skip_nothing_while_journals_come_and_go(api, region):
    put(region, *(spec(name, env="qa") for name in ["a/b+c", "a/b%2F", "a/b/c", "a/bé", "A/zz"]))
    put(region, spec("a/other"))
    first = api.get("journals/?selector=env=qa&limit=2")
    assert [journal["name"] for journal in first["results"]] == ["A/zz", "a/b%2F"]
    remove(region, "A/zz", "a/b%2F")
    assert api.all(first["next"], "name") == ["a/b+c", "a/b/c", "a/bé"]
    assert len(api.all("journals/?selector=&limit=", "name")) == 4


@pytest.mark.parametrize(
    "query, field, message",
    [
        ("selecter=env", "selecter", "did you mean selector?"),
        ("selector=env=qa&selector=", "selector", "twice"),
        ("selector=env=(", "selector", "at character 5"),
        ("limit=0", "limit", "greater than"),
        ("cursor=a/b", "cursor", "did not come from this list"),
        ("contains=%00", "contains", "Null"),
    ],
)
def test_a_bad_query_names_its_parameter(api, query, field, message):
    refusal = api.refusal("GET", f"journals/?{query}")
    assert (refusal["status"], refusal["code"], refusal["field"]) == (400, "invalid", field)
    assert message in refusal["message"]


@pytest.mark.parametrize("name", ["a/b=c/d", "a/b%2Fc", "a/b+é", "../up"])
def test_a_name_keeps_its_characters_in_a_url(api, region, name):
    put(region, spec("a/b/c"))
    created = api.send("POST", "journals/", document(name))
    assert created.status_code == 201
    for url in created["Location"], f"journals/{quote(name)}", f"journals/{quote(name)}/":
        assert api.get(url)["name"] == name
    assert api.refusal("POST", "journals/", document(name))["code"] == "conflict"


def test_a_journal_is_replaced_only_at_the_revision_that_was_read(api):
    url = "journals/shop/orders"
    assert api.send("PUT", url, document("shop/orders")).status_code == 201
    read = api.send("GET", url)
    edited = document("shop/orders", env="qa")
    assert api.refusal("PUT", url, edited)["status"] == 428
    written = api.send("PUT", url, edited, If_Match=read["ETag"])
    assert written.status_code == 200 and written["ETag"] != read["ETag"]
    assert api.refusal("PUT", url, read.json(), If_Match=read["ETag"])["status"] == 412
    assert api.refusal("DELETE", url, If_Match=read["ETag"])["status"] == 412
    assert api.refusal("PUT", url, read.json())["status"] == 409
    assert api.refusal("PUT", url, edited, If_Match="")["field"] == "If-Match"
    assert api.refusal("PUT", url, document("shop/other"), If_Match="*")["field"] == "name"
    assert api.get(url) == written.json()
    assert api.ok("PUT", url, written.json() | {"replication": 2})["replication"] == 2
    assert api.ok("PUT", url, edited, If_Match="*")["replication"] == 1


def test_a_write_must_be_inside_the_grant_before_and_after(region):
    put(region, spec("shop/orders", team="shop"), spec("ads/clicks", team="ads"))
    shop = Api("shop", "operator", selector="team=shop")
    for name, team in ("shop/orders", "ads"), ("ads/clicks", "shop"):
        body = document(name, team=team) | {"mod_revision": -1}
        assert shop.refusal("PUT", f"journals/{name}", body)["status"] == 403


def test_a_journal_can_be_created_for_later(api, timeline):
    assert api.post("journals/?after=1h", document("shop/orders"))["state"] == "pending"
    timeline.advance("1h")
    assert api.get("journals/shop/orders")["state"] == "active"


def test_a_plan_writes_nothing_and_an_apply_is_all_or_nothing(api, region):
    put(region, spec("shop/refunds", env="qa"))
    plan = api.post("plan/", TREE)
    assert [(change["journal"], change["kind"]) for change in plan["changes"]] == [("shop/orders", "create")]
    assert [(problem["journal"], problem["code"]) for problem in plan["problems"]] == [
        ("shop/refunds", "conflict")
    ]
    assert api.refusal("POST", "apply/", TREE)["status"] == 409
    assert api.all("journals/", "name") == ["shop/refunds"]
    applied = api.post("apply/?overwrite=true&reason=tidy", b"\xef\xbb\xbf" + TREE.replace(b"\n", b"\r\n"))
    assert applied["changes"][1]["diff"] == [{"field": "labels.env", "before": "qa", "after": ""}]
    assert api.all(f"history/?revision={applied['revision']}", "reason") == ["tidy", "tidy"]


def test_both_exports_can_be_applied_again_unchanged(api, region):
    put(region, spec("shop/orders", id="00000000"), spec("shop/refunds", id="1e3"), spec("ads/clicks"))
    response = api.send("GET", "export/?selector=id", Accept="application/x-ndjson")
    assert response.streaming and response["Content-Type"] == "application/x-ndjson"
    journals = [json.loads(line) for line in response.getvalue().splitlines()]
    listed = api.get("journals/?selector=id")["results"]
    assert journals == [{key: it[key] for key in it if not key.startswith("usage")} for it in listed]
    for body in {"journals": journals}, api.send("GET", "export/?selector=id&format=yaml").content:
        assert api.post("apply/", body)["counts"]["unchanged"] == 2


@pytest.mark.parametrize(
    "body, place",
    [
        (
            {"journals": [document("a/ok"), document("a/bad") | {"replication": 9}]},
            {"field": "journals[1].replication"},
        ),
        (
            {"journals": [document("a/ok") | {"fragment": {"length": "big"}}]},
            {"field": "journals[0].fragment.length"},
        ),
        ({"journals": [document("a/ok"), document("a/ok")]}, {"field": "journals[1].name"}),
        ({"journals": [{"name": "a/ok", "delete": True}]}, {"field": "journals[0].mod_revision"}),
        ({"journals": [{}]}, {"field": "journals[0].name"}),
        ({"journals": [7]}, {"field": "journals[0]"}),
        ([], {"field": "journals"}),
        (TREE + b"    replication: 9\n", {"field": "replication", "journal": "shop/refunds", "line": 8}),
    ],
)
def test_a_bad_batch_says_where(api, body, place):
    assert api.refusal("POST", "apply/", body).items() >= {"status": 400, **place}.items()


@pytest.mark.parametrize(
    "body, content_type, status",
    [
        ('{"name": "a", "name": "b"}', "application/json", 400),
        ("[" * 100_000, "application/json", 400),
        (b"\xff", "application/json", 400),
        ('{"\\ud800": 1}', "application/json", 400),
        ("null", "application/json", 400),
        (" " * (parsers.MAX_BODY_BYTES + 1), "application/json", 413),
        ("name=a", "application/x-www-form-urlencoded", 415),
    ],
    ids=["repeated key", "deep", "not text", "surrogate", "null", "too large", "form"],
)
def test_an_unreadable_body_is_refused_in_the_usual_shape(api, body, content_type, status):
    response = api.client.post(f"{REGION}selectors/", body, content_type)
    assert response.status_code == status
    assert response.json()["errors"][0]["message"]


def test_a_path_without_its_slash_is_not_redirected(api):
    assert "last /" in api.refusal("POST", "transitions", {})["message"]


def test_browsing_counts_labels_and_prefixes(api, region):
    put(region, spec("a/b/c", env="qa"), spec("a/b/d", env="qa"), spec("a/ce", env="prod"), spec("b/cd"))
    assert api.get("counts/?selector=env")["states"]["active"] == 3
    assert api.get("labels/")["results"] == [{"name": "env"}]
    assert api.get("labels/values/?label=env&limit=1")["results"] == [{"value": "qa", "journals": 2}]
    assert api.all("children/?prefix=a/&limit=1", "name") == ["a/b/", "a/ce"]
    assert api.all("journals/?contains=/C&state=active", "name") == ["a/b/c", "a/ce", "b/cd"]
