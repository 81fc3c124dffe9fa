"""However a linked journal is deleted, no acknowledged byte is lost."""

import io
import os
from contextlib import suppress

import grpc
import pytest
from django.core.management import call_command

from journals import operations
from journals.actions import securing, timers
from journals.actions.orders import Order
from journals.catalog.history import restore
from journals.catalog.regions import edit_region
from journals.catalog.steps import Cause, Draft
from journals.catalog.writing import write
from journals.clock import scheduler
from journals.content.registry import add_store
from journals.control.cancelling import cancel
from journals.control.explaining import explain
from journals.errors import ContentLeft, Refused, Unavailable
from journals.models import Journal, Timer
from journals.rpc.applying import serve_apply
from journals.spec import journal_pb2 as pb
from journals.spec.tokens import Capability, Claims
from lifecycle.durations import parse_delay
from tests.api.client import Api
from tests.support.acting import act, add_policy, counts, state, states, waiting
from tests.support.journals import TESTER, put, remove
from tests.support.servers import wait_until

CONTENT = b"x" * 499 + b"\n"


def by_action(eu, names, **_):
    act(eu.region, "delete", journals=names, grace="0s")


def by_action_with_a_grace(eu, names, **_):
    act(eu.region, "delete", journals=names, grace="3s")


def by_policy(eu, names, **_):
    add_policy(
        eu.region, selector=f"name in ({', '.join(names)})", action="delete", grace="0s", even_if_used=True
    )


def by_yaml(eu, names, folder, **_):
    documents = (f"name: {name}\ndelete: true\nrevision: -1\n" for name in names)
    (file := folder / "tree.yaml").write_text("---\n".join(documents))
    call_command("journals", "apply", file, "--region=eu", stdout=io.StringIO())


def by_rest(eu, names, **_):
    batch = [{"name": name, "delete": True, "mod_revision": -1} for name in names]
    Api("ada", "operator").post("/api/v1/regions/eu/apply/", {"journals": batch})


def by_undo(eu, names, **_):
    revision = eu.journal(names[0]).create_revision
    operations.confirm(operations.preview_undo_revision(eu.region, revision, actor=TESTER), actor=TESTER)


def by_grpc(eu, names, **_):
    request = pb.ApplyRequest(changes=[{"delete": name, "expect_mod_revision": -1} for name in names])
    return pb.ApplyResponse.FromString(
        serve_apply("eu", Claims(Capability.APPLY, 0), request.SerializeToString())
    )


WAYS = [by_action, by_policy, by_yaml, by_rest, by_undo]


def created(eu, gazette, *short_names, flags=0, replication=1, refresh=1):
    """Journals whose brokers have listed their store, without which they take no append."""
    specs = [gazette.spec(name) for name in short_names]
    for spec in specs:
        spec.flags, spec.replication, spec.fragment.refresh_interval.seconds = flags, replication, refresh
        spec.fragment.retention.seconds = 30 * 86400
    put(eu.region, *specs)
    assert {gazette.append(spec.name, b"") for spec in specs} == {pb.OK}
    return [spec.name for spec in specs]


def fill(gazette, *names):
    """With content that only brokers have. Only a journal's first fragment is closed early."""
    assert {gazette.append(name, half) for name in names for half in (CONTENT[:250], CONTENT[250:])} == {
        pb.OK
    }
    return list(names)


def written(eu, gazette, *short_names, **options):
    return fill(gazette, *created(eu, gazette, *short_names, **options))


