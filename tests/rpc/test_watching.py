import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from django.db import connection

from journals.catalog.locking import locked
from journals.catalog.regions import add_region, remove_region
from journals.client import Client
from journals.errors import NotFound
from journals.models import Change, Region
from journals.rpc import feed, listing, replica, replicas
from journals.spec.labels import labels_of
from journals.spec.selectors import parse_selector
from tests.support.grpc_stub import make_token
from tests.support.journals import put, remove, spec
from tests.support.servers import wait_until


def until_observed(stream):
    """What a watch says up to its next observed_revision, and that revision."""
    events = []
    for response in stream:
        events += ["resync"] * response.resync
        events += [response.spec.name] if response.HasField("spec") else []
        events += [f"-{name}" for name in response.removed]
        if response.observed_revision:
            return events, response.observed_revision


def gazette_snapshot(stream):
    first = next(stream)
    journals = list(first.journals)
    while more := next(stream).journals:
        journals += more
    return [journal.spec.name for journal in journals], first.header.etcd.revision


def trim(region, through):
    with locked(region):
        Region.objects.filter(pk=region.pk, history_floor__lt=through).update(history_floor=through)
        Change.objects.filter(revision__lte=through).delete()


def test_a_watch_sends_a_snapshot_and_then_only_what_changes(region, stub):
    start = put(region, spec("shop/a", env="prod"), spec("shop/b", env="prod"), spec("shop/c", env="dev"))
    stream = stub.list_v2("env=prod", watch=True)
    assert until_observed(stream) == (["shop/a", "shop/b"], start)

    put(region, spec("shop/c", env="qa"))
    swapped = put(region, spec("shop/a", env="dev"), spec("shop/c", env="prod"))
    deleted = remove(region, "shop/b")

    assert until_observed(stream) == (["shop/c", "-shop/a"], swapped)
    assert until_observed(stream) == (["-shop/b"], deleted)


def test_a_watch_never_names_a_journal_outside_its_token(region, sidecar):
    put(region, spec("shop/mine", team="red"), spec("shop/secret", team="blue"))
    stream = sidecar.stub(make_token("team=red")).list_v2(watch=True)
    until_observed(stream)

    remove(region, "shop/secret")
    left = put(region, spec("shop/mine", team="blue"))

    assert until_observed(stream) == (["-shop/mine"], left)


def test_a_watch_resumes_on_a_new_sidecar_and_closes_a_large_revision_once(
    region, small_pages, start_sidecar
):
    seen = put(region, spec("shop/a"), spec("shop/b"))
    added = [f"shop/n{number}" for number in range(9)]
    large = put(region, *map(spec, added))
    last = remove(region, "shop/a")

    stream = start_sidecar().stub().list_v2(watch=True, resume_revision=seen)

    assert until_observed(stream) == ([], seen)
    assert until_observed(stream) == (added, large)
    assert until_observed(stream) == (["-shop/a"], last)


def test_a_revision_that_is_too_old_or_ahead_gets_a_resync(region, stub):
    old = put(region, spec("shop/a"))
    now = put(region, spec("shop/b"))
    trim(region, now)

    for revision in (old, now + 1):
        stream = stub.list_v2(watch=True, resume_revision=revision)
        assert until_observed(stream) == (["resync", "shop/a", "shop/b"], now)


def test_a_read_of_history_is_bounded_in_bytes_and_still_closes_its_revision_once(region, stub, monkeypatch):
    monkeypatch.setattr(feed, "BYTES_PER_READ", 1500)
    seen = put(region, spec("shop/a"))
    names = [f"shop/n{number}" for number in range(5)]
    large = put(region, *(spec(name, note="x" * 1000) for name in names))

    [delta] = feed.read_deltas(feed.read_head(region.pk), feed.Position(seen))
    stream = stub.list_v2(watch=True, resume_revision=seen)

    assert list(delta.changes) == names[:2]
    assert [until_observed(stream), until_observed(stream)] == [([], seen), (names, large)]


def test_removing_a_region_ends_its_watches_and_refuses_late_writes(sidecar):
    east = add_region("east")
    stub = sidecar.stub(make_token(region="east"))
    streams = [stub.list_v2(watch=True), stub.list(watch=True)]
    until_observed(streams[0])
    gazette_snapshot(streams[1])

    remove_region(east)

    assert [stream.exception(20).code() for stream in streams] == [grpc.StatusCode.NOT_FOUND] * 2
    with pytest.raises(NotFound, match="east has been removed"):
        put(east, spec("shop/a"))


def test_watches_start_over_in_a_new_region_of_the_same_name(start_sidecar, monkeypatch):
    monkeypatch.setitem(replicas.POLL_SECONDS, connection.vendor, 3600)
    sidecar, old = start_sidecar(), add_region("east")
    token = make_token(region="east")
    put(old, spec("shop/old"))
    header = next(sidecar.stub(token).list()).header
    with Client(sidecar.address, token) as client:
        watch = client.watch()
        next(watch)
        sidecar.stop()
        sidecar.start()
        next(sidecar.stub(token).list())  # so that it holds the old region
        remove(old, "shop/old")
        remove_region(old)
        revision = put(add_region("east"), spec("shop/new"))

        update = next(watch)

    assert (list(update.journals), update.removed) == (["shop/new"], ["shop/old"])
    stream = sidecar.stub(token).list(watch=True, watch_resume=header)
    assert gazette_snapshot(stream) == (["shop/new"], revision)
    without_cluster_id = sidecar.stub(token).list_v2(watch=True, resume_revision=header.etcd.revision)
    assert next(without_cluster_id).resync


