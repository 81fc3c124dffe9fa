"""Lifecycle actions, timers and policies in a linked region."""

import pytest

from journals.catalog.history import restore
from journals.control.cancelling import cancel
from journals.spec import journal_pb2 as pb
from tests.support.acting import act, add_policy, state
from tests.support.journals import TESTER, put
from tests.support.servers import wait_until

FROZEN = pb.JournalSpec.O_RDONLY


def test_every_action_is_real_on_the_cluster(eu, gazette, timeline):
    put(eu.region, spec := gazette.spec("one"))
    gazette.append(spec.name, b"data")
    for action in ("freeze", "suspend", "hold", "release", "resume", "unfreeze", "delete"):
        act(eu.region, action, spec.name)
        assert gazette.specs() == eu.specs()
        assert eu.history(spec.name)[-1][:2] == ("tester", action)
    assert gazette.append(spec.name, b"more") == pb.NOT_ALLOWED
    assert cancel(eu.region, "delete", journal=spec.name, actor=TESTER)
    assert gazette.append(spec.name, b"more") == pb.OK
    assert gazette.read(spec.name) == b"datamore"


def test_a_policy_freezes_and_then_deletes_a_journal_made_on_the_cluster(eu, gazette, timeline):
    add_policy(eu.region, selector="env=dev", action="delete", after="7d", grace="1d")
    [doomed], [kept] = gazette.create("doomed", env="dev"), gazette.create("kept", env="prod")
    eu.sync()
    timeline.advance("7d")
    assert gazette.specs()[doomed.name].flags == FROZEN
    eu.sync()
    timeline.advance("1d")
    eu.sync()
    assert list(gazette.specs()) == list(eu.specs()) == [kept.name]
    assert {actor for actor, *_ in eu.history(doomed.name)[1:]} == {"policy:rule"}


@pytest.mark.parametrize("grace", ["0s", "1h"])
def test_a_deleted_journal_is_flushed_first_and_comes_back_whole(eu, gazette, timeline, grace):
    put(eu.region, spec := gazette.spec("one"), gazette.spec("other"))
    gazette.append(spec.name, b"not yet stored,")

    act(eu.region, "delete", spec.name, grace=grace)
    timeline.advance("1h")
    assert spec.name not in gazette.specs()
    assert eu.history(spec.name)[-2][:2] == ("tester", "suspend")

    restore(eu.region, spec.name, actor=TESTER)
    assert gazette.append(spec.name, b"more") == pb.OK
    assert wait_until(lambda: gazette.read(spec.name) == b"not yet stored,more")


def test_a_policy_spares_a_journal_that_stopped_matching_on_the_cluster_unseen(eu, gazette, timeline):
    add_policy(eu.region, selector="env=dev", action="delete", after="1h", grace="0s")
    gazette.create("one", env="dev")
    eu.sync()
    timeline.advance("59m")
    [promoted] = gazette.create("one", env="prod")
    timeline.advance("1h")
    assert gazette.specs() == {promoted.name: promoted}


def test_timers_wait_for_an_unreachable_cluster(fake, eu, gazette, timeline):
    put(eu.region, spec := gazette.spec("one"))
    act(eu.region, "freeze", spec.name, after="1m")
    fake.stop()
    timeline.advance("75s")
    assert state(spec.name) == "active"
    fake.start()
    timeline.advance("1m")
    assert fake.journals[spec.name].spec.flags == FROZEN
