"""Taking a name, or a folder, gives no power over the content that was there before."""

import pytest

from journals.content.orphans import find_orphans
from journals.errors import Forbidden
from journals.models import DeletedJournal
from tests.link.conftest import eu, fake, gazette  # noqa: F401
from tests.stores.layouts import erase, prune, receipt
from tests.support.acting import act, add_policy, limited_to
from tests.support.journals import TESTER, put, remove

# ruff: noqa: F811

ANN = limited_to("team=ann", "ann")
TWO_NAMES = "{{.Spool.Journal}}/{{.Spool.Journal}}"


def orphans(region):
    return [(each.kind, each.journal, each.folder) for each in find_orphans(region, actor=TESTER).found]


def test_consent_to_reuse_content_takes_a_grant_that_reaches_its_journal(eu, gazette):
    put(eu.region, spec := gazette.spec("one", team="bob"))
    gazette.append(spec.name, b"bob's")
    act(eu.region, "delete", spec.name, grace="0s", discard_unstored=True)
    with pytest.raises(Forbidden, match="content"):
        put(eu.region, gazette.spec("one", team="ann"), actor=ANN, reuses_content=True)
    put(eu.region, spec, actor=limited_to("team=bob"), reuses_content=True)


def test_a_limited_user_destroys_nothing_of_another_teams_deleted_journal(region, disk, timeline):
    put(region, disk.journal("tt/a", team="bob"))
    kept = disk.plant("tt/a", 0, 10, 20)
    remove(region, "tt/a")
    put(region, disk.journal("tt/a", "1s", team="ann"), actor=ANN)
    timeline.advance("2d")
    assert prune(region, actor=ANN)["tt/a"].startswith("refused: has files of an earlier journal")
    remove(region, "tt/a", actor=ANN)
    assert erase(region, "tt/a", actor=ANN)["tt/a"].startswith("refused: has files of an earlier journal")
    assert disk.paths() == kept


def test_a_namesake_that_left_no_files_is_no_obstacle(region, disk, timeline):
    put(region, disk.journal("tt/a", team="bob"))
    remove(region, "tt/a")
    put(region, disk.journal("tt/a", team="ann"), actor=ANN)
    timeline.advance("2d")
    disk.plant("tt/a", 0, 10, age="1d")
    remove(region, "tt/a", actor=ANN)
    assert erase(region, "tt/a", actor=ANN) == {"tt/a": "done"} and not disk.paths()


@pytest.mark.parametrize(
    ("name", "postfix"), [("legacy", TWO_NAMES), ("legacy", "bob/orders"), ("legacy/bob/orders", "")]
)
def test_a_limited_user_erases_nothing_from_before_her_claim(region, disk, name, postfix):
    kept = disk.plant("legacy/bob/orders", 0, 10, 20)
    put(region, disk.journal(name, postfix=postfix, team="ann"), actor=ANN)
    disk.plant(name, 20, 30, age="0s")
    remove(region, name, actor=ANN)
    assert erase(region, name, actor=ANN)[name].startswith("refused: has files") and disk.paths() == kept
    assert orphans(region) == [("unknown", "", "file:///legacy/bob/orders/")]


@pytest.mark.parametrize(
    "aim", [{"postfix": "bob/orders"}, {"stores": ["file:///?find=tenants&replace=tenants/bob/orders"]}]
)
def test_a_limited_claim_contests_only_later_files_and_that_shows(region, disk, timeline, aim):
    put(region, disk.journal(name := "tenants/bob/orders", team="bob"))
    disk.plant(name, 0, 10, 20, 30)
    put(region, disk.journal("tenants", team="ann", **aim), actor=ANN)
    remove(region, "tenants")
    assert prune(region) == {name: "done"} and len(disk.paths()) == 1
    disk.plant(name, 30, 40, 50, age="0s")
    policy = add_policy(region, selector="team=bob", action="prune", cron="0 3 * * *")
    timeline.advance("2d")
    assert policy.matches.get().state == "refused" and "`stores forget`" in policy.matches.get().reason


def test_an_erase_leaves_the_other_folders_of_an_earlier_journal_of_the_name(region, disk):
    put(region, disk.journal("tt/a", stores=["file:///one/"], team="bob"))
    kept = disk.plant("one/tt/a", 0, 10, 20)
    remove(region, "tt/a")
    put(region, disk.journal("tt/a", stores=["file:///two/"], team="ann"))
    disk.plant("two/tt/a", 0, 10)
    assert orphans(region) == [("replaced", "tt/a", "file:///one/tt/a/")]
    remove(region, "tt/a")
    assert "the receipt says what remains" in erase(region, "tt/a")["tt/a"] and disk.paths() == kept
    assert "an earlier journal of its name" in receipt()["journals"]["tt/a"]["notes"][0]
    assert orphans(region) == [("replaced", "tt/a", "file:///one/tt/a/")]


def test_a_prune_notes_a_former_folder(region, disk):
    put(region, disk.journal("tt/a", stores=["file:///one/"]))
    put(region, disk.journal("tt/a", stores=["file:///two/"]))
    disk.plant("two/tt/a", 20, 30, 40)
    prune(region)
    assert "former folder file:///one/tt/a/" in str(receipt()["journals"]["tt/a"]["notes"])


def test_an_erase_that_finds_none_of_the_content_that_was_left_says_so(region, disk):
    put(region, disk.journal("tt/a"), disk.journal("tt/b"))
    remove(region, "tt/a", "tt/b")
    DeletedJournal.objects.update(left_content=True)
    disk.plant("tt/b", 0, 10)
    assert "none was found" in erase(region, "tt/a", "tt/b")["tt/a"]
    assert "none was found" in receipt()["journals"]["tt/a"]["notes"][0]
    assert dict(DeletedJournal.objects.values_list("name", "left_content")) == {"tt/a": True, "tt/b": False}
