"""Whatever is done to policies, and in whatever order workers run, they end where their rules say."""

from contextlib import suppress
from random import Random

import pytest

from journals.control.cancelling import cancel
from journals.errors import CatalogError
from journals.models import Journal, Policy
from journals.policies import resume_policy, save_policy
from journals.policies.exemptions import lift_exemptions
from journals.policies.refusals import retry_refusals
from tests.support.acting import act, add_policy, state
from tests.support.journals import TESTER, put, spec

NAMES = [f"shop/part-{number}" for number in range(6)]
CHOICES = {
    "after": ["0s", "20m"],
    "since": ["matched", "created", "modified"],
    "where": [None, "age>30m", "state!=frozen", "replication=1"],
    "cron": [None, "*/20 * * * *"],
    "grace": ["0s", "15m"],
    "cap": [2, 100],
    "enabled": [True, True, False],
}


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 40))]
)
def test_what_is_protected_survives_and_all_else_goes(region, timeline, small_batches, seed):
    pick, disputed, exempt = Random(seed).choice, set(), set()
    policy = add_policy(region, selector="env=qa", action="delete", after="20m", grace="15m")
    add_policy(region, "legal", selector="case=open", action="hold")

    def write(name, **labels):
        if state(name) in ("gone", "active") and name not in disputed:
            put(region, spec(name, env="qa", **labels))
            disputed.update([name] if "case" in labels else [])

    def spare(name):
        cancel(region, "delete", journal=name, actor=TESTER)
        if policy.matches.filter(journal=name, state="cancelled", create_revision=created(name)).exists():
            exempt.add(name)

    def lift(name):
        lift_exemptions(policy, [name], actor=TESTER)
        exempt.discard(name)

    def created(name):
        return Journal.objects.get(name=name).create_revision

    def edit(_):
        field = pick(list(CHOICES))
        save_policy(region, {field: pick(CHOICES[field])}, actor=TESTER, policy=policy)

    steps = [
        *[write, edit, lambda _: timeline.step(), lambda _: timeline.clock.advance(pick([60, 900]))] * 4,
        *(spare, lift, lambda name: write(name, case="open"), lambda name: act(region, "freeze", name)),
        lambda _: resume_policy(policy, actor=TESTER),
        lambda _: timeline.settle(),
    ]
    for _ in range(90):
        with suppress(CatalogError):
            pick(steps)(pick(NAMES))
        assert all(state(name) != "gone" for name in disputed | exempt)

    save_policy(region, {"enabled": True, "where": None, "cap": 100}, actor=TESTER, policy=policy)
    retry_refusals(policy, None, actor=TESTER)
    if Policy.objects.get(pk=policy.pk).paused_reason:
        resume_policy(policy, actor=TESTER)
    timeline.advance("2h")
    left = {journal.name: journal for journal in Journal.objects.all()}
    assert set(left) == disputed | exempt
    assert all(left[name].is_held for name in disputed)
