import os

import pytest

from journals.catalog.linked.following import TRIES_WHILE_BEHIND, LinkEnded
from journals.catalog.linked.links import accept_link, retry_link
from journals.catalog.regions import edit_region
from journals.cluster.errors import ClusterError
from journals.models import Change, Journal
from journals.spec import journal_pb2 as pb
from journals.spec.labels import HOLD
from tests.support.journals import TESTER, put, remove


def test_changes_made_on_the_cluster_appear_in_history_as_its_own(eu, gazette):
    one, two = gazette.create("one", "two")
    eu.sync()
    gazette.put(gazette.spec("one", env="prod"))
    gazette.delete(two.name)
    eu.sync()
    assert eu.specs() == gazette.specs()
    assert eu.history(one.name) == [("cluster", "mirror", "active")] * 2
    assert eu.history(two.name)[-1] == ("cluster", "mirror", "")


def test_a_large_cluster_is_mirrored_and_one_change_then_costs_a_few_statements(
    eu, gazette, django_assert_max_num_queries
):
    count = int(os.environ.get("ALMANAC_TEST_GAZETTE_JOURNALS", "1000"))
    specs = [gazette.spec(f"part-{number:07}", shard=str(number % 100)) for number in range(count)]
    for spec in specs[100:]:
        spec.suspend.level = pb.JournalSpec.Suspend.FULL  # so that one real broker need not serve them all
    gazette.put(*specs)
    eu.sync()
    assert eu.specs() == {spec.name: spec for spec in specs}
    gazette.put(gazette.spec("part-0000007", shard="moved"))
    with django_assert_max_num_queries(25):
        eu.sync()
    assert Change.objects.count() == count + 1


def test_a_journal_applied_again_unchanged_is_not_rewritten_and_can_still_be_edited(eu, gazette):
    [spec] = gazette.create("one")
    eu.sync()
    gazette.put(spec)
    eu.sync()
    eu.follow_afresh()
    eu.sync()
    assert len(eu.history(spec.name)) == 1
    assert eu.journal(spec.name).cluster_revision == gazette.listing()[spec.name].mod_revision


def test_a_name_deleted_and_created_between_snapshots_is_a_new_journal(eu, gazette):
    [spec] = gazette.create("one")
    eu.sync()
    first = eu.journal(spec.name).create_revision
    gazette.delete(spec.name)
    gazette.put(spec)
    eu.sync()
    assert eu.journal(spec.name).create_revision > first
    assert [state for *_, state in eu.history(spec.name)] == ["active", "", "active"]


def test_routes_are_mirrored(eu, gazette):
    [spec] = gazette.create("one")
    gazette.append(spec.name, b"so that a broker has it")
    eu.sync()
    assert pb.Route.FromString(eu.journal(spec.name).encoded_route) == gazette.listing()[spec.name].route


def test_a_moved_route_reaches_sidecars_by_its_own_counter_and_is_not_history(fake, eu, gazette):
    [spec] = gazette.create("one")
    eu.sync()
    before = eu.link.region
    fake.move_routes("broker-b")
    eu.sync()
    after, journal = eu.link.region, eu.journal(spec.name)
    assert pb.Route.FromString(journal.encoded_route) == fake.route
    assert journal.route_revision == after.route_revision > before.route_revision
    assert after.revision == before.revision


def test_the_cluster_deletes_a_held_journal(eu, gazette):
    held, _ = gazette.create("held", "other", **{HOLD: "legal"})
    eu.sync()
    gazette.delete(held.name)
    eu.sync()
    assert held.name not in eu.specs()


def test_pending_journals_are_left_alone_until_they_make_way(eu, gazette):
    later, clash = gazette.spec("later"), gazette.spec("clash")
    put(eu.region, later, clash, pending=True)
    gazette.create("clash", env="theirs")
    eu.sync()
    assert eu.specs() == {later.name: later, clash.name: clash}
    remove(eu.region, clash.name)
    eu.sync()
    assert eu.journal(clash.name).labels == (("env", "theirs"),)


