"""A file goes only if it is known to be that journal's."""

import pytest

from journals.access.actors import Actor, Role, Scope
from journals.catalog.regions import add_region
from journals.catalog.trimming import trim_history
from journals.content.claims import forget_claims
from journals.spec.selectors import parse_selector
from tests.stores.layouts import DATED, Disk, erase, file_name, prune, receipt
from tests.support.journals import TESTER, put, remove

ANN = Actor("ann", (Scope(None, parse_selector("team=ann")),), Role.OPERATOR)
CONTESTED = (
    "refused: has files that another journal also claims, which are left; "
    "`stores orphans` names that journal, and `stores forget` drops its claim"
)


def test_neighbours_and_nested_journals_each_keep_their_own_retention(region, store):
    retentions = {"aa/b": "10d", "aa/b-2": "30d", "aa/b/c": "50d"}
    put(region, *(store.journal(name, retention, postfix=DATED) for name, retention in retentions.items()))
    kept = set()
    for name, retention in retentions.items():
        for index, age in enumerate(["60d", "40d", "20d", "1d"]):
            paths = store.plant(f"{name}/date=2030-01-0{index}", index * 10, index * 10 + 10, age=age)
            kept |= paths if int(age[:-1]) < int(retention[:-1]) else set()
    before = store.paths()
    prune(region, "aa/b")
    assert before - store.paths() == {path for path in before - kept if path.startswith("aa/b/date=")}
    prune(region)
    assert store.paths() == kept and not any(line["notes"] for line in receipt()["journals"].values())


def test_other_files_among_the_fragments_are_left_and_reported(region, store):
    put(region, store.journal("team/a"))
    store.plant("team/a", 0, 10)
    kept = (
        store.plant("team/a", 10, 20)
        | store.put("team/a/README")
        | store.put(f"team/a/{file_name(0, 5)}.bak")
    )
    assert prune(region) == {"team/a": "done"} and store.paths() == kept
    assert receipt()["journals"]["team/a"]["notes"][0].startswith("left 2 file(s) that are not fragments")


def test_a_deleted_nested_journal_keeps_its_files_after_history_has_gone(region, disk, timeline):
    put(region, disk.journal("aa/b", postfix="{{ .Spool.Begin }}"), disk.journal("aa/b/c"))
    remove(region, "aa/b/c")
    timeline.advance("1s")
    trim_history(region, timeline.now())
    disk.plant("aa/b/0", 0, 7)
    kept = disk.plant("aa/b/7", 7, 100) | disk.plant("aa/b/c", 0, 10, 20)
    assert prune(region) == {"aa/b": "done"} and disk.paths() == kept


def test_a_subfolder_that_no_postfix_explains_is_left_and_reported(region, disk):
    put(region, disk.journal("aa/b", postfix=DATED))
    disk.plant("aa/b", 0, 10)
    kept = disk.plant("aa/b", 10, 20) | disk.plant("aa/b/never-seen", 0, 5, 7)
    assert prune(region) == {"aa/b": "done"} and disk.paths() == kept
    assert "2 file(s) in a subfolder that no postfix" in receipt()["journals"]["aa/b"]["notes"][0]


def test_no_gap_is_left_after_files_that_may_be_the_journals_earlier_content(region, disk):
    put(region, disk.journal("aa/b"))
    kept = disk.plant("aa/b/old-postfix", 0, 10) | disk.plant("aa/b", 10, 20, 30)
    assert prune(region)["aa/b"].startswith("skipped: has files in a subfolder") and disk.paths() == kept


def test_two_regions_in_one_bucket_keep_apart_and_leave_what_both_claim(region, store):
    eu = add_region("eu")
    put(region, store.journal("aa/b"), store.journal("both/x"))
    put(eu, store.journal("aa/b/c", None), store.journal("both/x", None))
    store.plant("aa/b", 0, 10)
    kept = store.plant("aa/b", 10, 20) | store.plant("aa/b/c", 0, 5, 10) | store.plant("both/x", 0, 10, 20)
    assert prune(region) == {"aa/b": "done", "both/x": CONTESTED} and store.paths() == kept
    remove(eu, "both/x")
    assert prune(region, "both/x") == {"both/x": CONTESTED}
    assert forget_claims(eu, "both/x", actor=TESTER) == [f"{store.url}both/x/"]
    assert prune(region, "both/x") == {"both/x": "done"}


