import pytest

from tests.api.client import document
from tests.support.acting import stored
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
