"""What Almanac relies on a broker to do. The fake one and real ones pass the same tests."""

from contextlib import closing

import pytest

from journals.cluster.client import Cluster
from journals.cluster.errors import ChangeRejected, Rejected, TimedOut, Unauthorized
from journals.spec import journal_pb2 as pb
from journals.spec.tokens import Capability
from tests.support.servers import wait_until

Level = pb.JournalSpec.Suspend


def ranges(fragments):
    return [(each.begin, each.end, bool(each.mod_time and each.backing_store)) for each in fragments]


def test_a_small_fragment_stays_open_until_a_suspension_closes_it(gazette, cluster):
    name = gazette.create("one")[0].name
    gazette.append(name, b"first,")
    gazette.append(name, b"second")
    gazette.broker.settle()
    wait_until(lambda: ranges(cluster.list_fragments([name])[name]) == [(0, 6, True), (6, 12, False)])

    assert gazette.suspend(name) == pb.SUSPENDED
    assert gazette.specs()[name].suspend == Level(level=Level.PARTIAL, offset=12)
    gazette.wait_until_stored(name)
    assert gazette.stored_content(name) == gazette.read(name) == b"first,second"


def test_a_stored_fragment_is_listed_as_unstored_until_the_next_refresh(gazette, cluster):
    spec = gazette.spec("one")
    spec.fragment.refresh_interval.seconds = 3600
    gazette.put(spec)
    gazette.append(spec.name, b"hello")
    gazette.suspend(spec.name)
    wait_until(lambda: gazette.files(spec.name))
    assert ranges(cluster.list_fragments([spec.name])[spec.name]) == [(0, 5, False)]


def test_what_is_not_stored_goes_with_the_spec(gazette):
    name, witness = (spec.name for spec in gazette.create("one", "witness"))
    gazette.append(name, b"lost")
    gazette.append(witness, b"kept")
    with gazette.store_down():
        assert gazette.suspend(name) == pb.SUSPENDED
        gazette.delete(name)
    gazette.store(witness, b"!")
    assert gazette.stored_content(witness) == b"kept!"
    assert not gazette.files(name)


def test_a_failing_store_is_tried_until_it_works(gazette):
    name = gazette.create("one")[0].name
    gazette.append(name, b"hello")
    with gazette.store_down():
        gazette.suspend(name)
        gazette.broker.settle()
        assert ranges(gazette.fragments(name)) == [(0, 5, False)]
    gazette.wait_until_stored(name)
    assert gazette.stored_content(name) == b"hello"


def test_a_journal_whose_store_was_never_listed_gives_no_answer(gazette, cluster):
    gazette.fragments(known := gazette.create("known")[0].name)
    with gazette.store_down():
        name = gazette.create("new")[0].name
        wait_until(lambda: isinstance(cluster.list_fragments([name], 0.3)[name], TimedOut))
        assert cluster.list_fragments([known])[known] == []


@pytest.mark.parametrize("flags", [pb.JournalSpec.O_RDONLY, pb.JournalSpec.O_WRONLY])
def test_a_frozen_or_write_only_journal_is_suspended_and_any_append_then_moves_its_revision(gazette, flags):
    [spec] = gazette.create("one")
    gazette.append(spec.name, b"hello")
    spec.flags = flags
    gazette.put(spec)
    assert gazette.suspend(spec.name) == pb.SUSPENDED
    suspended = gazette.listing()[spec.name]
    assert suspended.spec.suspend == Level(level=Level.PARTIAL, offset=5)
    gazette.append(spec.name, b"more")
    assert gazette.listing()[spec.name].mod_revision > suspended.mod_revision


