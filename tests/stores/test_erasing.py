"""The last step of an erasure, and the report of what has not been erased."""

from journals.access.actors import Actor, Role, Scope
from journals.catalog.regions import add_region
from journals.catalog.trimming import trim_history
from journals.content.orphans import find_orphans
from journals.spec.selectors import parse_selector
from tests.stores.layouts import DATED, Cloud, between_waves, erase, prune, receipt
from tests.support.journals import TESTER, put, remove

ANN = Actor("ann", (Scope(None, parse_selector("team=ann")),), Role.OPERATOR)


def test_every_store_that_a_journal_has_had_is_emptied_of_it_alone(region, disk, cloud, timeline):
    put(region, disk.journal("aa/b", None, postfix=DATED), disk.journal("aa/b-2"), disk.journal("aa/b/c"))
    put(region, cloud.journal("aa/b", None))
    remove(region, "aa/b", "aa/b/c")
    timeline.advance("1s")
    trim_history(region, timeline.now())
    disk.plant("aa/b/date=2030-01-01", 0, 10, 20)
    cloud.plant("aa/b", 20, 30, age="1s")
    kept = disk.plant("aa/b-2", 0, 10) | disk.plant("aa/b/c", 0, 10)
    assert erase(region, "aa/b") == {"aa/b": "done"}
    assert disk.paths() == kept and not cloud.paths()
    line = receipt()["journals"]["aa/b"]
    assert (line["offsets"], line["fragments"], line["bytes"], line["remaining_fragments"]) == (
        [0, 30],
        3,
        30,
        0,
    )
    assert line["folders"] == ["file:///aa/b/", f"{cloud.url}aa/b/"]


def test_a_file_that_arrives_meanwhile_is_found_by_listing_again(region, store, monkeypatch):
    put(region, store.journal("team/a"))
    remove(region, "team/a")
    store.plant("team/a", 0, 10, 20)
    between_waves(monkeypatch, lambda: store.plant("team/a", 20, 30, age="0s"))
    assert erase(region, "team/a") == {"team/a": "done"}
    assert not store.paths() and receipt()["totals"]["fragments"] == 3


def test_the_receipt_says_that_a_versioned_bucket_keeps_old_versions(region, s3, timeline):
    cloud = Cloud(s3, versioned=True)
    cloud.register(region)
    put(region, cloud.journal("team/a"))
    remove(region, "team/a")
    cloud.plant("team/a", 0, 10)
    assert "the receipt says what remains" in erase(region, "team/a")["team/a"]
    assert receipt()["journals"]["team/a"]["notes"] == [
        f"old versions of its files remain in {cloud.url}, which keeps versions"
    ]


def test_what_cannot_be_erased_is_refused_by_name_and_the_rest_goes(region, disk):
    put(region, disk.journal("team/a", stores=["s3://not-registered/"]))
    put(region, disk.journal("team/a"), disk.journal("team/b"))
    remove(region, "team/a", "team/b")
    disk.plant("team/a", 0, 10)
    disk.plant("team/b", 0, 10)
    kept = disk.put("team/a/README") | disk.plant("team/b/never-seen", 0, 10)
    ends = erase(region, "team/a", "team/b")
    assert "refused: has the store 's3://not-registered/', which is not registered" in ends["team/a"]
    assert ends["team/b"].startswith("refused: has files in a subfolder") and disk.paths() == kept
    assert "file:///team/a/README" in str(receipt()["journals"]["team/a"]["notes"])


def test_a_name_that_is_taken_again_keeps_its_files(region, disk, monkeypatch):
    put(region, disk.journal("team/a"))
    remove(region, "team/a")
    disk.plant("team/a", 0, 10)
    kept = disk.plant("team/a", 10, 20, 30)
    between_waves(monkeypatch, lambda: put(region, disk.journal("team/a")))
    assert "exists again" in erase(region, "team/a")["team/a"] and disk.paths() == kept


def test_grants_reach_a_deleted_journal_by_its_last_labels_and_not_its_namesakes_stores(region, disk):
    put(
        region,
        disk.journal("team/a", stores=["file:///bob/"], team="bob"),
        disk.journal("team/b", team="bob"),
    )
    remove(region, "team/a", "team/b")
    put(region, disk.journal("team/a", team="ann"))
    remove(region, "team/a")
    disk.plant("team/a", 0, 10)
    kept = disk.plant("bob/team/a", 0, 10) | disk.plant("team/b", 0, 10)
    ends = erase(region, "team/a", "team/b", actor=ANN)
    assert "an earlier journal of its name" in receipt()["journals"]["team/a"]["notes"][0]
    assert ends["team/b"].startswith("forbidden")
    assert disk.paths() == kept


def test_orphans_are_reported_with_who_deleted_them_and_are_left(region, store, timeline):
    eu = add_region("eu")
    put(region, store.journal("aa/b"), store.journal("aa/b/c", postfix=DATED), store.journal("both/x"))
    put(eu, store.journal("both/x"), store.journal("eu/gone"))
    remove(region, "aa/b/c", actor=Actor.unlimited("bob"))
    remove(eu, "eu/gone")
    timeline.advance("1s")
    trim_history(region, timeline.now())
    for folder, size in {
        "aa/b": 1,
        "eu/gone": 1,
        "both/x": 2,
        "stray": 3,
        "aa/b/c/date=1-1-1": 4,
        "aa/b/c": 5,
    }.items():
        store.plant(folder, 0, size)
    before = store.paths() | store.put("README")
    report = find_orphans(region, actor=TESTER)
    assert [(o.kind, o.journal, o.folder, o.fragments, o.bytes, o.deleted_by) for o in report.found] == [
        ("deleted", "aa/b/c", f"{store.url}aa/b/c/", 2, 9, "bob"),
        ("unknown", "", f"{store.url}stray/", 1, 3, ""),
        ("contested", "both/x, eu:both/x", f"{store.url}both/x/", 1, 2, ""),
    ]
    assert not report.problems and store.paths() == before


def test_a_report_of_orphans_says_when_it_is_not_whole(region, cloud, proxy):
    proxy.before = lambda method: 403
    assert "cannot list store" in find_orphans(region, actor=TESTER).problems[0]
    assert "of listing found" in find_orphans(region, actor=TESTER, seconds=1e-9).problems[0]


def test_a_bucket_of_the_same_name_elsewhere_is_not_taken_for_pruned_or_erased(region, cloud, s3):
    put(region, cloud.journal("team/a", stores=[cloud.url, f"{cloud.url}?endpoint={s3.endpoint}"]))
    cloud.plant("team/a", 0, 10, 20)
    assert "one bucket at two endpoints" in prune(region)["team/a"] and len(cloud.paths()) == 2
    remove(region, "team/a")
    assert "the receipt says what remains" in erase(region, "team/a")["team/a"]
    assert receipt()["journals"]["team/a"]["notes"] == [
        f"its spec put {cloud.url} at '127.0.0.1:{s3.port}', which is not where Almanac looked"
    ]
