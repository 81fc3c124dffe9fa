import pytest
from drf_spectacular.generators import SchemaGenerator

from tests.api.client import document
from tests.api.world import undone
from tests.control.test_files import tree
from tests.support.acting import act, state, stored
from tests.support.journals import put, spec


def retained(retention):
    journal = document("shop/orders")
    journal["fragment"]["retention"] = retention
    return journal


@pytest.mark.parametrize("retention, cause", [(604800000, "with its unit"), ("-1h", "is negative")])
def test_a_duration_needs_its_unit_and_is_not_negative(api, retention, cause):
    journal = retained(retention)
    for request in (
        ("POST", "journals/", journal),
        ("PUT", "journals/shop/orders", journal),
        ("POST", "apply/", {"journals": [journal]}),
    ):
        refusal = api.refusal(*request)
        assert refusal["field"].endswith("fragment.retention") and cause in refusal["message"]


def test_a_stored_negative_retention_does_not_block_an_edit(api, region):
    odd = spec("shop/orders")
    odd.fragment.retention.seconds = -3600
    put(region, odd, rewrite_unchanged=True)

    api.ok("PUT", "journals/shop/orders", api.get("journals/shop/orders") | {"replication": 2})

    assert stored("shop/orders").spec.replication == 2


def test_a_tree_means_what_it_means_to_gazctl(api):
    fragment = b"{length: 1024, compression_codec: NONE, refresh_interval: 1000000000, retention: -1h}"
    api.post("apply/", b"{name: shop/orders, replication: 1, fragment: %s}" % fragment)

    fragment = stored("shop/orders").spec.fragment
    assert (fragment.refresh_interval.seconds, fragment.retention.seconds) == (1, -3600)


def files(**texts):
    return {"files": [{"name": f"{name}.yaml", "text": text} for name, text in texts.items()]}


def test_files_are_planned_applied_and_pruned(api, region, timeline):
    api.post("apply/", files(one=tree("ab"), two=tree("cd")))
    act(region, "update", "shop/a", update={"fragment.retention": "7d"})
    smaller = files(one=tree("ab"), two=tree("c"))

    plan = api.post("plan/?check=true&prune=prefix=shop/", smaller)
    assert (plan["drift"], plan["changes"], plan["prune"]["deletes"]["results"]) == (True, [], ["shop/d"])
    assert [(kept["journal"], kept["field"], kept["by"]) for kept in plan["kept"]["results"]] == [
        ("shop/a", "fragment.retention", "tester")
    ]

    applied = api.post("apply/?force=true&prune=prefix=shop/&grace=1h", smaller)
    timeline.settle()
    assert api.get(f"operations/{applied['prune']['operation']}/")["counts"]["done"] == 1
    assert (applied["counts"]["update"], state("shop/d")) == (1, "deleting")
    assert api.post("apply/?overwrite=true", tree().encode())["changes"][0]["spared"]


def test_a_refusal_names_its_file_or_the_consent_that_it_lacks(api):
    api.post("apply/", files(one=tree()))

    fault = api.refusal("POST", "apply/", files(one=tree("x"), two=tree("y", "soon")))
    assert (fault["status"], fault["file"], fault["line"]) == (400, "two.yaml", 3)
    (conflict,) = api.post("plan/", files(one=tree("a")))["problems"]
    assert (conflict["code"], conflict["file"], conflict["line"]) == ("conflict", "one.yaml", 5)
    for body in {"journals": []}, b"{}", files(one=""):
        assert (
            api.refusal("POST", "apply/?prune=prefix=shop/&allow_most=true", body)["field"] == "allow_empty"
        )
    assert api.refusal("POST", "apply/?prune=", tree().encode())["field"] == "allow_wildcard"


def test_the_examples_in_the_api_docs_work(api):
    paths, tried = SchemaGenerator().get_schema(public=True)["paths"], []
    for path in "journals/", "apply/", "plan/":
        content = paths[f"/api/v1/regions/{{region}}/{path}"]["post"]["requestBody"]["content"]
        for example in content["application/json"]["examples"].values():
            with undone():
                tried.append(api.post(path, example["value"]))
    assert len(tried) == 3
