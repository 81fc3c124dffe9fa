"""Asking for a prune or an erase, and changing one's mind."""

import re

import pytest

from journals import operations
from journals.control.cancelling import cancel
from journals.errors import NotFound, Refused
from tests.access.conftest import shell
from tests.admin.conftest import signed_in, text_of
from tests.api.client import Api
from tests.support.acting import act, counts, limited_to, state
from tests.support.journals import TESTER, put, remove


@pytest.fixture(autouse=True)
def files(region, disk):
    """team/live exists, team/gone was deleted, and other/gone was too."""
    put(
        region,
        *(disk.journal(name, team=name.split("/")[0]) for name in ("team/live", "team/gone", "other/gone")),
    )
    for name in "team/live", "team/gone", "other/gone":
        disk.plant(name, 0, 10, 20)
    remove(region, "team/gone", "other/gone")
    return disk.paths()


def test_an_erase_by_selector_only_previews_and_then_takes_deleted_journals_too(
    region, timeline, disk, files
):
    api, body = Api("ada", "operator"), {"selector": "team=team", "action": "erase"}
    preview = api.send("POST", "transitions/", body)
    assert (preview.status_code, preview.json()["loss"]["fragments"]) == (200, 4)
    assert "Includes the content of 1 journal deleted earlier." in preview.json()["warnings"]
    timeline.advance("2d")
    assert disk.paths() == files

    address = f"operations/{api.post('transitions/', body | {'yes': True})['operation']['id']}/"
    timeline.advance("23h")
    assert (api.get(address)["counts"], disk.paths()) == ({"scheduled": 2}, files)
    timeline.advance("2h")
    operation = api.get(address)
    assert (operation["status"], operation["counts"], bool(operation["receipt"])) == (
        "finished",
        {"done": 2},
        True,
    )
    assert {path.rpartition("/")[0] for path in disk.paths()} == {"other/gone"}
    assert "cannot be undone" in api.refusal("POST", f"{address}undo/", {})["message"]


@pytest.mark.parametrize("after", [None, "1d"])
@pytest.mark.parametrize("way", ["undo", "cancel", "cancel erase"])
def test_an_erase_that_is_called_off_in_time_loses_nothing(region, timeline, disk, files, way, after):
    erasure = act(region, "erase", selector="team=team", yes=True, after=after).operation
    timeline.advance("1h")
    if way == "undo":
        operations.undo(erasure, actor=TESTER)
    else:
        assert cancel(region, *way.split()[1:], selector="team=team", actor=limited_to("team=team")) == 2
    timeline.advance("3d")
    assert (disk.paths(), state("team/live"), counts(erasure)) == (files, "active", {"cancelled": 2})


def test_a_deleted_journal_is_erased_only_by_someone_who_reached_it(region, timeline, disk):
    with pytest.raises(NotFound):
        act(region, "erase", "other/gone", yes=True, actor=limited_to("team=team"))
    assert act(region, "erase", selector="team", actor=limited_to("team=team")).count == 2
    erasure = act(region, "erase", "team/gone", yes=True, grace="0s").operation
    timeline.advance("1m")
    assert (counts(erasure), len(disk.paths())) == ({"done": 1}, 4)


def test_an_erase_with_no_grace_is_done_only_once_its_files_have_gone(region, timeline, disk, files):
    erasure = act(region, "erase", "team/live", yes=True, grace="0s").operation
    operations.lend_a_hand(erasure)
    assert (counts(erasure), state("team/live"), disk.paths()) == ({"scheduled": 1}, "gone", files)
    timeline.advance("1m")
    assert (counts(erasure), len(disk.paths())) == ({"done": 1}, 4)


def test_a_prune_for_later_can_be_stopped_and_none_undone(region, timeline, disk, files):
    prune = act(region, "prune", "team/live", yes=True, after="1d").operation
    timeline.settle()
    with pytest.raises(Refused, match="cannot be undone"):
        operations.undo(prune, actor=TESTER)
    operations.stop(prune, actor=TESTER)
    timeline.advance("2d")
    assert (counts(prune), disk.paths()) == ({"cancelled": 1}, files)


@pytest.mark.parametrize(("action", "shown"), [("erase", "remove and erase"), ("delete", "remove")])
def test_every_list_of_timers_says_whether_a_removal_erases(region, timeline, action, shown):
    act(region, action, "team/live", yes=action == "erase")
    timeline.advance("1h")
    [timer] = Api("ada", "viewer").get("transitions/")["results"]
    assert (timer["action"], timer["erases"]) == ("remove", action == "erase")
    assert re.search(rf" {shown} +team/live ", shell("journals", "timers"))

    client, page = signed_in("operator"), "/admin/journals/journal/upcoming/"
    assert f"team/live {shown} in 23 hours" in text_of(client.get(page))
    assert f"{shown} team/live, due" in text_of(client.post(page, {"do": "run", "timer": timer["id"]}))
