"""Prunes and erasures as operators ask for them: previewed, later, stopped and cancelled."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from journals import operations
from journals.actions.losses import foresee
from journals.control.cancelling import cancel
from journals.control.scheduling import schedule
from journals.models import Journal
from journals.models.receipt import Receipt
from tests.admin.conftest import signed_in, text_of
from tests.api.client import Api
from tests.stores.layouts import between_waves, outcomes, receipt, start
from tests.support.journals import TESTER, put, remove

MARKUP = "<script>alert(1)</script>"


def shell(line):
    call_command(*line.split(), stdout=(out := StringIO()), stderr=out)
    return out.getvalue()


@pytest.fixture
def planted(region, disk):
    put(
        region,
        *(disk.journal(f"team/{name}", team="a") for name in "ab"),
        disk.journal("team/c", None, team="a"),
    )
    for name in "abc":
        disk.plant(f"team/{name}", 0, 1024, age="90d")
        disk.plant(f"team/{name}", 1024, 2048, age="60d")
        disk.plant(f"team/{name}", 2048, 2049, age="1d")
    return disk.paths()


def test_without_yes_a_shell_only_previews(region, disk, planted, timeline):
    disk.put("team/a/README")
    printed = shell("journals schedule -l team=a prune") + shell("journals schedule team/a erase")
    timeline.advance("2d")
    assert disk.paths() > planted and Journal.objects.count() == 3 and not Receipt.objects.exists()
    for line in [
        "Would remove 4 fragment(s), 4.0 KiB, from 2 journal(s).",
        "Would remove 3 fragment(s), 2.0 KiB, from 1 journal(s).",
        "The oldest is from 20",
        "Skips 1 journal(s): has no retention",
        "Leaves 1 file(s) that are not fragments.",
        "There is no undo",
    ]:
        assert line in printed


def test_with_yes_a_shell_prunes_and_names_the_receipt(region, disk, planted):
    assert "removed 4 fragment(s), 4.0 KiB" in shell("journals schedule -l team=a prune --yes --reason costs")
    assert len(disk.paths()) == 5
    listed = json.loads(shell("receipts list --journal team/a -o json"))
    assert json.loads(shell(f"receipts show {listed['id']}"))["reason"] == listed["reason"] == "costs"
    assert not shell("receipts list --journal team/c -o json")


def test_a_preview_that_runs_out_of_time_says_so(region, planted):
    operation = schedule(region, "prune", actor=TESTER, selector="team=a", preview=True).operation
    assert "only for the first 0 of 3 journals" in " ".join(foresee(operation, seconds=1e-9).lines())


def test_a_later_prune_goes_by_what_holds_when_it_runs(region, disk, planted, timeline):
    operation = start(region, "prune", selector="team=a", after="1d")
    timeline.advance("23h")
    assert disk.paths() == planted
    schedule(region, "hold", actor=TESTER, journal="team/b")
    timeline.advance("1h")
    assert outcomes(operation) == {"team/a": "done", "team/b": "skipped", "team/c": "skipped"}
    assert len(disk.paths()) == 7 and receipt()["operation"] == operation.pk


def test_a_stop_takes_effect_within_a_batch(region, disk, planted, timeline, monkeypatch):
    operation = start(region, "prune", selector="team=a")
    between_waves(monkeypatch, lambda: operations.stop(operation, actor=TESTER))
    timeline.advance("1h")
    assert len(disk.paths()) == 7 and receipt()["totals"]["fragments"] == 2


def test_an_operation_goes_past_a_store_that_is_away_and_returns_to_it(region, disk, cloud, proxy, timeline):
    put(region, cloud.journal("team/a", team="a"), disk.journal("team/b", team="a"))
    cloud.plant("team/a", 0, 10, 20)
    disk.plant("team/b", 0, 10, 20)
    proxy.before = lambda method: 503
    operation = start(region, "prune", selector="team=a")
    freeze = start(region, "freeze", selector="team=a")
    timeline.settle()
    assert outcomes(operation)["team/b"] == "done" and set(outcomes(freeze).values()) == {"done"}
    assert "503" in operation.outcomes.get(journal="team/a").detail
    proxy.before = lambda method: None
    timeline.advance("5m")
    assert outcomes(operation)["team/a"] == "done" and receipt()["totals"]["fragments"] == 2


@pytest.mark.parametrize("deleted_earlier", [False, True])
def test_an_erasure_waits_for_its_grace_in_which_a_cancel_loses_nothing(
    region, disk, planted, timeline, deleted_earlier
):
    if deleted_earlier:
        remove(region, "team/a", "team/b")
    operation = start(region, "erase", journals=["team/a", "team/b"], reason="they left")
    timeline.advance("23h59m")
    assert disk.paths() == planted
    cancel(region, actor=TESTER, journal="team/b")
    timeline.advance("1m")
    assert disk.paths() == {path for path in planted if not path.startswith("team/a/")}
    assert list(receipt()["journals"]) == ["team/a"] and outcomes(operation)["team/a"] == "done"
    assert (receipt()["action"], receipt()["reason"]) == ("erase", "they left")
    assert Journal.objects.filter(name="team/b", state="active").exists() != deleted_earlier


def test_a_hold_in_the_grace_calls_an_erasure_off(region, disk, planted, timeline):
    start(region, "erase", journal="team/a")
    timeline.advance("1h")
    schedule(region, "hold", actor=TESTER, journal="team/a")
    schedule(region, "release", actor=TESTER, journal="team/a")
    timeline.advance("2d")
    assert disk.paths() == planted and Journal.objects.count() == 3


def test_an_erasure_can_be_cancelled_while_it_removes_files(region, disk, planted, timeline, monkeypatch):
    start(region, "erase", journals=["team/a", "team/b"], grace="0s")
    between_waves(monkeypatch, lambda: cancel(region, actor=TESTER, journal="team/a"))
    timeline.advance("1h")
    assert [path[:6] for path in sorted(disk.paths())] == ["team/a"] * 2 + ["team/c"] * 3


def test_a_journal_whose_store_is_not_registered_is_not_deleted_for_nothing(region, disk, timeline):
    put(region, disk.journal("team/a", stores=["s3://not-registered/"]))
    operation = start(region, "erase", journal="team/a", grace="0s")
    timeline.advance("1h")
    assert outcomes(operation) == {"team/a": "refused"} and Journal.objects.get().state == "active"


def test_an_erasure_that_a_store_denies_is_not_shown_as_done(region, cloud, proxy, timeline):
    put(region, cloud.journal("team/a"))
    kept = cloud.plant("team/a", 0, 10)
    proxy.before = lambda method: 403 if method == "POST" else None
    operation = start(region, "erase", journal="team/a")
    timeline.advance("25h")
    assert outcomes(operation) == {"team/a": "refused"} and cloud.paths() == kept
    proxy.before = lambda method: None
    start(region, "erase", journal="team/a", grace="0s")
    timeline.settle()
    assert not cloud.paths()


def test_receipts_stores_and_orphans_are_in_rest_and_the_admin(region, disk, planted, timeline):
    disk.put(f"team/a/{MARKUP.replace('/', '')}")
    start(region, "prune", selector="team=a", reason=MARKUP)
    timeline.settle()
    remove(region, "team/c")
    api, admin, number = Api("ann", "admin"), signed_in("admin"), receipt()["id"]
    download = admin.get(f"/admin/journals/receipt/{number}/download/")
    assert (
        api.get(f"receipts/{number}/") == download.json() and "attachment" in download["Content-Disposition"]
    )
    assert api.all("receipts/?journal=team/a", "id") == [number]
    page = admin.get(f"/admin/journals/receipt/{number}/change/")
    assert "removed 4 fragment(s), 4.0 KiB" in page.text and "<script>alert" not in page.text
    assert "Prune" in text_of(admin.get("/admin/journals/receipt/"))
    assert (
        signed_in("operator", "team=b").get(f"/admin/journals/receipt/{number}/download/").status_code == 404
    )

    [orphan] = api.get("stores/orphans/")["results"]
    assert (orphan["journal"], orphan["bytes"], orphan["deleted_by"]) == ("team/c", 2049, "tester")
    report = text_of(admin.get("/admin/journals/store/orphans/"))
    assert "file:///team/c/" in report and "2.0 KiB" in report and "tester" in report
    assert json.loads(shell("stores orphans -o json"))["deleted_by"] == "tester"
    assert admin.post("/admin/journals/store/forget/", {"journal": "team/a"}).status_code == 200
    assert admin.post("/admin/journals/store/forget/", {"journal": "team/c"}).status_code == 302
    assert api.get("stores/orphans/")["results"][0]["kind"] == "unknown"
    [store] = api.get("stores/")["results"]
    assert str(disk.root) in admin.get("/admin/journals/store/").text
    assert api.refusal("POST", "stores/", {"url": "file:///"})["status"] == 405
    admin.post(f"/admin/journals/store/{store['id']}/delete/")
    assert not api.get("stores/")["results"]