def test_each_journal_says_why_it_is_not_listed(gazette, cluster, monkeypatch):
    empty, suspended, write_only = gazette.create("empty", "suspended", "write-only")
    write_only.flags = pb.JournalSpec.O_WRONLY
    gazette.put(write_only)
    gazette.append(empty.name, b"")
    gazette.append(write_only.name, b"hello")
    gazette.suspend(suspended.name)
    missing = gazette.prefix + "missing"

    answers = cluster.list_fragments([empty.name, suspended.name, write_only.name, missing])
    assert answers.pop(empty.name) == []
    assert {name: error.status for name, error in answers.items()} == {
        suspended.name: pb.SUSPENDED,
        write_only.name: pb.NOT_ALLOWED,
        missing: pb.JOURNAL_NOT_FOUND,
    }
    monkeypatch.setenv("EU_KEYS", gazette.make_token(Capability.LIST))
    with closing(Cluster(gazette.address, "EU_KEYS")) as without_read:
        error = without_read.list_fragments([empty.name])[empty.name]
        without_read.require_supported_version()
    assert isinstance(error, Unauthorized) and "missing required READ" in str(error)


def test_listings_are_paged_and_hide_files_that_others_cover(gazette, cluster):
    name = gazette.prefix + "one"
    for offset in range(1003):
        gazette.plant(name, offset, b"x")
    gazette.plant(name, 0, b"xx")
    gazette.create("one")
    gazette.fragments(name)
    assert [len(page) for _, page in cluster.fragment_pages([name])] == [1000, 2]
    expected = [(0, 2, True), *((offset, offset + 1, True) for offset in range(2, 1003))]
    assert ranges(cluster.list_fragments([name])[name]) == expected


def test_the_files_of_a_nested_journal_are_listed_as_the_outer_one_s(gazette):
    gazette.plant(gazette.prefix + "a/b/c", 0, b"nested")
    [fragment] = gazette.fragments(gazette.create("a/b")[0].name)
    assert (fragment.end, fragment.path_postfix) == (6, "c")


def test_fragments_are_the_union_of_the_stores_and_new_ones_go_to_the_first(gazette):
    spec = gazette.spec("one")
    gazette.plant(spec.name, 0, b"old,")
    spec.fragment.stores.insert(0, "file:///?find=one&replace=moved")
    spec.suspend.offset = 4
    gazette.put(spec)
    gazette.store(spec.name, b"new")
    assert [each.backing_store for each in gazette.fragments(spec.name)] == spec.fragment.stores[::-1]
    assert [path.read_bytes() for path in gazette.files(gazette.prefix + "moved")] == [b"new"]


def test_a_name_used_again_serves_the_old_content_and_takes_appends_only_past_it(gazette):
    [spec] = gazette.create("one")
    gazette.store(spec.name, b"old,")
    gazette.delete(spec.name)
    gazette.put(spec)
    assert gazette.read(spec.name) == b"old,"
    assert gazette.append(spec.name, b"new") == pb.INDEX_HAS_GREATER_OFFSET

    spec.suspend.offset = 4
    gazette.put(spec)
    assert gazette.append(spec.name, b"new") == pb.OK
    assert gazette.read(spec.name) == b"old,new"


def test_with_its_files_gone_and_no_offset_a_journal_starts_again_at_zero(gazette):
    [spec] = gazette.create("one")
    gazette.store(spec.name, b"old")
    gazette.delete(spec.name)
    gazette.files(spec.name)[0].unlink()
    gazette.put(spec)
    gazette.append(spec.name, b"again")
    assert ranges(gazette.fragments(spec.name)) == [(0, 5, False)]


def test_a_rejected_spec_is_named_by_its_place_and_nothing_is_applied(gazette, cluster):
    good, bad = gazette.spec("good"), gazette.spec("bad")
    bad.fragment.path_postfix_template = "{{ .Spool"
    with pytest.raises(ChangeRejected, match=r"^Fragment\.PathPostfixTemplate: .*unclosed action") as raised:
        cluster.apply(pb.ApplyRequest(changes=[{"upsert": good}, {"upsert": bad}]))
    assert raised.value.index == 1
    assert not gazette.listing()


def test_a_current_broker_is_supported(cluster):
    assert cluster.require_supported_version() is None


def test_an_older_one_is_refused_with_the_version_that_is_needed(fake, cluster):
    fake.is_old = True
    fake.restart()
    with pytest.raises(Rejected, match=r"Gazette v0\.101\.0 or later"):
        cluster.require_supported_version()
