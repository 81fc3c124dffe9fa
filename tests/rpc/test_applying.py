import grpc
import pytest

from journals.errors import Refused
from journals.models import Change, Journal
from journals.spec import journal_pb2 as pb
from journals.spec.labels import HOLD
from tests.support.grpc_stub import make_token
from tests.support.journals import put, spec


def apply(stub, *changes):
    return stub.apply(pb.ApplyRequest(changes=changes))


def refusal(stub, *changes):
    with pytest.raises(grpc.RpcError) as failure:
        apply(stub, *changes)
    return failure.value.code(), failure.value.details()


def stored():
    return dict(Journal.objects.values_list("name", "mod_revision"))


def test_a_batch_lands_whole_under_one_revision_and_the_tokens_name(region, sidecar):
    old = put(region, spec("shop/old"))

    response = apply(
        sidecar.stub(make_token(subject="deployer")),
        {"upsert": spec("shop/new")},
        {"delete": "shop/old", "expect_mod_revision": old},
    )

    assert (response.status, response.header.etcd.revision) == (pb.OK, old + 1)
    assert stored() == {"shop/new": old + 1}
    assert set(Change.objects.filter(revision=old + 1).values_list("actor", flat=True)) == {"grpc:deployer"}


def test_a_stale_revision_is_reported_in_band_and_nothing_is_written(region, stub):
    revision = put(region, spec("shop/a"))

    response = apply(stub, {"upsert": spec("shop/b")}, {"upsert": spec("shop/a"), "expect_mod_revision": 99})

    assert (response.status, response.header.etcd.revision) == (pb.ETCD_TRANSACTION_FAILED, revision)
    assert stored() == {"shop/a": revision}


def test_an_empty_apply_takes_no_revision(region, stub):
    response = apply(stub)

    assert (response.status, response.header.etcd.revision) == (pb.OK, region.revision)


def test_an_identical_upsert_takes_the_answers_revision_as_in_gazette(region, stub):
    revision = put(region, spec("shop/a"))

    response = apply(stub, {"upsert": spec("shop/a"), "expect_mod_revision": revision})

    assert stored() == {"shop/a": response.header.etcd.revision} == {"shop/a": revision + 1}


def test_a_bad_spec_names_the_journal_the_field_the_value_and_the_range(stub):
    bad = spec("shop/bad")
    bad.replication = 9

    code, details = refusal(stub, {"upsert": spec("shop/good")}, {"upsert": bad})

    assert code == grpc.StatusCode.INVALID_ARGUMENT
    assert all(part in details for part in ("shop/bad", "replication", "9", "5"))
    assert not stored()


def test_a_held_journal_cannot_be_deleted(region, stub):
    put(region, spec("shop/a", [(HOLD, "")]))

    code, details = refusal(stub, {"delete": "shop/a", "expect_mod_revision": -1})

    assert code == grpc.StatusCode.FAILED_PRECONDITION
    assert "held" in details


def test_a_tokens_selector_bounds_writes_before_and_after(region, sidecar):
    put(region, spec("shop/mine", team="red"), spec("shop/theirs", team="blue"))
    before = stored()
    stub = sidecar.stub(make_token("team=red"))

    for change in (
        {"upsert": spec("shop/theirs", team="red")},
        {"upsert": spec("shop/mine", team="blue")},
        {"upsert": spec("shop/new", team="blue")},
        {"delete": "shop/theirs"},
    ):
        assert refusal(stub, change | {"expect_mod_revision": -1})[0] == grpc.StatusCode.UNAUTHENTICATED
    assert stored() == before
    assert apply(stub, {"delete": "shop/mine", "expect_mod_revision": -1}).status == pb.OK


def test_a_long_error_keeps_both_ends_and_fits_a_clients_metadata(sidecar, monkeypatch):
    def refuse(*_):
        raise Refused("journals " + "𠀀" * 5000 + " are held")

    monkeypatch.setattr("journals.rpc.sidecar.serve_apply", refuse)
    code, details = refusal(sidecar.stub(options=[("grpc.absolute_max_metadata_size", 8192)]))
    assert (code, details[:10], details[-10:]) == (
        grpc.StatusCode.FAILED_PRECONDITION,
        "journals 𠀀",
        "𠀀 are held",
    )
