import socket
import threading

import grpc
import pytest
from django.db import connection

from journals.catalog.applying import apply, plan_apply
from journals.catalog.linked import sending
from journals.catalog.linked.forwarding import PartlyApplied
from journals.catalog.regions import add_region, edit_region
from journals.errors import Conflict, Refused, Unavailable
from journals.models import Change, Intent
from journals.rpc.applying import serve_apply
from journals.spec import journal_pb2 as pb
from journals.spec.edits import Edit
from journals.spec.errors import SpecError
from journals.spec.tokens import Capability, Claims
from tests.support.journals import TESTER, put, remove


def creations(gazette, count):
    return [Edit(spec.name, spec, 0) for spec in (gazette.spec(f"part-{n:03}") for n in range(count))]


def grpc_apply(edits):
    changes = [{"upsert": edit.spec, "expect_mod_revision": edit.expected_revision} for edit in edits]
    request = pb.ApplyRequest(changes=changes).SerializeToString()
    return pb.ApplyResponse.FromString(serve_apply("eu", Claims(Capability.APPLY, 0), request))


def test_writes_reach_the_cluster_and_history_names_their_actor_once(eu, gazette, timeline):
    put(eu.region, spec := gazette.spec("one"), gazette.spec("two"))
    put(eu.region, gazette.spec("one", env="prod"))
    assert gazette.specs() == eu.specs()
    remove(eu.region, spec.name)
    eu.finish_deleting(timeline)
    eu.sync()
    assert list(gazette.specs()) == list(eu.specs()) == [gazette.prefix + "two"]
    assert [change[:2] for change in eu.history(spec.name)] == [
        ("tester", action) for action in ("apply", "apply", "apply", "suspend", "remove")
    ]
    assert not Intent.objects.exists()


def test_a_link_is_read_only_until_it_is_made_writable(eu, gazette):
    edit_region(eu.region, writable=False)
    with pytest.raises(Refused, match="read-only"):
        put(eu.region, gazette.spec("one"))
    assert gazette.specs() == eu.specs() == {}


@pytest.mark.parametrize("theirs", ["edit", "delete", "create"])
def test_a_change_that_was_not_yet_mirrored_is_a_conflict_and_is_not_overwritten(eu, gazette, theirs):
    gazette.create("other", *([] if theirs == "create" else ["one"]))
    eu.sync()
    ours = gazette.spec("one", env="ours")
    del ours.fragment.stores[:]  # so that it takes nothing over from a deleted one
    if theirs == "delete":
        gazette.delete(ours.name)
    else:
        gazette.create("one", env="theirs")
    expected = gazette.specs()
    with pytest.raises(Conflict, match="one has changed on the cluster"):
        put(eu.region, ours, gazette.spec("innocent"))
    assert gazette.specs() == eu.specs() == expected
    put(eu.region, ours)
    assert gazette.specs()[ours.name] == ours


def test_the_same_spec_applied_again_on_the_cluster_is_no_conflict(eu, gazette):
    [spec] = gazette.create("one")
    eu.sync()
    gazette.put(spec)
    put(eu.region, edited := gazette.spec("one", env="prod"))
    assert gazette.specs() == {spec.name: edited}


def test_an_action_goes_ahead_for_the_journals_that_are_not_in_conflict(eu, gazette):
    one, two = gazette.create("one", "two")
    eu.sync()
    gazette.create("one", env="theirs")
    result = eu.act("delete", one.name, two.name, partial=True)
    assert [step.name for step in result.steps] == [two.name]
    assert isinstance(result.problems[one.name], Conflict)
    assert [spec.flags for spec in gazette.specs().values()] == [0, pb.JournalSpec.O_RDONLY]


def test_a_pending_journal_reaches_the_cluster_only_when_it_is_activated(eu, gazette):
    put(eu.region, spec := gazette.spec("later"), pending=True)
    assert gazette.specs() == {}
    eu.act("activate", spec.name)
    eu.sync()
    assert gazette.specs() == {spec.name: spec}
    assert eu.history(spec.name) == [("tester", "apply", "pending"), ("tester", "activate", "active")]


def test_a_large_batch_that_stops_says_what_was_applied_and_resumes(eu, gazette):
    edits = creations(gazette, 300)
    gazette.create("part-200", env="theirs")
    with pytest.raises(PartlyApplied) as stopped:
        apply(eu.region, edits[::-1], actor=TESTER)
    names = [edit.name for edit in edits]
    assert (stopped.value.applied, stopped.value.not_applied) == (names[:128], names[128:])
    assert f"Applied: 128, from {names[0]} to {names[127]}. Not applied: 172," in str(stopped.value)
    assert list(gazette.specs()) == [*names[:128], names[200]]

    del edits[200]
    assert apply(eu.region, edits, actor=TESTER).counts() == {
        "create": 171,
        "update": 0,
        "delete": 0,
        "unchanged": 128,
    }
    assert gazette.specs() == eu.specs()
    assert Change.objects.count() == 300


