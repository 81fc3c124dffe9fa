"""A write and the mirror meet the same change, in every order."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest
from django.db.models import F

from journals.catalog.linked.intents import PATIENCE
from journals.cluster.client import Cluster
from journals.cluster.errors import ClusterError
from journals.errors import Conflict, Unavailable
from journals.models import Change, Intent
from journals.spec.labels import labels_of
from tests.support import journals
from tests.support.journals import put, remove


class Crash(BaseException):
    pass


def crash():
    raise Crash


@pytest.fixture
def after_commit(monkeypatch):
    """Steps to run once each, between the cluster's commit and Almanac's."""
    steps = []

    def hook(method):
        def hooked(*arguments):
            answer = method(*arguments)
            while steps:
                steps.pop(0)()
            return answer

        monkeypatch.setattr(Cluster, method.__name__, hooked)

    hook(Cluster.apply)
    hook(Cluster.set_suspended)
    return steps


@pytest.fixture
def name(eu, gazette):
    spec, _ = gazette.create("one", "other")
    gazette.append(spec.name, b"so that a broker has it")
    eu.sync()
    return spec.name


@pytest.mark.parametrize(("action", "state"), [("delete", "deleting"), ("suspend", "suspended")])
def test_a_change_that_the_mirror_sees_first_is_still_ours(eu, name, after_commit, action, state):
    after_commit.append(eu.sync)
    result = eu.act(action, name)
    eu.sync()
    assert eu.history(name)[1:] == [("tester", action, state)]
    assert result.revision == eu.journal(name).mod_revision


@pytest.mark.parametrize(("action", "state"), [("delete", "deleting"), ("suspend", "suspended")])
def test_the_mirror_finishes_a_write_that_crashed_however_long_ago(eu, name, after_commit, action, state):
    after_commit.append(crash)
    with pytest.raises(Crash):
        eu.act(action, name)
    Intent.objects.update(sent_at=F("sent_at") - timedelta(days=1))
    eu.follow_afresh()
    eu.sync()
    assert eu.history(name)[1:] == [("tester", action, state)]
    assert eu.journal(name).flags_before_delete == (0 if action == "delete" else None)


def test_repeating_a_write_that_crashed_has_no_second_effect(eu, gazette, name, after_commit):
    after_commit.append(crash)
    with pytest.raises(Crash):
        put(eu.region, edited := gazette.spec("one", env="prod"))
    revision = gazette.listing()[name].mod_revision
    put(eu.region, edited)
    eu.sync()
    assert gazette.listing()[name].mod_revision == revision
    assert eu.history(name)[1:] == [("tester", "apply", "active")]


def test_our_change_is_recorded_before_the_one_that_followed_it_at_once(eu, gazette, name, after_commit):
    after_commit += [lambda: gazette.create("one", env="theirs"), eu.sync]
    put(eu.region, gazette.spec("one", env="ours"))
    eu.sync()
    assert [actor for actor, *_ in eu.history(name)] == ["cluster", "tester", "cluster"]
    assert eu.specs() == gazette.specs()


def test_a_snapshot_from_before_a_write_does_not_undo_it_and_still_brings_other_news(eu, gazette, name):
    [news] = gazette.create("news")
    old = eu.snapshot()
    remove(eu.region, name)
    put(eu.region, gazette.spec("created"), gazette.spec("other", env="prod"))
    eu.following.take(old)
    assert eu.specs() == gazette.specs()
    assert news.name in eu.specs()


def test_a_write_that_never_arrived_hides_the_clusters_changes_only_for_a_while(
    eu, gazette, name, monkeypatch
):
    def lost(*_):
        raise ClusterError("lost")

    monkeypatch.setattr(Cluster, "apply", lost)
    with pytest.raises(Unavailable):
        eu.act("delete", name)
    gazette.create("one", env="theirs")
    eu.sync()
    Intent.objects.update(sent_at=F("sent_at") - PATIENCE)
    eu.sync()
    assert eu.history(name)[1:] == [("cluster", "mirror", "active")]
    assert not Intent.objects.exists()


@pytest.mark.parametrize("seed", range(3))
def test_any_interleaving_converges_and_history_credits_each_side_with_its_own(
    eu, gazette, after_commit, seed
):
    chance, snapshots, landed = random.Random(seed), [], []
    gazette.create("anchor")

    def theirs():
        short = chance.choice("abc")
        if chance.random() < 0.3:
            gazette.delete(gazette.prefix + short)
        else:
            gazette.put(journals.spec(gazette.prefix + short, by="cluster", number=str(chance.random())))

    def look():
        snapshots.append(eu.snapshot())

    def mirror():
        if snapshots:
            eu.following.take(snapshots.pop(0))

    def ours():
        spec = gazette.spec(chance.choice("abc"), by="tester", number=str(chance.random()))
        del spec.fragment.stores[:]  # so that a delete is one change, and leaves no content behind
        after_commit[:] = chance.choices([theirs, look, mirror], k=chance.randrange(5))
        with suppress(Conflict):
            if chance.random() < 0.3:
                remove(eu.region, spec.name)
            else:
                put(eu.region, spec)
                landed.append(spec)

    for _ in range(50):
        chance.choice([theirs, look, mirror, mirror, ours, ours])()
    eu.sync()
    assert eu.specs() == gazette.specs()
    written = [change for change in Change.objects.order_by("revision") if change.after]
    assert [change.after for change in written if change.actor == "tester"] == landed
    assert all(dict(labels_of(change.after)).get("by", "cluster") == change.actor for change in written)
