"""Pruning and erasing what brokers wrote, on the fake or on real ones.

With ALMANAC_TEST_GAZETTE_S3 set, the real brokers have the tests' S3 credentials, and write to a bucket.
"""

import os

import pytest

from journals.access.actors import Actor, Role, Scope
from journals.models.usage import Consumer, ShardUse
from journals.spec import journal_pb2 as pb
from journals.spec.labels import HOLD, set_labels
from journals.spec.selectors import parse_selector
from journals.stores.fragments import offsets_of
from tests.link.conftest import eu, fake, gazette  # noqa: F401
from tests.stores.layouts import Cloud, Disk, erase, outcomes, prune, receipt, start
from tests.support.journals import put
from tests.support.servers import wait_until

# ruff: noqa: F811


class Written:
    """Journals with a retention of an hour, in a store that Almanac and the brokers share."""

    def __init__(self, gazette, eu, store, url):
        self.gazette, self.eu, self.store, self.url = gazette, eu, store, url

    def create(self, short_name, retention=3600):
        spec = self.gazette.spec(short_name, tenant=short_name.partition("/")[0])
        spec.fragment.stores[0], spec.fragment.retention.seconds = self.url, retention
        spec.replication = 2
        self.gazette.put(spec)
        return spec.name

    def offsets(self, name):
        paths = [path.rpartition("/") for path in self.store.paths()]
        return sorted(offsets_of(file) for folder, _, file in paths if folder == name)


@pytest.fixture
def written(request, gazette, eu, timeline):
    if os.environ.get("ALMANAC_TEST_GAZETTE_S3") and "fake" not in request.fixturenames:
        store = Cloud(request.getfixturevalue("s3"))
        url = f"{store.url}?endpoint={store.endpoint}"
    else:
        store = Disk(gazette.broker.root)
        url = store.url
    store.register(eu.region)
    return Written(gazette, eu, store, url)


@pytest.mark.slow
def test_a_reader_gets_the_retained_bytes_and_a_writer_goes_on_after_a_restart(
    gazette, eu, written, timeline
):
    emptied, active, kept = written.create("a/b"), written.create("a/b-2"), written.create("c/d", 0)
    chunks = [bytes([letter]) * 1100 for letter in b"abcd"]
    for chunk in chunks:
        gazette.store(emptied, chunk)
        gazette.store(kept, chunk)
        assert gazette.append(active, chunk) == pb.OK
    assert gazette.append(active, b"") == pb.OK  # which closes its full fragment, and records no offset
    gazette.wait_until_stored(active)
    eu.sync()
    timeline.advance("2h")

    operation = start(eu.region, "prune", journals=[emptied, active, kept])
    timeline.settle()
    assert outcomes(operation) == {emptied: "done", active: "done", kept: "skipped"}
    assert not written.offsets(emptied) and written.offsets(active) == [(3300, 4400)]
    gazette.broker.settle()
    wait_until(lambda: not gazette.fragments(emptied) and len(gazette.fragments(active)) == 1)
    assert gazette.read(emptied) == b""
    assert gazette.read(active) == chunks[-1]
    assert gazette.read(kept) == b"".join(chunks)

    gazette.restart()
    # After a loss of every replica, a broker wants to be told an offset, and accepts only the one it listed.
    assert gazette.append(active, b"", offset=4400) == pb.OK
    for name in emptied, active:
        gazette.store(name, b"more")
        assert written.offsets(name)[-1] == (4400, 4404)


@pytest.mark.slow
def test_an_erasure_takes_even_what_was_unstored_when_it_began(gazette, eu, written, timeline):
    leaving, staying = written.create("leaving/a"), written.create("staying/a")
    for name in leaving, staying:
        gazette.store(name, b"stored ")
        assert gazette.append(name, b"and open") == pb.OK
    eu.sync()
    operation = start(eu.region, "erase", selector="tenant=leaving", grace="1h")
    timeline.settle()
    gazette.wait_until_stored(leaving)
    assert written.offsets(leaving) == [(0, 7), (7, 15)] and eu.journal(leaving).state == "deleting"

    timeline.advance("61m")
    assert list(gazette.specs()) == [staying] and not written.offsets(leaving)
    assert gazette.read(staying) == b"stored and open" and outcomes(operation) == {leaving: "done"}
    line = receipt()["journals"][leaving]
    assert (line["offsets"], line["fragments"], line["remaining_fragments"]) == ([0, 15], 2, 0)


@pytest.mark.parametrize("change", ["hold", "retention"])
def test_the_cluster_is_asked_again_before_any_file_goes(fake, gazette, eu, written, change):
    name = written.create("a/b")
    eu.sync()
    kept, spec = written.store.plant(name, 0, 10, 20), gazette.specs()[name]
    if change == "hold":
        set_labels(spec, [(HOLD, "true")])
    else:
        spec.fragment.retention.seconds *= 10**5
    gazette.put(spec)
    assert prune(eu.region)[name].startswith("skipped: is held" if change == "hold" else "unavailable")
    assert written.store.paths() == kept


def test_nothing_goes_while_the_cluster_cannot_be_asked(fake, gazette, eu, written, monkeypatch):
    name = written.create("a/b")
    eu.sync()
    kept = written.store.plant(name, 0, 10, 20)
    monkeypatch.setenv("EU_KEYS", "not.a.token")
    assert prune(eu.region)[name].startswith("unavailable") and written.store.paths() == kept


def test_a_journal_that_the_cluster_has_again_or_deleted_under_a_hold_is_not_erased(
    fake, gazette, eu, written
):
    back, held = written.create("a/b"), gazette.spec("a/held", **{HOLD: "true"})
    gazette.put(held)
    eu.sync()
    gazette.delete(back, held.name)
    written.create("a/stays")
    eu.sync()
    kept = written.store.plant(back, 0, 10) | written.store.plant(held.name, 0, 10)
    written.create("a/b")
    ends = erase(eu.region, back, held.name)
    assert "exists again" in ends[back] and "is held" in ends[held.name] and written.store.paths() == kept


def test_a_limited_authors_url_stays_doubtful_through_the_cluster(fake, gazette, eu, written):
    name = written.create("a/b")
    eu.sync()
    spec = gazette.specs()[name]
    spec.fragment.stores[0] = "file:///elsewhere/"
    kept = written.store.plant(f"elsewhere/{name}", 0, 10, 20)
    put(eu.region, spec, actor=Actor("ann", (Scope(None, parse_selector("tenant=a")),), Role.OPERATOR))
    assert "exactly that URL" in prune(eu.region)[name] and written.store.paths() == kept


def test_a_shards_recovery_log_is_skipped_even_without_its_label(fake, gazette, eu, written):
    name = written.create("a/b")
    eu.sync()
    kept = written.store.plant(name, 0, 10, 20)
    consumer = Consumer.objects.create(region=eu.region, address=gazette.address)
    ShardUse.objects.create(
        consumer=consumer, journal=name, shard="s", role="recovery_log", is_disabled=False
    )
    assert "is a recovery log" in prune(eu.region)[name] and written.store.paths() == kept
