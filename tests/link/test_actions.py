"""Lifecycle actions, timers and policies in a linked region."""

import pytest

from journals.catalog.applying import apply
from journals.catalog.history import restore
from journals.control.cancelling import cancel
from journals.errors import Refused
from journals.spec import journal_pb2 as pb
from journals.spec.edits import Edit
from tests.support.acting import act, add_policy, counts, state
from tests.support.journals import TESTER, put

FROZEN = pb.JournalSpec.O_RDONLY


def test_every_action_is_real_on_the_cluster(eu, gazette, timeline):
    put(eu.region, spec := gazette.spec("one"))
    gazette.append(spec.name, b"data")
    for action in ("freeze", "suspend", "hold", "release", "resume", "unfreeze", "delete"):
        act(eu.region, action, spec.name)
        assert gazette.specs() == eu.specs()
        assert eu.history(spec.name)[-2 if action == "delete" else -1][:2] == (
            "tester",
            action,
        )  # which suspends too
    assert gazette.append(spec.name, b"more") == pb.NOT_ALLOWED
    assert cancel(eu.region, "delete", journal=spec.name, actor=TESTER)
    assert gazette.append(spec.name, b"more") == pb.OK
    assert gazette.read(spec.name) == b"datamore"


def test_a_policy_freezes_and_then_deletes_a_journal_made_on_the_cluster(eu, gazette, timeline):
    add_policy(eu.region, selector="env=dev", action="delete", after="7d", grace="1d", even_if_used=True)
    [doomed], [kept] = gazette.create("doomed", env="dev"), gazette.create("kept", env="prod")
    eu.sync()
    timeline.advance("7d")
    assert gazette.specs()[doomed.name].flags == FROZEN
    eu.sync()
    timeline.advance("1d")
    eu.sync()
    assert list(gazette.specs()) == list(eu.specs()) == [kept.name]
    assert {actor for actor, *_ in eu.history(doomed.name)[1:]} == {"policy:rule"}


def test_a_policy_spares_a_journal_that_stopped_matching_on_the_cluster_unseen(eu, gazette, timeline):
    add_policy(eu.region, selector="env=dev", action="delete", after="1h", grace="0s", even_if_used=True)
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


def test_a_hold_outlasts_a_gazctl_apply_that_drops_its_label(eu, gazette, timeline):
    [spec] = gazette.create("one")
    eu.sync()
    act(eu.region, "hold", spec.name, reason="case 7")
    gazette.put(spec)
    eu.sync()
    with pytest.raises(Refused, match="is held"):
        act(eu.region, "delete", spec.name, grace="0s")
    assert eu.journal(spec.name).hold == ("tester", "case 7", timeline.now())

    act(eu.region, "release", spec.name)
    eu.sync()
    assert (eu.journal(spec.name).hold, gazette.specs()) == (None, {spec.name: spec})


def test_a_hold_outlasts_a_deletion_on_the_cluster(eu, gazette, timeline):
    spec, _ = gazette.create("one", "anchor")
    eu.sync()
    act(eu.region, "hold", spec.name)
    gazette.delete(spec.name)
    gazette.put(spec)
    eu.sync()
    assert eu.journal(spec.name).is_held


def test_a_spec_that_the_broker_rejects_is_that_journals_refusal(fake, eu, gazette, timeline):
    good, bad = gazette.create("good", "bad")
    eu.sync()
    fake.reject = lambda spec: "no such store" if spec.name == bad.name else None
    operation = act(eu.region, "freeze", journals=[good.name, bad.name], after="1m").operation
    timeline.advance("1m")
    assert (counts(operation), state(good.name)) == ({"done": 1, "refused": 1}, "frozen")
    assert "no such store" in operation.outcomes.get(journal=bad.name).detail
    with pytest.raises(Refused, match=f"journal {bad.name} is refused by the cluster"):
        put(eu.region, gazette.spec("also-good"), gazette.spec("bad", env="prod"))


def test_edits_keep_the_fields_that_a_later_gazette_adds(fake, eu, gazette, timeline):
    spec, added = gazette.spec("one"), b"\xf8\x06\x2a"  # field 111
    spec.MergeFromString(added)
    spec.fragment.MergeFromString(added)
    gazette.put(spec)
    eu.sync()
    act(eu.region, "freeze", spec.name)
    put(eu.region, gazette.spec("one", env="prod"))
    assert gazette.specs()[spec.name].SerializeToString().count(added) == 2
    assert not apply(eu.region, [Edit(spec.name, gazette.spec("one", env="prod"), None)], actor=TESTER).steps


def test_a_restore_cannot_shorten_the_retention_of_a_journal_that_was_held(eu, gazette, timeline):
    spec, _ = gazette.create("one", "anchor")
    spec.fragment.retention.seconds = 60
    eu.sync()
    short = put(eu.region, spec)
    act(eu.region, "update", spec.name, update={"fragment.retention": "365d"})
    act(eu.region, "hold", spec.name)
    gazette.delete(spec.name)
    eu.sync()
    with pytest.raises(Refused, match="shortening its retention"):
        restore(eu.region, spec.name, short, actor=TESTER)
