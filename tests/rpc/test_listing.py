from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from journals.catalog.regions import add_region
from journals.models import Change, Journal, Region
from journals.rpc import call
from journals.spec import journal_pb2 as pb
from tests.support.grpc_stub import make_token
from tests.support.journals import put, remove, spec
from tests.support.servers import wait_until

# A client that stops reading soon holds the server up.
SMALL_WINDOW = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]


def names(responses):
    return [response.spec.name for response in responses if response.HasField("spec")]


def large_specs(count):
    return [spec(f"big/{n:04}", {(f"pad{i}", "x" * 1000) for i in range(10)}) for n in range(count)]


def test_v2_sends_one_journal_a_message_and_the_header_once(region, stub):
    first = put(region, spec("shop/b", env="prod"), spec("shop/a", env="dev"))
    second = put(region, spec("shop/B", env="prod"))

    responses = list(stub.list_v2())

    route = pb.Route(primary=-1)
    assert responses == [
        pb.ListResponseV2(
            header=responses[0].header, spec=spec("shop/B", env="prod"), mod_revision=second, route=route
        ),
        pb.ListResponseV2(spec=spec("shop/a", env="dev"), mod_revision=first, route=route),
        pb.ListResponseV2(spec=spec("shop/b", env="prod"), mod_revision=first, route=route),
    ]
    assert responses[0].header.etcd.revision == second
    assert names(stub.list_v2("env=prod")) == ["shop/B", "shop/b"]


@pytest.mark.parametrize("method, fields", [("list", {}), ("list_v2", {}), ("list_v2", {"batched": True})])
def test_an_empty_region_sends_just_a_header_that_gazette_accepts(stub, method, fields):
    (response,) = getattr(stub, method)(**fields)

    assert [field.name for field, _ in response.ListFields()] == ["header"]
    etcd = response.header.etcd
    assert all([etcd.cluster_id, etcd.member_id, etcd.raft_term, etcd.revision])
    assert response.header.route.primary == -1


def test_list_and_batched_v2_pack_the_same_journals_into_small_messages(region, stub):
    specs = [spec("a/small"), *large_specs(150)]
    created = put(region, *specs)
    specs[0].replication = 2
    modified = put(region, specs[0])

    listed, batched = list(stub.list()), list(stub.list_v2(batched=True))

    journals = [journal for response in listed for journal in response.journals]
    assert journals == [journal for response in batched for journal in response.batch.journals]
    assert [journal.spec for journal in journals] == specs
    assert (journals[0].create_revision, journals[0].mod_revision) == (created, modified)
    assert 1 < len(listed) < 10
    assert all(response.journals and response.ByteSize() < 2**20 for response in listed)


def test_a_stream_keeps_its_revision_while_journals_are_written(region, sidecar, stub):
    specs = large_specs(200)
    put(region, *specs)
    stream = sidecar.stub(options=SMALL_WINDOW).list_v2()
    first = next(stream)

    remove(region, *(each.name for each in specs[1:]))
    put(region, spec("zzz/new"))

    assert names(stub.list_v2()) == ["big/0000", "zzz/new"]
    assert names([first, *stream]) == [each.name for each in specs]


@pytest.mark.parametrize("batched", [False, True])
def test_a_client_that_stops_reading_is_let_go_without_an_ok(region, sidecar, monkeypatch, batched):
    monkeypatch.setattr(call, "STALL_SECONDS", 0.01)
    put(region, *large_specs(200))
    stream = sidecar.stub(options=SMALL_WINDOW).list_v2(batched=batched)

    ended = {"method": "ListV2", "code": "UNAVAILABLE"}
    wait_until(lambda: sidecar.registry.get_sample_value("almanac_rpc_seconds_count", ended))

    with pytest.raises(grpc.RpcError) as failure:
        list(stream)
    assert failure.value.code() == grpc.StatusCode.UNAVAILABLE