@pytest.mark.parametrize("delete", WAYS)
def test_a_deletion_outwaits_the_store_and_a_restore_is_whole(fake, eu, gazette, timeline, tmp_path, delete):
    [name] = created(eu, gazette, "one")
    with gazette.store_down():
        fill(gazette, name)
        delete(eu, [name], folder=tmp_path)
        timeline.advance("10m")
        assert (state(name), name in gazette.specs()) == ("deleting", True)
        assert "500 B of its content" in eu.journal(name).wait_reason
        assert "500 B of its content" in explain(eu.region, name, actor=TESTER)[0].obstacle
        assert [metric.samples[0].value for metric in securing.gauges()] == [1, pytest.approx(600, abs=2)]
    eu.finish_deleting(timeline)
    assert (gazette.specs(), gazette.stored_content(name), waiting()) == ({}, CONTENT, [])

    restore(eu.region, name, actor=TESTER)
    assert gazette.append(name, b"more") == pb.OK
    assert gazette.read(name) == CONTENT + b"more"


@pytest.mark.slow
def test_no_way_loses_a_byte_with_the_store_down_and_a_broker_killed(eu, gazette, timeline, tmp_path):
    count = 100 if os.environ.get("ALMANAC_TEST_GAZETTE") else 10
    ways = {
        way: created(eu, gazette, *(f"{way.__name__}/{n:03}" for n in range(count)), replication=2)
        for way in [*WAYS, by_action_with_a_grace, by_grpc]
    }
    with gazette.store_down():
        fill(gazette, *(name for names in ways.values() for name in names))
        for way in [*WAYS, by_action_with_a_grace]:
            way(eu, ways[way], folder=tmp_path)
        with pytest.raises(Refused, match="by_grpc/000"):
            by_grpc(eu, ways[by_grpc])
        timeline.advance("2s")
        gazette.kill_a_broker()
        timeline.advance("2s")
        assert len(gazette.specs()) == len(ways) * count
    # A broker that took a journal over before anything was stored cannot list it once it is suspended.
    add_store(eu.region, "file:///", actor=TESTER, root=str(gazette.broker.root))
    act(eu.region, "suspend", journals=ways[by_grpc])
    eu.finish_deleting(timeline)

    def is_deleted_by_grpc():
        gazette.broker.settle()
        timeline.advance("1m")
        with suppress(Refused, Unavailable):
            return by_grpc(eu, ways[by_grpc]).status == pb.OK

    wait_until(is_deleted_by_grpc, 600, 1)
    assert gazette.specs() == {}
    assert {gazette.stored_content(name) for names in ways.values() for name in names} == {CONTENT}


def test_grpc_refuses_unstored_content_by_name_and_changes_nothing(eu, gazette):
    [busy], [empty] = written(eu, gazette, "busy"), gazette.create("empty")
    eu.sync()
    before = gazette.specs()
    with pytest.raises(
        Refused, match=f"journal {busy} cannot be deleted at once: its content is not yet stored"
    ):
        by_grpc(eu, [empty.name, busy])
    assert gazette.specs() == before

    gazette.store(busy, b"all stored")
    eu.sync()
    assert by_grpc(eu, [empty.name, busy]).status == pb.OK
    assert (gazette.specs(), gazette.stored_content(busy)) == ({}, CONTENT + b"all stored")


def test_a_journal_with_no_content_or_no_store_goes_at_once(eu, gazette):
    storeless = gazette.spec("storeless")
    del storeless.fragment.stores[:]
    put(eu.region, empty := gazette.spec("empty"), storeless)
    for spec in empty, storeless:
        assert gazette.append(spec.name, CONTENT * (spec is storeless)) == pb.OK
        assert act(eu.region, "delete", spec.name, grace="0s").sample[0].state_after == ""
    assert (gazette.specs(), waiting()) == ({}, [])


def test_a_grace_hides_the_wait_and_a_cancel_takes_back_the_suspension(eu, gazette, timeline):
    spared, was_suspended, doomed = names = written(eu, gazette, "spared", "was-suspended", "doomed")
    act(eu.region, "suspend", was_suspended)
    for name in names:
        act(eu.region, "delete", name, grace="1h")
    gazette.wait_until_stored(*names)
    cancel(eu.region, "delete", journals=[spared, was_suspended], actor=TESTER)
    timeline.advance("1h")
    assert list(map(state, names)) == ["active", "suspended", "gone"]
    assert gazette.specs() == eu.specs()
    assert gazette.stored_content(doomed) == CONTENT