def test_an_idle_watch_hears_the_revision_now_and_then(region, stub, monkeypatch):
    monkeypatch.setattr(listing, "HEARTBEAT_SECONDS", 0.02)
    stream = stub.list_v2("env=prod", watch=True)
    until_observed(stream)

    unrelated = put(region, spec("shop/a"))

    assert ([], unrelated) in (until_observed(stream) for _ in range(3000))


def test_gazettes_watch_resends_the_match_only_when_it_changed(region, stub):
    start = put(region, spec("shop/a", env="prod"))
    stream = stub.list("env=prod", watch=True)
    assert gazette_snapshot(stream) == (["shop/a"], start)

    put(region, spec("shop/other"))
    list(stub.list())  # the sidecar has now seen that write by itself
    added = put(region, spec("shop/b", env="prod"))
    assert gazette_snapshot(stream) == (["shop/a", "shop/b"], added)

    emptied = remove(region, "shop/a", "shop/b")
    assert gazette_snapshot(stream) == ([], emptied)


def test_gazettes_watch_resumes_past_the_given_revision(region, stub):
    seen = put(region, spec("shop/a"))
    stream = stub.list(watch=True, watch_resume={"etcd": {"revision": seen}})

    later = put(region, spec("shop/b"))

    assert gazette_snapshot(stream) == (["shop/a", "shop/b"], later)


def test_shutdown_ends_watches_as_unavailable(sidecar, stub):
    streams = [stub.list_v2(watch=True), stub.list(watch=True)]
    until_observed(streams[0])
    gazette_snapshot(streams[1])
    assert sidecar.registry.get_sample_value("almanac_watches") == 2

    sidecar.loop.call_soon_threadsafe(sidecar.sidecar.end_watches)

    assert [stream.code() for stream in streams] == [grpc.StatusCode.UNAVAILABLE] * 2


@pytest.mark.parametrize("seed", range(3))
def test_a_watchers_view_equals_the_listing_at_every_revision(
    region, small_pages, start_sidecar, monkeypatch, seed
):
    monkeypatch.setattr(replica, "RECENT_DELTAS", 2)
    sidecar, selector = start_sidecar(), "env=prod, !hidden"
    names = [f"shop/{number}" for number in range(15)]
    written = {}

    def write(draw):
        for _ in range(40):
            chosen = draw.sample(names, draw.randint(1, 8))
            with locked(region) as current:
                if draw.random() < 0.3:
                    batch, revision = dict.fromkeys(chosen), remove(region, *chosen)
                else:
                    label = draw.choice(["hidden", "note", "note"])
                    batch = {
                        name: spec(
                            name, [(label, str(draw.random()))], env=draw.choice(["prod", "prod", "dev"])
                        )
                        for name in chosen
                    }
                    revision = put(region, *batch.values())
                if revision > current.revision:
                    written[revision] = batch
            if draw.random() < 0.1:
                trim(region, revision - draw.randint(0, 2))
            yield

    def writer(number):
        for _ in write(random.Random(seed * 10 + number)):
            pass
        connection.close()

    def watcher(client):
        views = {}
        for update in client.watch(selector):
            views[update.revision] = {name: journal.spec for name, journal in update.journals.items()}
            if "the/end" in update.journals:
                return views

    with ThreadPoolExecutor() as pool, Client(sidecar.address, make_token()) as client:
        watching, other_writer = pool.submit(watcher, client), pool.submit(writer, 1)
        for step, _ in enumerate(write(random.Random(seed * 10))):
            if step % 15 == 14:
                sidecar.stop()
                sidecar.start()
        other_writer.result()
        last = spec("the/end", env="prod")
        written[put(region, last)] = {last.name: last}
        views = watching.result(60)

    catalog, matches = {}, parse_selector(selector).matches
    for revision, batch in sorted(written.items()):
        catalog |= batch
        if revision in views:
            assert views[revision] == {n: s for n, s in catalog.items() if s and matches(n, labels_of(s))}
    assert max(views) == max(written)


def test_on_postgres_a_sidecar_hears_of_commits_without_polling(region, start_sidecar, monkeypatch):
    monkeypatch.setitem(replicas.POLL_SECONDS, "postgresql", 3600)
    stream = start_sidecar().stub().list_v2(watch=True)
    until_observed(stream)
    numbers = itertools.count()

    with ThreadPoolExecutor() as pool:
        hearing = pool.submit(next, (r.spec.name for r in stream if r.HasField("spec")))
        try:  # it may not be listening yet, so write until it has heard
            wait_until(lambda: put(region, spec(f"shop/{next(numbers)}")) and hearing.done())
        finally:
            stream.cancel()

    assert hearing.result() == "shop/0"