def test_v2_waits_until_it_has_read_through_the_requested_revision(region, sidecar, stub):
    wanted = put(region, spec("shop/a")) + 2
    with ThreadPoolExecutor() as pool:
        listing = pool.submit(list, stub.list_v2(header={"etcd": {"revision": wanted}}))
        wait_until(lambda: any(each.is_open_ended for each in list(sidecar.sidecar._calls)))
        put(region, spec("shop/b"))
        put(region, spec("shop/c"))

        assert names(listing.result(60)) == ["shop/a", "shop/b", "shop/c"]


def test_a_client_reads_its_own_write_from_any_sidecar(start_sidecar):
    writer, reader = start_sidecar().stub(), start_sidecar().stub()
    for number in range(20):
        name = f"shop/{number}"
        writer.apply(pb.ApplyRequest(changes=[{"upsert": spec(name)}]))
        assert names(reader.list_v2(f"name={name}")) == [name]


def test_pending_journals_are_not_listed(region, start_sidecar):
    running = start_sidecar().stub()
    put(region, spec("shop/later"), pending=True)
    put(region, spec("shop/now"))

    assert names(running.list_v2()) == names(start_sidecar().stub().list_v2()) == ["shop/now"]


def test_a_token_reaches_one_region(region, sidecar, stub):
    put(region, spec("shop/here"))
    put(add_region("eu"), spec("shop/there"))

    assert names(stub.list_v2()) == ["shop/here"]
    assert names(sidecar.stub(make_token(region="eu")).list_v2()) == ["shop/there"]
    assert sidecar.stub(make_token(region="moon")).list_v2().code() == grpc.StatusCode.NOT_FOUND


def test_routes_reach_listings_without_a_revision(region, stub):
    revision = put(region, spec("shop/a"))
    list(stub.list())
    route = pb.Route(members=[{"zone": "z", "suffix": "broker"}], endpoints=["http://broker:8080"])
    Journal.objects.update(encoded_route=route.SerializeToString(), route_revision=1)
    Region.objects.update(route_revision=1)

    (response,) = stub.list_v2()
    assert (response.route, response.header.etcd.revision) == (route, revision)
    put(region, spec("shop/a", env="prod"))
    assert next(stub.list()).journals[0].route == route


def test_the_index_is_loaded_again_when_revisions_go_backwards(region, stub):
    backup = put(region, spec("shop/kept"))
    put(region, spec("shop/lost"))
    assert len(names(stub.list_v2())) == 2

    Journal.objects.filter(name="shop/lost").delete()
    Change.objects.filter(revision__gt=backup).delete()
    Region.objects.update(revision=backup)

    assert names(stub.list_v2()) == ["shop/kept"]


@pytest.mark.parametrize(
    "request_bytes, cause",
    [
        (b"\xff\xff", "ListRequestV2"),
        (pb.ListRequestV2(resume_revision=3).SerializeToString(), "resume_revision"),
        (pb.ListRequestV2(selector={"include": {"labels": [{"name": "a b"}]}}).SerializeToString(), "'a b'"),
    ],
)
def test_a_bad_request_is_an_invalid_argument(stub, request_bytes, cause):
    stream = stub.stream("ListV2", request_bytes)

    assert stream.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert cause in stream.details()


def test_gazettes_other_calls_are_unimplemented(stub):
    for method in ("Read", "Append", "Replicate", "ListFragments"):
        stream = stub.stream(method, b"")
        assert (stream.code(), "Gazette broker" in stream.details()) == (grpc.StatusCode.UNIMPLEMENTED, True)


@pytest.mark.slow
def test_an_idle_client_may_ping_as_often_as_gos_can(sidecar):
    pings = {
        "keepalive_time_ms": 10_000,
        "keepalive_permit_without_calls": 1,
        "http2.max_pings_without_data": 0,
    }
    stub = sidecar.stub(options=[(f"grpc.{name}", value) for name, value in pings.items()])
    stream = stub.list(watch=True)
    next(stream), next(stream)
    with pytest.raises(grpc.FutureTimeoutError):  # gRPC's default ends it at the fourth ping
        stream.exception(timeout=45)
    stream.cancel()
