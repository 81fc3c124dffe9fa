"""What a prune or an erase says that it will do is what it does."""

from django.core.management import call_command

from journals import operations
from journals.actions.losses import foresee
from journals.catalog.planning import deleting
from journals.errors import Refused
from tests.admin.conftest import signed_in, text_of
from tests.api.client import Api
from tests.stores.test_operations import shell
from tests.support.acting import act, add_policy
from tests.support.journals import TESTER, put


def test_a_retention_that_takes_effect_after_the_preview_does_not_count(region, disk, timeline):
    put(region, disk.journal("tt/a", "365d"), disk.journal("tt/b", "365d"))
    kept = disk.plant("tt/a", 0, 10, 20, 30)
    put(region, disk.journal("tt/a", "1d"))
    timeline.advance("1430m")
    operation = act(region, "prune", "tt/a").operation
    assert foresee(operation).fragments == 0
    timeline.advance("11m")
    put(region, disk.journal("tt/b", "1d"))  # which clears out old records of shortenings
    operations.confirm(operation, actor=TESTER)
    timeline.advance("1m")
    assert disk.paths() == kept and "preview it again" in operation.outcomes.get().detail
    act(region, "prune", "tt/a", yes=True)
    timeline.advance("1m")
    assert len(disk.paths()) == 1


def test_a_journal_that_is_erased_in_part_is_not_said_to_be_skipped(region, disk):
    put(region, disk.journal("tt/a"))
    disk.plant("tt/a", 0, 10)
    disk.plant("tt/a/stray", 0, 10)
    loss = foresee(act(region, "erase", "tt/a").operation)
    assert (loss.fragments, loss.skipped) == (1, {})
    assert "Deletes 1 journal(s), but may not erase all: has files in a subfolder" in str(loss.lines())


def test_a_journal_whose_deletion_would_be_refused_loses_nothing(region, disk):
    def object_to(names, **_):
        return {name: Refused(f"journal {name} is read by a shard") for name in names}

    put(region, disk.journal("tt/a"))
    disk.plant("tt/a", 0, 10)
    deleting.connect(object_to)
    try:
        loss = foresee(act(region, "erase", "tt/a").operation)
    finally:
        deleting.disconnect(object_to)
    assert (loss.fragments, loss.skipped) == (0, {"is read by a shard": 1})


def test_the_sample_of_a_prune_says_what_the_listing_found(region, disk):
    put(region, disk.journal("tt/a", env="qa"), disk.journal("tt/b", env="qa"))
    disk.plant("tt/a", 0, 10, 20, age="1d")
    disk.plant("tt/b", 0, 10, 20)
    for options in {}, {"sort": "name"}:
        young, old = act(region, "prune", selector="env=qa", **options).sample
        assert (young.problem, young.note) == ("has nothing to prune", "") and "would lose" in old.note


def test_a_policy_that_prunes_once_waits_for_a_new_retention(region, disk, timeline):
    put(region, disk.journal("tt/a", None, env="qa"))
    disk.plant("tt/a", 0, 10, 20, 30)
    put(region, disk.journal("tt/a", "1d", env="qa"))
    policy = add_policy(region, selector="env=qa", action="prune")
    timeline.advance("23h")
    assert (len(disk.paths()), policy.matches.get().state) == (3, "waiting")
    timeline.advance("2h")
    assert (len(disk.paths()), policy.matches.get().state) == (1, "done")


def test_stopping_an_erase_says_what_will_still_be_erased(region, disk, timeline):
    put(region, disk.journal("tt/a"))
    kept = disk.plant("tt/a", 0, 10)
    operation = act(region, "erase", "tt/a", yes=True).operation
    timeline.advance("1h")
    warning = "1 journal(s) will still be erased"
    assert warning in shell(f"operations stop {operation.pk}")
    assert warning in Api("ada", "viewer").get(f"operations/{operation.pk}/")["note"]
    assert warning in text_of(signed_in("viewer").get(f"/admin/journals/operation/{operation.pk}/change/"))
    call_command("journals", "cancel", "tt/a", "erase")
    timeline.advance("2d")
    assert disk.paths() == kept and warning not in shell(f"operations show {operation.pk}")


def test_registering_a_folder_that_is_not_there_says_so(region, disk):
    assert "does not exist" in shell(f"stores add file:///nope/ --root {disk.root}")
    assert "It can be listed" in shell(f"stores add file:/// --root {disk.root}")