def test_an_append_during_the_grace_is_waited_for_too(fake, eu, gazette, timeline):
    [name] = written(eu, gazette, "one", flags=pb.JournalSpec.O_WRONLY)
    add_store(eu.region, "file:///", actor=TESTER, root=str(fake.root))
    act(eu.region, "delete", name, grace="1h")
    fake.settle()
    assert gazette.specs()[name].flags == pb.JournalSpec.O_WRONLY
    with gazette.store_down():
        assert gazette.append(name, b"late") == pb.OK  # which the mirror does not see
        timeline.advance("61m")
        assert state(name) == "deleting"
    eu.finish_deleting(timeline)
    assert gazette.stored_content(name) == CONTENT + b"late"


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"flags": pb.JournalSpec.O_WRONLY}, "write-only"), ({"refresh": 3600}, "do not yet list")],
)
def test_a_registered_store_tells_what_the_brokers_do_not(eu, gazette, timeline, options, reason):
    [name] = written(eu, gazette, "one", **options)
    act(eu.region, "delete", name, grace="0s")
    wait_until(lambda: gazette.stored_content(name) == CONTENT)
    timeline.advance("1m")
    assert reason in eu.journal(name).wait_reason
    add_store(eu.region, "file:///", actor=TESTER, root=str(gazette.broker.root))
    timeline.advance("1m")
    assert state(name) == "gone"


def test_a_nested_journals_files_prove_nothing(fake, eu, gazette, timeline):
    [outer], [inner] = written(eu, gazette, "a"), gazette.create("a/b")
    eu.sync()
    gazette.plant(inner.name, 0, CONTENT * 2)
    fake.store_seconds = 3600
    gazette.append(outer, b"unstored")
    wait_until(lambda: gazette.fragments(outer)[-1].end == 1000)
    act(eu.region, "delete", outer, grace="0s")
    timeline.advance("1h")
    assert "a journal under its name" in eu.journal(outer).wait_reason


def test_content_that_a_killed_broker_took_with_it_is_not_taken_for_stored(fake, eu, gazette, timeline):
    [name] = created(eu, gazette, "one")
    with gazette.store_down():
        fill(gazette, name)
        act(eu.region, "delete", name, grace="0s")
        fake.lose_unstored()
    fake.settle()
    timeline.advance("1h")
    assert "no stored content at offset 0, and its write head is 500" in eu.journal(name).wait_reason

    act(eu.region, "delete", name, discard_unstored=True)
    timeline.settle()
    assert (gazette.specs(), waiting()) == ({}, [])


def test_a_suspended_journal_whose_fragments_were_all_pruned_is_removed(eu, gazette, timeline):
    spec = gazette.spec("one")
    spec.fragment.retention.seconds = 3600
    put(eu.region, spec)
    gazette.append(spec.name, CONTENT)
    act(eu.region, "suspend", spec.name)
    gazette.wait_until_stored(spec.name)
    for file in gazette.files(spec.name):
        file.unlink()
    gazette.broker.settle()
    wait_until(lambda: not gazette.fragments(spec.name))
    act(eu.region, "delete", spec.name, grace="0s")
    timeline.advance("59m")
    assert state(spec.name) == "deleting"  # since it may as well be on a broker that has lost the journal
    timeline.advance("7m")
    assert gazette.specs() == {}


@pytest.mark.parametrize("grace", ["0s", "1h"])
def test_a_deletion_whose_answer_was_lost_finishes_by_itself(fake, eu, gazette, timeline, grace):
    [name] = written(eu, gazette, "one")
    fake.after_apply = lambda context: context.abort(grpc.StatusCode.UNAVAILABLE, "lost")
    with pytest.raises(Unavailable):
        act(eu.region, "delete", name, grace=grace)
    fake.after_apply = lambda context: None
    eu.sync()
    assert (state(name), waiting()) == ("deleting", [("remove", name, timeline.now() + parse_delay(grace))])
    eu.finish_deleting(timeline)
    assert (gazette.specs(), gazette.stored_content(name)) == ({}, CONTENT)