def test_an_edit_on_the_cluster_keeps_a_deletion_and_an_unfreeze_calls_it_off(eu, gazette):
    [spec] = gazette.create("one")
    eu.sync()
    eu.act("delete", spec.name)
    edited = gazette.spec("one", env="prod")
    edited.flags = pb.JournalSpec.O_RDONLY
    gazette.put(edited)
    eu.sync()
    assert eu.journal(spec.name).state == "deleting"
    gazette.put(spec)
    eu.sync()
    assert eu.journal(spec.name).state == "active"


def test_a_snapshot_that_is_cut_short_changes_nothing(fake, eu, gazette):
    gazette.create(*(f"part-{number}" for number in range(60)))
    eu.sync()
    fake.cut_listings_after = 2
    with pytest.raises(ClusterError, match="cut short"):
        eu.sync()
    assert Journal.objects.count() == 60


def test_a_suddenly_empty_cluster_stops_the_link_until_an_operator_accepts_it(eu, gazette):
    [spec] = gazette.create("one")
    eu.sync()
    gazette.delete(spec.name)
    with pytest.raises(LinkEnded):
        eu.sync()
    assert (eu.link.state, eu.link.detail) == ("stopped", "the cluster suddenly lists no journals")
    assert spec.name in eu.specs()
    accept_link(eu.region, actor=TESTER)
    eu.follow_afresh()
    eu.sync()
    assert eu.specs() == {}


def test_deleting_the_last_journal_through_almanac_does_not_stop_the_link(eu, gazette):
    [spec] = gazette.create("one")
    eu.sync()
    remove(eu.region, spec.name)
    eu.sync()
    assert not eu.link.stopped


def test_another_cluster_stops_the_link_and_consent_covers_only_what_was_seen(fake, eu, gazette):
    one, two = gazette.create("one", "two")
    eu.sync()
    gazette.delete(two.name)
    for _ in range(2):
        fake.cluster_id += 1
        with pytest.raises(LinkEnded, match=f"now leads to cluster {fake.cluster_id}"):
            eu.sync()
        assert len(eu.specs()) == 2
        accept_link(eu.region, actor=TESTER)
        eu.follow_afresh()
    eu.sync()
    assert list(eu.specs()) == [one.name]
    assert len(eu.history(one.name)) == 1


def test_a_stopped_link_carries_on_after_a_repair(fake, eu, gazette):
    gazette.create("one")
    eu.sync()
    fake.cluster_id += 1
    with pytest.raises(LinkEnded):
        eu.sync()
    fake.cluster_id -= 1
    retry_link(eu.region, actor=TESTER)
    eu.follow_afresh()
    gazette.create("two")
    eu.sync()
    assert eu.specs() == gazette.specs()


def test_a_cluster_that_stays_behind_what_was_mirrored_stops_the_link(fake, eu, gazette):
    _, two = gazette.create("one", "two")
    eu.sync()
    del fake.journals[two.name]
    fake.revision -= 1
    for _ in range(TRIES_WHILE_BEHIND - 1):
        with pytest.raises(ClusterError, match="went back"):
            eu.sync()
    with pytest.raises(LinkEnded, match="went back"):
        eu.sync()
    assert two.name in eu.specs()


def test_unlinking_keeps_the_journals_and_linking_again_asks_before_replacing_them(eu, gazette):
    gazette.create("one")
    eu.sync()
    late = eu.snapshot()
    standalone = edit_region(eu.region, gazette_address="")
    put(standalone, local := gazette.spec("local"))
    assert len(eu.specs()) == 2
    assert not Journal.objects.exclude(encoded_route=b"").exists()
    assert len(gazette.specs()) == 1

    edit_region(eu.region, gazette_address="elsewhere:1")
    edit_region(eu.region, gazette_address=gazette.address, keys_from="EU_KEYS", from_shell=True)
    assert "had 2 journal(s) of its own" in eu.link.detail
    accept_link(eu.region, actor=TESTER)
    with pytest.raises(LinkEnded):
        eu.following.take(late)
    eu.follow_afresh()
    eu.sync()
    assert eu.specs() == gazette.specs()
    assert eu.history(local.name)[-1] == ("cluster", "mirror", "")
