import pytest

from journals.catalog.linked import sending
from journals.errors import Conflict, Refused, Unavailable
from journals.spec import journal_pb2 as pb
from tests.support.journals import put

Level = pb.JournalSpec.Suspend


def test_a_journal_with_data_is_suspended_edited_and_resumed_and_its_data_reads_back(eu, gazette):
    put(eu.region, spec := gazette.spec("one"))
    assert gazette.append(spec.name, b"before,") == pb.OK

    [step] = eu.act("suspend", spec.name).steps
    suspended = Level(level=Level.PARTIAL, offset=7)
    assert step.after.spec.suspend == eu.journal(spec.name).spec.suspend == suspended
    assert not eu.act("suspend", spec.name).steps
    put(eu.region, gazette.spec("one", env="prod"))
    assert gazette.specs()[spec.name].suspend == suspended

    eu.act("resume", spec.name)
    assert gazette.specs()[spec.name].suspend == Level(level=Level.NONE, offset=7)
    assert gazette.append(spec.name, b"after") == pb.OK
    assert gazette.read(spec.name) == b"before,after"
    eu.sync()
    assert [action for _, action, _ in eu.history(spec.name)] == ["apply", "suspend", "apply", "resume"]


def test_new_and_empty_journals_are_suspended_fully_and_resumed(eu, gazette):
    put(eu.region, *(specs := [gazette.spec(f"part-{number}") for number in range(20)]))
    names = [spec.name for spec in specs]
    for action, level in (("suspend", Level.FULL), ("resume", Level.NONE)):
        assert eu.act(action, *names, partial=True).problems == {}
        assert {spec.suspend.level for spec in gazette.specs().values()} == {level}
        assert eu.specs() == gazette.specs()


def test_a_writer_resumes_a_journal_and_that_is_no_edit(eu, gazette):
    put(eu.region, spec := gazette.spec("one"))
    modified_at = eu.journal(spec.name).modified_at
    eu.act("suspend", spec.name)
    gazette.append(spec.name, b"hello")
    eu.sync()
    assert eu.history(spec.name)[-1] == ("cluster", "mirror", "active")
    assert eu.journal(spec.name).modified_at == modified_at


def test_a_journal_that_changed_unseen_is_not_suspended(eu, gazette):
    put(eu.region, spec := gazette.spec("one"))
    gazette.create("one", env="theirs")
    with pytest.raises(Conflict):
        eu.act("suspend", spec.name)
    assert not gazette.specs()[spec.name].suspend.level


@pytest.mark.parametrize(
    ("status", "kind"),
    [(pb.OK, Refused), (pb.INDEX_HAS_GREATER_OFFSET, Refused), (pb.NO_JOURNAL_PRIMARY_BROKER, Unavailable)],
)
def test_a_broker_that_declines_leaves_the_journal_active_and_says_why(
    fake, eu, gazette, monkeypatch, status, kind
):
    monkeypatch.setattr(sending, "PAUSES", (0, 0.01))
    put(eu.region, spec := gazette.spec("one"))
    fake.append_status = status
    result = eu.act("suspend", spec.name, partial=True)
    assert type(result.problems[spec.name]) is kind
    assert f"the broker did not suspend journal {spec.name}" in str(result.problems[spec.name])
    assert not result.steps
    assert eu.history(spec.name) == [("tester", "apply", "active")]
