"""Policies that prune and erase."""

import pytest

from journals.control.cancelling import cancel
from journals.models import Operation
from journals.models.receipt import Receipt
from journals.policies import resume_policy, set_enabled
from journals.policies.standings import count_standings
from tests.stores.layouts import Disk
from tests.support.acting import act, add_policy, state
from tests.support.journals import TESTER, put, remove

NAMES = ["shop/orders", "shop/refunds"]


@pytest.fixture
def disk(region, timeline, tmp_path):
    """Each journal has two old fragments of 10 bytes, and a new one."""
    disk = Disk(tmp_path / "store")
    disk.register(region)
    put(region, *(disk.journal(name, env="qa") for name in NAMES))
    disk.new = set()
    for name in NAMES:
        disk.plant(name, 0, 10, 20)
        disk.new |= disk.plant(name, 20, 30, age="1d")
    timeline.advance("25h")  # after which a new retention takes effect
    return disk


@pytest.mark.parametrize("cron", ["0 3 * * *", None])
def test_a_prune_past_its_cap_on_bytes_removes_nothing_until_it_is_resumed(region, timeline, disk, cron):
    before = disk.paths()
    policy = add_policy(region, selector="env=qa", action="prune", cron=cron, byte_cap=39)
    timeline.advance("2d")
    policy.refresh_from_db()
    assert disk.paths() == before and "about to prune 40 bytes" in policy.paused_reason
    resume_policy(policy, actor=TESTER)
    timeline.advance("1m")
    assert disk.paths() == disk.new and Receipt.objects.exists()
    assert not any("scheduled" in counts for counts in Operation.objects.values_list("counts", flat=True))


def test_a_nightly_prune_keeps_up_and_spares_what_is_held(region, timeline, disk):
    act(region, "hold", NAMES[1])
    held = {path for path in disk.paths() if path.startswith(NAMES[1])}
    add_policy(region, selector="env=qa", action="prune", cron="0 3 * * *")
    timeline.advance("1d")
    assert disk.paths() == disk.new | held
    newest = disk.plant(NAMES[0], 30, 40, age="0s")
    timeline.clock.advance(29 * 86400)
    timeline.settle()
    assert disk.paths() == newest | held


@pytest.mark.parametrize("by", ["policy", "operator"])
def test_a_prune_spares_what_a_policy_is_about_to_hold(region, timeline, disk, by):
    timeline.overtaking, before = 1, disk.paths()
    if by == "policy":
        add_policy(region, selector="env=qa", action="prune", after="1s")
    else:
        for name in NAMES:
            act(region, "prune", name, after="1s", yes=True)
    timeline.clock.advance(2)
    add_policy(region, "legal", selector="env=qa", action="hold")
    timeline.advance("1h")
    assert disk.paths() == before


def test_a_store_that_is_not_registered_is_a_refusal_that_each_run_tries_again(region, timeline, disk):
    put(region, disk.journal("other/one", stores=["s3://unknown/"], env="dev"))
    timeline.advance("25h")
    policy = add_policy(region, selector="env=dev", action="prune", cron="0 3 * * *")
    timeline.advance("2d")
    assert count_standings(policy, actor=TESTER)["refused"] == 1
    assert [each.counts for each in Operation.objects.all()] == [{"refused": 1}] * 2


@pytest.mark.parametrize("cron", ["0 * * * *", None])
def test_an_erase_has_a_grace_and_the_cap_on_deletions(region, timeline, disk, cron):
    before = disk.paths()
    policy = add_policy(region, selector="env=qa", action="erase", cap=1, cron=cron)
    timeline.advance("2d")
    assert state(NAMES[0]) == "active"
    resume_policy(policy, actor=TESTER)
    timeline.advance("23h")
    cancel(region, "erase", journal=NAMES[1], actor=TESTER)
    assert (state(NAMES[0]), disk.paths()) == ("deleting", before)
    timeline.advance("2d")
    assert [state(name) for name in NAMES] == ["gone", "active"]
    assert disk.paths() == {path for path in before if path.startswith(NAMES[1])}


def test_disabling_calls_off_an_erase_even_if_someone_has_removed_the_spec(region, timeline, disk):
    before, policy = disk.paths(), add_policy(region, selector="env=qa", action="erase")
    timeline.advance("1h")
    remove(region, NAMES[0])
    set_enabled(policy, False, actor=TESTER)
    timeline.advance("2d")
    assert (state(NAMES[1]), disk.paths()) == ("active", before)