def test_a_batch_whose_answer_is_lost_midway_resumes_with_no_second_effect(fake, eu, gazette):
    edits = creations(gazette, 300)
    fake.after_apply = lambda call: len(fake.applies) == 2 and call.abort(grpc.StatusCode.UNAVAILABLE, "gone")
    with pytest.raises(PartlyApplied, match=r"Applied: 128.*Sent with no answer: 128.*Not applied: 44"):
        apply(eu.region, edits, actor=TESTER)
    apply(eu.region, edits, actor=TESTER)
    assert [len(request.changes) for request in fake.applies] == [128, 128, 44]
    assert list(Change.objects.values_list("actor", flat=True)) == ["tester"] * 300


def test_large_specs_are_split_by_size(eu, gazette):
    labels = {f"label-{number}": "x" * 1000 for number in range(20)}
    put(eu.region, *(gazette.spec(f"part-{number}", **labels) for number in range(100)))
    assert len(gazette.specs()) == 100


def test_the_cluster_is_always_sent_the_revision_last_seen_and_never_an_invalid_change(fake, eu, gazette):
    put(eu.region, spec := gazette.spec("one"))
    created = fake.revision
    remove(eu.region, spec.name)
    spec.fragment.stores[0] = "azure-ad://t/acct"
    with pytest.raises(SpecError):
        put(eu.region, spec)
    with pytest.raises(SpecError):
        remove(eu.region, spec.name + ";meta")
    assert [request.changes[0].expect_mod_revision for request in fake.applies] == [0, created]


def test_grpc_apply_is_one_transaction_or_nothing(eu, gazette):
    edits = creations(gazette, 129)
    with pytest.raises(Refused, match="at most 128 changes"):
        grpc_apply(edits)
    assert gazette.specs() == {}
    revision = grpc_apply(edits[:128]).header.etcd.revision
    assert eu.journal(edits[0].name).mod_revision == revision
    assert grpc_apply(edits[:1]).status == pb.ETCD_TRANSACTION_FAILED

    again = grpc_apply([Edit(edits[0].name, edits[0].spec, revision)])
    assert eu.journal(edits[0].name).mod_revision == again.header.etcd.revision > revision


def test_a_suspend_in_a_file_is_never_sent(eu, gazette):
    [spec] = gazette.create("one")
    eu.sync()
    spec.suspend.level = pb.JournalSpec.Suspend.FULL
    assert not plan_apply(eu.region, [Edit(spec.name, spec, None)], actor=TESTER).steps
    new = gazette.spec("new")
    new.suspend.level, new.suspend.offset = pb.JournalSpec.Suspend.FULL, 1000
    put(eu.region, spec, new)
    assert [(each.suspend.level, each.suspend.offset) for each in gazette.specs().values()] == [
        (0, 1000),
        (0, 0),
    ]


def test_a_token_that_may_only_list_is_refused_by_the_cluster(eu, gazette, monkeypatch):
    monkeypatch.setenv("EU_KEYS", gazette.make_token(Capability.LIST))
    with pytest.raises(Refused, match="refused the change: it does not accept the keys or token"):
        put(eu.region, gazette.spec("one"))
    assert eu.specs() == {}


def test_nothing_is_written_while_the_cluster_is_away_or_is_another_one(fake, eu, gazette):
    eu.sync()
    fake.cluster_id += 1
    with pytest.raises(Unavailable, match="another cluster"):
        put(eu.region, gazette.spec("one"))
    fake.stop()
    with pytest.raises(Unavailable, match=f"cannot use the cluster of region eu at {fake.address}"):
        put(eu.region, gazette.spec("one"))
    assert not fake.applies and not eu.specs() and not Intent.objects.exists()


def test_a_silent_cluster_is_waited_for_once_and_not_for_every_write(db, gazette, monkeypatch):
    monkeypatch.setattr(sending, "GREETING_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        region = add_region("eu", gazette_address=f"127.0.0.1:{silent.getsockname()[1]}", writable=True)
        for problem in ("did not answer in time", "did not answer a moment ago"):
            with pytest.raises(Unavailable, match=problem):
                put(region, gazette.spec("one"))


def test_no_lock_is_held_while_the_cluster_is_called(transactional_db, fake, eu, gazette):
    mirrored = threading.Event()

    def mirror_from_another_connection(_):
        eu.sync()
        connection.close()
        mirrored.set()

    fake.after_apply = mirror_from_another_connection
    put(eu.region, spec := gazette.spec("one"))
    assert mirrored.is_set()
    assert eu.history(spec.name) == [("tester", "apply", "active")]
