"""What counts as proof that a journal's content is stored."""

import pytest

from journals.content.registry import add_store
from journals.spec import journal_pb2 as pb
from tests.link.filling import CONTENT, created, fill, written
from tests.support.acting import act, state, waiting
from tests.support.journals import TESTER, put
from tests.support.servers import wait_until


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