def test_an_operation_whose_answer_was_lost_reports_its_changes_and_can_be_undone(
    fake, eu, gazette, timeline
):
    names = [spec.name for spec in gazette.create("one", "two")]
    eu.sync()
    fake.after_apply = lambda context: context.abort(grpc.StatusCode.UNAVAILABLE, "lost")
    operation = act(eu.region, "freeze", journals=names).operation
    timeline.settle()
    fake.after_apply = lambda context: None
    timeline.advance("1m")
    assert (counts(operation), states()) == ({"done": 2}, {"frozen"})
    operations.undo(operation, actor=TESTER)
    timeline.settle()
    assert states() == {"active"}


@pytest.mark.parametrize("deleter", ["almanac", "gazctl"])
def test_a_new_journal_does_not_get_a_deleted_ones_content_unasked(eu, gazette, timeline, deleter):
    [name] = written(eu, gazette, "one")
    gazette.suspend(name)
    gazette.wait_until_stored(name)
    eu.sync()
    remove(eu.region, name) if deleter == "almanac" else gazette.delete(name)
    gazette.create("anchor")
    eu.sync()
    eu.finish_deleting(timeline)
    with pytest.raises(ContentLeft, match="restore the old one"):
        put(eu.region, gazette.spec("one"))

    storeless = gazette.spec("one")
    del storeless.fragment.stores[:]
    put(eu.region, storeless)
    with pytest.raises(ContentLeft):
        put(eu.region, gazette.spec("one"))
    remove(eu.region, name)

    write(
        eu.region, [name], lambda *_: Draft(gazette.spec("one")), Cause(TESTER, "apply", reuses_content=True)
    )
    assert gazette.append(name, b"more") == pb.OK
    assert gazette.read(name) == CONTENT + b"more"


def test_the_name_of_a_journal_that_was_empty_is_free(eu, gazette):
    put(eu.region, spec := gazette.spec("one"))
    gazette.append(spec.name, b"")
    act(eu.region, "delete", spec.name, grace="0s")
    put(eu.region, spec)
    assert Journal.objects.get().state == "active"


@pytest.mark.parametrize("stored", [[], [(250, CONTENT[250:])], [(0, CONTENT[:100]), (250, CONTENT[250:])]])
def test_a_hole_that_a_new_primary_does_not_list_is_waited_for_after_a_grace(
    fake, eu, gazette, timeline, stored
):
    [name] = created(eu, gazette, "one")
    with gazette.store_down():
        fill(gazette, name)
        act(eu.region, "delete", name, grace="1h")
        fake.lose_unstored()
    for begin, content in stored:
        gazette.plant(name, begin, content)
    fake.settle()
    timeline.advance("2h")
    assert "find no stored content at offset" in eu.journal(name).wait_reason
    gazette.plant(name, 0, CONTENT)  # as the broker that had it tries again
    eu.finish_deleting(timeline)


@pytest.mark.parametrize("is_stored_at_last", [True, False])
def test_a_full_suspension_by_a_new_primary_is_no_proof(fake, eu, gazette, timeline, is_stored_at_last):
    [name] = created(eu, gazette, "one")
    with gazette.store_down():
        fill(gazette, name)
        act(eu.region, "suspend", name)
        fake.lose_unstored()
    assert gazette.append(name, b"") == pb.OK  # as the brokers agree on its write head
    eu.sync()
    act(eu.region, "delete", name, grace="0s")
    timeline.advance("5h")
    assert "found no content when they suspended it at offset 500" in eu.journal(name).wait_reason
    if is_stored_at_last:
        gazette.plant(name, 0, CONTENT)
        add_store(eu.region, "file:///", actor=TESTER, root=str(fake.root))
    timeline.advance("10m" if is_stored_at_last else "70m")
    assert state(name) == "gone"


