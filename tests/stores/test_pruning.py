"""Which fragments a prune takes, and which journals it leaves alone."""

import pytest

from journals.access.actors import Actor, Role, Scope
from journals.actions.pruning import removing
from journals.catalog.trimming import trim_history
from journals.control.scheduling import schedule
from journals.errors import Unavailable
from journals.models import Change
from journals.models.store import Store
from journals.spec.labels import RECOVERY_LOG
from journals.spec.selectors import parse_selector
from tests.stores.layouts import DATED, Cloud, prune, receipt
from tests.support.journals import TESTER, put, remove


def test_fragments_past_the_retention_go_and_the_receipt_outlives_history(region, store, timeline):
    put(region, store.journal("team/a"))
    store.plant("team/a", 0, 10, 30, age="31d")
    kept = store.plant("team/a", 30, 60, 100, age="29d")
    assert prune(region, reason="nightly") == {"team/a": "done"}
    assert store.paths() == kept
    timeline.advance("1s")
    trim_history(region, timeline.now())
    assert not Change.objects.exists()
    assert receipt().items() >= {"action": "prune", "author": "tester", "reason": "nightly"}.items()
    assert receipt()["journals"]["team/a"] == {
        "folders": [f"{store.url}team/a/"],
        "offsets": [0, 30],
        **{"fragments": 2, "bytes": 30, "remaining_fragments": 2, "remaining_bytes": 70},
        **{"unconfirmed_fragments": 0, "unconfirmed_bytes": 0, "notes": []},
    }
    timeline.advance("2h")
    assert prune(region) == {"team/a": "unchanged: has nothing to prune"}
    assert receipt()["totals"]["fragments"] == 0


def test_an_old_fragment_after_a_young_one_stays(region, disk):
    put(region, disk.journal("team/a"))
    disk.plant("team/a", 0, 10)
    kept = disk.plant("team/a", 10, 20, age="1d") | disk.plant("team/a", 20, 30, 40)
    prune(region)
    assert disk.paths() == kept


def test_overlapping_fragments_all_go_unless_they_reach_past_a_young_one(region, store):
    put(region, store.journal("team/a"))
    for offsets in (0, 20), (0, 10), (5, 15, 20):
        store.plant("team/a", *offsets)
    kept = store.plant("team/a", 20, 50, 60) | store.plant("team/a", 25, 30, age="1d")
    prune(region)
    assert store.paths() == kept


@pytest.mark.parametrize(("offset", "keeps_newest"), [(0, True), (20, True), (29, True), (30, False)])
def test_the_newest_fragment_stays_unless_the_spec_records_its_end(region, disk, offset, keeps_newest):
    journal = disk.journal("team/a")
    journal.suspend.offset = offset
    put(region, journal)
    disk.plant("team/a", 0, 10, 20)
    newest = disk.plant("team/a", 20, 30) | disk.plant("team/a", 30, 30)  # an empty one is not the newest
    prune(region)
    assert disk.paths() == (newest if keeps_newest else set())


def test_journals_that_must_keep_everything_are_skipped(region, disk):
    negative = disk.journal("team/negative")
    negative.fragment.retention.seconds = -60
    log = disk.journal("team/log", pairs=[("content-type", RECOVERY_LOG)])
    put(region, negative, rewrite_unchanged=True)  # as gRPC takes it
    put(region, disk.journal("team/unset", None), log, disk.journal("team/held"))
    put(region, disk.journal("team/pending"), pending=True)
    schedule(region, "hold", actor=TESTER, journal="team/held")
    kept = {path for name in prune(region) for path in disk.plant(name, 0, 10, 20)}
    assert prune(region) == {
        "team/unset": "skipped: has no retention, and so keeps everything",
        "team/negative": "skipped: has no retention, and so keeps everything",
        "team/log": "skipped: is a recovery log, whose old fragments its shard may need",
        "team/held": "skipped: is held",
        "team/pending": "skipped: is pending",
    }
    assert disk.paths() == kept and receipt()["journals"]["team/held"]["notes"] == ["is held"]


def test_a_shortened_retention_takes_effect_a_day_later(region, disk, timeline):
    put(region, disk.journal("team/a", "90d"))
    disk.plant("team/a", 0, 10, age="100d")
    middle, newest = disk.plant("team/a", 10, 20, age="50d"), disk.plant("team/a", 20, 30, age="2d")
    put(region, disk.journal("team/a", "30d"))
    timeline.advance("12h")
    put(region, disk.journal("team/a", "10d"))
    trim_history(region, timeline.now())
    timeline.advance("11h59m")
    assert prune(region) == {"team/a": "done"} and disk.paths() == middle | newest
    assert "has a new retention, which takes effect at" in prune(region)["team/a"]
    timeline.advance("1m")
    prune(region)
    assert disk.paths() == newest


