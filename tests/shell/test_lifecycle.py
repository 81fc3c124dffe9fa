import json
import shlex
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from journals.catalog.approvals import set_threshold
from journals.models.audit import AuditEntry
from tests.support.acting import add_tenant, state, states, stored, waiting
from tests.support.journals import TESTER, remove

NAME = "acme/part-000"


@pytest.fixture(autouse=True)
def names(region, timeline, small_batches):
    return add_tenant(region, "acme", 8)


def shell(line):
    output = StringIO()
    call_command(*shlex.split(line), stdout=output, stderr=output)
    return output.getvalue()


def records(line):
    return [json.loads(row) for row in shell(f"{line} -o json").splitlines()]


def test_one_journal_is_scheduled_explained_cancelled_and_restored(timeline):
    assert "A worker" in shell(f"journals schedule {NAME} freeze --after 2s --reason audit")
    assert "scheduled by shell:" in shell(f"journals explain {NAME}")
    assert [timer["action"] for timer in records("journals timers")] == ["freeze"]
    assert "Cancelled for 1" in shell(f"journals cancel {NAME} freeze")

    assert "active -> deleting" in shell(f"journals schedule {NAME} delete")
    timeline.advance("1d")
    assert [change["action"] for change in records(f"journals history {NAME}")] == [
        "remove",
        "delete",
        "apply",
    ]
    assert "first 2" in shell("journals history --limit 2")
    shell("policies add expire delete -l tenant=acme --after 9d")
    shell("policies enable expire")
    restored = shell(f"journals restore {NAME}")
    assert "absent -> active" in restored
    assert "policy expire" in restored


def test_a_selector_action_ends_with_no_worker_and_can_be_undone():
    assert "replication: 1 -> 2" in shell(
        "journals schedule -l tenant=acme update --label tier=cold --set replication=2 --preview"
    )
    (preview,) = records("operations list")
    assert (preview["state"], stored(NAME).spec.replication) == ("previewed", 1)
    assert "Finished: 8 done" in shell(f"operations confirm {preview['id']}")
    assert (stored(NAME).spec.replication, stored(NAME).labels[-1]) == (2, ("tier", "cold"))
    assert len(records(f"operations show {preview['id']} --result done")) == 8
    assert "Finished: 8 done" in shell(f"operations undo {preview['id']}")
    assert stored(NAME).spec.replication == 1


def test_a_bulk_action_that_leaves_journals_fails_and_says_so():
    shell(f"journals schedule {NAME} hold")
    with pytest.raises(CommandError, match="1 journal"):
        shell("journals schedule -l tenant=acme delete")
    assert "Cancelled for 7" in shell("journals cancel -l tenant=acme delete")
    assert states() == {"active"}


def test_a_deleting_tree_is_undone_by_its_revision(region, names):
    shell(f"journals undo {remove(region, *names)}")
    assert [state(name) for name in names] == ["active"] * 8


def test_an_undo_that_would_delete_journals_waits_to_be_confirmed():
    assert "operations confirm" in shell(f"journals undo {stored(NAME).create_revision}")
    assert states() == {"active"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("journals schedule -l tenant= delete", "--allow-wildcard"),
        ("journals schedule -l '' delete", "--allow-wildcard"),
        ("journals schedule '' delete", "a journal or a selector"),
        (f"journals schedule {NAME} delete --after ''", "--after is empty"),
        (f"journals schedule {NAME} update --set replication", "FIELD=VALUE"),
        (f"journals cancel {NAME} ''", "not an action"),
        ("journals cancel -l ''", "--allow-wildcard"),
        ("journals schedule --where '' delete", "where: is empty"),
        ("journals schedule --where state=active --where '' delete", "where: is empty"),
        (f"journals schedule {NAME} freeze --discard-unstored", "applies to delete"),
        ("journals undo 99999999999999999999999", "no revision"),
        ("operations show 99999999999999999999999", "no operation"),
        ("policies add purge delete -l env=qa --after ''", "--after is empty"),
        ("policies enable unknown", "no policy"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(line, message):
    with pytest.raises(CommandError, match=message):
        shell(line)
    assert (states(), waiting()) == ({"active"}, [])


def test_a_policy_is_added_simulated_exported_paused_and_resumed(timeline, tmp_path):
    shell("selectors save leaving tenant=acme")
    added = shell("policies add purge delete --saved-selector leaving --after 3d --cap 5")
    assert "only previews" in added and "matches 8" in added and "and pause" in added
    (tmp_path / "policies.yaml").write_text(shell("policies export"))
    shell("policies delete purge")
    shell(f"policies import {tmp_path}/policies.yaml")
    shell("policies edit purge --after 1d")
    shell("policies enable purge")

    shell("regions pause default")
    timeline.advance("2d")
    assert records("policies list")[0]["status"] == "enabled"
    shell("regions resume default")
    timeline.settle()
    assert records("policies list")[0]["status"] == "paused"
    assert "delete the 8" in shell("policies resume purge")
    timeline.settle()
    assert states() == {"deleting"}


def test_conditions_choose_the_journals_of_an_action_and_of_a_cancel(names):
    shell(f"journals schedule {NAME} freeze")
    assert "delete 1 journal" in shell("journals schedule --where state=frozen --where replication=1 delete")
    assert "Cancelled for 1" in shell("journals cancel --where state=deleting delete")
    shell("journals schedule -l tenant=acme suspend --sort -name --limit 2")
    assert [name for name in names if state(name) == "suspended"] == names[-2:]


def test_replacing_a_timer_is_reported_and_a_cancel_is_recorded():
    shell(f"journals schedule {NAME} delete --after 9d")
    assert "Replaces the delete that shell:" in shell(f"journals schedule {NAME} delete --after 1d")
    assert len(records("journals timers --prefix acme/ --author SHELL")) == 1
    shell("journals cancel -l '' --allow-wildcard --reason slip")
    assert AuditEntry.objects.get(action="timer.cancel").after == {
        "selector": "",
        "reason": "slip",
        "count": 1,
        "journals": [NAME],
    }


def test_a_request_waits_and_a_shell_gets_past_it_only_with_a_reason(region):
    set_threshold(region, 2, actor=TESTER)
    with pytest.raises(CommandError, match="waiting for a second person"):
        shell("journals schedule -l tenant=acme delete")
    (request,) = records("approvals list --state pending")
    assert f"{NAME}: active -> deleting" in shell(f"approvals show {request['id']}")
    with pytest.raises(CommandError, match="--emergency REASON"):
        shell(f"approvals approve {request['id']}")
    assert states() == {"active"}
    assert "Finished: 8 done" in shell(f"approvals approve {request['id']} --emergency 'court order'")


def test_history_is_searched(names):
    shell(f"journals schedule {names[3]} freeze")
    for option in "--kind freeze", "--by shell", "--name-part T-003 -l tenant=acme --kind freeze":
        assert [change["journal"] for change in records(f"journals history {option}")] == [names[3]]