def test_regions_with_file_roots_of_their_own_do_not_contest(region, disk, tmp_path):
    eu, other = add_region("eu"), Disk(tmp_path / "eu")
    other.register(eu)
    for each in region, eu:
        put(each, disk.journal("both/x"))
    disk.plant("both/x", 0, 10, 20)
    kept = other.plant("both/x", 0, 10, 20)
    assert prune(region) == {"both/x": "done"} and other.paths() == kept


def test_a_rewriter_is_followed(region, store):
    put(region, store.journal("new/a", stores=[f"{store.url}data/?find=new/&replace=old/"]))
    store.plant("data/old/a", 0, 10)
    kept = store.plant("data/old/a", 10, 20) | store.plant("data/new/a", 0, 10, 20)
    assert prune(region) == {"new/a": "done"} and store.paths() == kept


@pytest.mark.parametrize(
    "url",
    [
        "file:///theirs/",  # not registered
        "file:///ours/../theirs/",
        "file:///ours/?find=ann/&replace=../theirs/ann/",
        "file:///ours/?find=ann/a&replace=bob/b",  # registered, and another journal's
        "file:///ours/?find=ann/a&replace=bob/b/date=2030-01-01",
        "file:///ours/?find=ann/a&replace=unheard-of/c",
        "file:///ours/unheard-of/",
    ],
)
@pytest.mark.parametrize("how", ["edited", "created"])
def test_a_spec_cannot_aim_at_another_teams_files(region, timeline, tmp_path, url, how):
    disk = Disk(tmp_path / "root")
    disk.register(region, ours := "file:///ours/")
    put(region, disk.journal("bob/b", None, [ours], DATED))
    if how == "edited":
        put(region, disk.journal("ann/a", stores=[ours], team="ann"))
    put(region, disk.journal("ann/a", stores=[url], team="ann"), actor=ANN)
    folders = ["theirs/ann/a", "ours/bob/b", "ours/bob/b/date=2030-01-01", "ours/unheard-of/c"]
    kept = {path for folder in [*folders, "ours/unheard-of/ann/a"] for path in disk.plant(folder, 0, 10, 20)}
    assert prune(region, "ann/a")["ann/a"].startswith("refused: has the store")
    remove(region, "ann/a")
    assert erase(region, "ann/a")["ann/a"].startswith("refused: has the store")
    assert disk.paths() == kept


@pytest.mark.parametrize("folder", ["bob/b", "bob/b/date=2030-01-01"])
def test_even_a_registered_rewriter_takes_no_files_of_another_journal(region, disk, folder):
    disk.register(region, url := f"file:///?find=ann/a&replace={folder}")
    put(region, disk.journal("bob/b", None, postfix=DATED), disk.journal("ann/a", stores=[url]))
    kept = disk.plant(folder, 0, 10, 20)
    assert prune(region, "ann/a") == {"ann/a": CONTESTED} and disk.paths() == kept


@pytest.mark.parametrize(
    ("actor", "url"), [(ANN, "file:///ann/"), (TESTER, "file:///?find=team/&replace=ann/team/")]
)
def test_a_doubtful_url_counts_once_a_shell_has_registered_exactly_it(region, disk, actor, url, timeline):
    put(region, disk.journal("team/a", team="ann"))
    put(region, disk.journal("team/a", stores=[url], team="ann"), actor=actor)
    disk.plant("ann/team/a", 0, 10, 20, age="0s")
    timeline.advance("31d")
    assert "`stores add` with exactly that URL allows it" in prune(region)["team/a"]
    disk.register(region, url)
    assert prune(region) == {"team/a": "done"}
