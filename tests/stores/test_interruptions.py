"""Holds, edits and faults that come while a batch is being removed."""

import pytest

from journals.content import listing, removal
from journals.control.pausing import pause_region
from journals.control.scheduling import schedule
from journals.stores import client
from tests.stores.layouts import Cloud, between_waves, prune, receipt
from tests.support.journals import TESTER, put, remove
from tests.support.s3 import S3


def figures(name):
    line = receipt()["journals"][name]
    return line["fragments"], line["unconfirmed_fragments"], line["remaining_fragments"]


def test_a_hold_in_mid_run_saves_the_rest_of_that_journal(region, store, monkeypatch):
    put(region, store.journal("team/a"), store.journal("team/b"))
    store.plant("team/a", 0, 10, 20)
    store.plant("team/b", 0, 10, 20, 30, 40)
    kept = store.plant("team/a", 20, 30, 40, 50) | store.plant("team/b", 40, 50)
    between_waves(monkeypatch, lambda: schedule(region, "hold", actor=TESTER, journal="team/a"), after=2)
    assert prune(region) == {"team/a": "skipped: is held", "team/b": "done"}
    assert store.paths() == kept and figures("team/a") == (2, 0, 3)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (
            lambda region, disk: schedule(region, "hold", actor=TESTER, selector="team=a"),
            "yet to place its holds",
        ),
        (lambda region, disk: put(region, disk.journal("team/a", "999d", team="a")), "has changed since"),
        (lambda region, disk: remove(region, "team/a"), "has changed since"),
        (lambda region, disk: pause_region(region, actor=TESTER), "is paused"),
    ],
)
def test_a_prune_waits_when_its_grounds_change(region, disk, monkeypatch, change, problem):
    put(region, disk.journal("team/a", team="a"))
    disk.plant("team/a", 0, 10)
    kept = disk.plant("team/a", 10, 20, 30, 40)
    between_waves(monkeypatch, lambda: change(region, disk))
    end = prune(region)["team/a"]
    assert end.startswith("unavailable") and problem in end and disk.paths() == kept


def test_a_denied_file_leaves_no_gap_and_stops_no_other_journal(region, s3, timeline, monkeypatch):
    cloud = Cloud(s3)
    put(region, *(cloud.journal(f"team/{name}") for name in "abc"))
    for name in "abc":
        cloud.plant(f"team/{name}", 0, 10, 20, 30, 40)
    (denied,) = cloud.plant("team/b", 10, 20)
    for name, value in s3.credentials_that_cannot_delete(f"{cloud.name}/{denied}").items():
        monkeypatch.setenv(f"LIMITED_{name}", value)
    cloud.register(region, keys_from="LIMITED")
    ends = prune(region)
    assert ends["team/a"] == ends["team/c"] == "done"
    assert ends["team/b"].startswith("refused: has files in") and "AccessDenied" in ends["team/b"]
    assert len(cloud.paths()) == 5 and cloud.paths() > cloud.plant("team/b", 10, 20, 30, 40)
    assert figures("team/b") == (1, 0, 3) and "AccessDenied" in receipt()["journals"]["team/b"]["notes"][0]


@pytest.mark.parametrize(("method", "status"), [("GET", 503), ("POST", 503), ("POST", 429)])
def test_a_store_that_fails_delays_only_its_own_journals(region, disk, cloud, proxy, method, status):
    put(region, disk.journal("team/a"), cloud.journal("team/b"))
    disk.plant("team/a", 0, 10, 20)
    kept = cloud.plant("team/b", 0, 10, 20, 30)
    proxy.before = lambda asked: status if asked == method else None
    ends = prune(region)
    assert ends["team/a"] == "done" and ends["team/b"].startswith(f"unavailable: has files in {cloud.url}")
    assert cloud.paths() == kept
    proxy.before = lambda asked: None
    assert prune(region, "team/b") == {"team/b": "done"}
    assert figures("team/b") == (2, 0, 1) and not receipt()["journals"]["team/b"]["notes"]


def test_a_delete_whose_answer_is_lost_is_counted_once(region, cloud, proxy):
    put(region, cloud.journal("team/a"))
    cloud.plant("team/a", 0, 10, 20, 30)
    proxy.after = lambda method: 502 if method == "POST" else None
    assert prune(region)["team/a"].startswith("unavailable") and figures("team/a") == (0, 1, 2)
    proxy.after = lambda method: None
    prune(region)
    assert figures("team/a") == (2, 0, 1) and receipt()["journals"]["team/a"]["offsets"] == [0, 20]


@pytest.mark.parametrize("waves", [0, 2])
def test_a_run_that_dies_is_accounted_for_by_the_next(region, disk, timeline, monkeypatch, waves):
    put(region, disk.journal("team/a"))
    disk.plant("team/a", 0, 10, 20, 30, 40)
    between_waves(monkeypatch, lambda: 1 / 0, after=waves)
    with pytest.raises(ZeroDivisionError):
        prune(region)
    assert figures("team/a") == (0, 3, 1)
    assert prune(region) == {"team/a": "done"}
    assert figures("team/a") == (3, 0, 1) and receipt()["totals"]["bytes"] == 30


def test_a_long_backlog_goes_in_few_requests_oldest_first(region, disk, monkeypatch):
    put(region, disk.journal("team/a"))
    paths, requests = sorted(disk.plant("team/a", *range(1502))), []
    delete = client.Bucket.delete
    monkeypatch.setattr(
        client.Bucket, "delete", lambda self, some: requests.append(some) or delete(self, some)
    )
    prune(region)
    assert [path for request in requests for path in request] == paths[:-1]
    assert len(requests[0]) == 1 and len(requests) <= removal.WAVES + 1


@pytest.mark.slow
def test_a_store_that_goes_away_is_given_a_rest_and_then_finished(region, cloud, timeline, monkeypatch):
    monkeypatch.setattr(listing, "SLOW_SECONDS", 0)
    with S3() as server:
        cloud = Cloud(server)
        cloud.register(region)
        put(region, cloud.journal("team/a"))
        cloud.plant("team/a", 0, 10, 20, 30, 40)
        between_waves(monkeypatch, server.stop)
        assert prune(region)["team/a"].startswith("unavailable") and figures("team/a") == (1, 1, 2)
        assert prune(region)["team/a"].startswith("unavailable")
        server.start()
        assert prune(region)["team/a"].startswith("unavailable") and len(cloud.paths()) == 3
        timeline.advance("30s")
        assert prune(region) == {"team/a": "done"} and figures("team/a") == (3, 0, 1)
