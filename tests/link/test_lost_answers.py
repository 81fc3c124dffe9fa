"""Deletions whose answer from the cluster never came."""

from contextlib import suppress

import grpc
import pytest

from journals import operations
from journals.control.cancelling import cancel
from journals.errors import Unavailable
from journals.spec import journal_pb2 as pb
from lifecycle.durations import parse_delay
from tests.link.filling import CONTENT, written
from tests.support.acting import act, counts, state, states, waiting
from tests.support.journals import TESTER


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
