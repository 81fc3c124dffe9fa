"""However a linked journal is deleted, no acknowledged byte is lost."""

import io
import os
from contextlib import suppress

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
from tests.link.filling import CONTENT, created, fill, written
from tests.support.acting import act, add_policy, state, waiting
from tests.support.journals import TESTER, put, remove
from tests.support.servers import wait_until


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