@pytest.mark.parametrize("how", ["set", "created again", "no longer a recovery log"])
def test_a_first_retention_takes_effect_a_day_later(region, disk, timeline, how):
    log = disk.journal("team/a", "1h", pairs=[("content-type", RECOVERY_LOG)])
    put(region, log if "log" in how else disk.journal("team/a", None))
    old, newest = disk.plant("team/a", 0, 10), disk.plant("team/a", 10, 20)
    if how == "created again":
        remove(region, "team/a")
    put(region, disk.journal("team/a", "1h"))
    timeline.advance("23h59m")
    assert "has a new retention" in prune(region)["team/a"] and disk.paths() == old | newest
    timeline.advance("1m")
    assert prune(region) == {"team/a": "done"} and disk.paths() == newest


def test_a_lengthened_retention_counts_at_once(region, disk):
    put(region, disk.journal("team/a", "1d"))
    put(region, disk.journal("team/a", "60d"))
    disk.plant("team/a", 0, 10, age="61d")
    kept = disk.plant("team/a", 10, 20, 30, age="59d")
    prune(region)
    assert disk.paths() == kept


def test_dated_folders_are_pruned_by_offset(region, store):
    put(region, store.journal("team/a", postfix=DATED))
    store.plant("team/a", 0, 10)
    store.plant("team/a/date=2030-12-31", 10, 20)
    kept = store.plant("team/a/date=2030-01-01", 20, 30)
    put(region, store.journal("team/a"))
    prune(region)
    assert store.paths() == kept


def test_two_stores_are_pruned_as_one_and_only_if_both_are_registered(region, disk, s3):
    cloud = Cloud(s3)
    put(region, disk.journal("team/a", stores=[cloud.url, disk.url, f"{cloud.url}?profile=again"]))
    early = disk.plant("team/a", 0, 10) | disk.plant("team/a", 20, 30)
    young, after = cloud.plant("team/a", 30, 40, age="1d"), disk.plant("team/a", 40, 50, 60)
    cloud.plant("team/a", 10, 20)
    assert f"refused: has the store '{cloud.url}', which is not registered" in prune(region)["team/a"]
    assert disk.paths() == early | after
    cloud.register(region)
    assert prune(region) == {"team/a": "done"}
    assert (disk.paths(), cloud.paths(), receipt()["totals"]["fragments"]) == (after, young, 3)


def test_with_no_store_registered_none_is_touched(region, cloud, proxy):
    put(region, cloud.journal("team/a", stores=[f"{cloud.url}?endpoint={proxy.endpoint}"]))
    Store.objects.all().delete()
    requests = []
    proxy.before = requests.append
    assert "is not registered" in prune(region)["team/a"] and not requests


def test_the_endpoint_in_a_spec_gets_no_request(region, s3, proxy, timeline):
    cloud, requests = Cloud(s3), []
    cloud.register(region)
    proxy.before = requests.append
    put(region, cloud.journal("team/a", stores=[f"{cloud.url}?endpoint={proxy.endpoint}&profile=other"]))
    cloud.plant("team/a", 0, 10, 20)
    assert prune(region) == {"team/a": "done"} and not requests


def test_a_prune_stays_within_its_authors_grants(region, disk):
    put(region, disk.journal("team/a", team="a"), disk.journal("team/b", team="b"))
    disk.plant("team/a", 0, 10)
    kept = disk.plant("team/a", 10, 20) | disk.plant("team/b", 0, 10, 20)
    limited = Actor("ann", (Scope(None, parse_selector("team=a")),), Role.OPERATOR)
    assert prune(region, actor=limited)["team/b"].startswith("forbidden")
    assert disk.paths() == kept and list(receipt()["journals"]) == ["team/a"]


def test_a_receiver_that_refuses_the_bytes_keeps_them(region, disk):
    put(region, disk.journal("team/a"), disk.journal("team/b"))
    kept, sizes = disk.plant("team/a", 0, 10, 20) | disk.plant("team/b", 0, 5, 6), []

    def cap(size, **_):
        sizes.append(size)
        return Unavailable("over the cap")

    removing.connect(cap)
    try:
        assert set(prune(region).values()) == {"unavailable: over the cap"}
    finally:
        removing.disconnect(cap)
    assert sizes == [15] and disk.paths() == kept