def lose_the_answer(fake, call):
    fake.after_apply = lambda context: context.abort(grpc.StatusCode.UNAVAILABLE, "lost")
    try:
        with suppress(Unavailable):
            return call()
    finally:
        fake.after_apply = lambda context: None


@pytest.mark.parametrize("way_back", ["cancel", "undo"])
def test_a_deletion_is_called_off_before_its_lost_answer_is_found(fake, eu, gazette, timeline, way_back):
    [name] = written(eu, gazette, "one")
    operation = act(eu.region, "delete", journals=[name]).operation
    lose_the_answer(fake, timeline.settle)
    if way_back == "cancel":
        assert cancel(eu.region, "delete", journal=name, actor=TESTER) == 1
    else:
        operations.undo(operation, actor=TESTER)
    eu.sync()
    timeline.advance("2d")
    assert (state(name), gazette.specs()[name].flags, waiting()) == ("active", 0, [])


def test_a_lost_answer_is_found_although_a_writer_has_knocked_since(fake, eu, gazette, timeline):
    [name] = written(eu, gazette, "one")
    act(eu.region, "suspend", name)
    lose_the_answer(fake, lambda: act(eu.region, "delete", name))
    assert gazette.append(name, b"late") == pb.NOT_ALLOWED
    eu.sync()
    assert state(name) == "deleting"


def test_a_sparing_waits_for_the_refused_removal_that_set_it(eu, gazette, timeline):
    [name] = written(eu, gazette, "one")
    act(eu.region, "delete", name, grace="1h")
    removal = Timer.objects.filter(scheduler=scheduler.name)
    removal.update(state="running", run_at=timeline.now() + parse_delay("2m"))
    undelete = Order.by(TESTER, eu.region, "undelete")
    timers.arm(eu.region, undelete, [timers.Deadline(name, eu.journal(name).create_revision, timeline.now())])
    timeline.settle()
    removal.filter(state="running").delete()
    timeline.advance("1s")
    assert (state(name), waiting()) == ("active", [])


def test_timers_outwait_a_link_that_is_read_only_for_a_while(eu, gazette, timeline):
    held, doomed = written(eu, gazette, "held", "doomed")
    act(eu.region, "hold", held, after="1m")
    for name in held, doomed:
        act(eu.region, "delete", name, grace="2m")
    edit_region(eu.region, writable=False)
    timeline.advance("5m")
    assert "read-only" in explain(eu.region, held, actor=TESTER)[0].obstacle
    edit_region(eu.region, writable=True)
    gazette.wait_until_stored(doomed)
    timeline.advance("1m")
    assert (state(held), eu.journal(held).is_held, state(doomed)) == ("active", True, "gone")


def test_a_refused_grpc_delete_leaves_no_journal_suspended(eu, gazette):
    names = [
        *written(eu, gazette, "write-only", flags=pb.JournalSpec.O_WRONLY),
        *created(eu, gazette, "empty"),
    ]
    with pytest.raises(Refused, match="write-only"):
        by_grpc(eu, names)
    many = [spec.name for spec in gazette.create(*(f"part-{number}" for number in range(129)))]
    eu.sync()
    with pytest.raises(Refused, match="at most 128"):
        by_grpc(eu, many)
    assert not any(spec.suspend.level for spec in gazette.specs().values())


def test_content_in_a_deleted_journals_former_store_is_kept_from_a_new_one(fake, eu, gazette, timeline):
    [name] = written(eu, gazette, "one")
    gazette.store(name, b"all")
    eu.sync()
    act(eu.region, "update", name, update={"fragment.stores": []})
    remove(eu.region, name)
    with pytest.raises(ContentLeft):
        put(eu.region, gazette.spec("one"))
