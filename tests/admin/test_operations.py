"""What the pages of operations, previews, timers and approvals say, and what they ask before harm."""

import pytest

from journals.access.actors import Actor
from journals.catalog.approvals import set_threshold
from journals.clock import scheduler
from journals.control.pausing import pause_region, resume_region
from journals.control.upcoming import due_by_day, list_timers
from journals.models import Operation, Timer
from journals.models.approval import Approval
from tests.admin.conftest import JOURNALS, signed_in, text_of
from tests.stores.conftest import disk  # noqa: F401
from tests.support.acting import act, add_policy, add_tenant, state, states, waiting
from tests.support.journals import TESTER, put, spec

# ruff: noqa: F811

OPERATIONS, UPCOMING = "/admin/journals/operation/", f"{JOURNALS}upcoming/"


@pytest.fixture(autouse=True)
def names(region, timeline):
    return add_tenant(region, "acme", 3)


def send(client, query, **form):
    return client.post(f"{JOURNALS}action/?{query}", {"go": "", **form}, follow=True)


def press(client, button, **form):
    return client.post(f"{OPERATIONS}{Operation.objects.first().pk}/{button}/", form, follow=True)


def shown(client, operation=None):
    return client.get(f"{OPERATIONS}{(operation or Operation.objects.first()).pk}/change/")


def agree(client, question):
    return client.post(question.wsgi_request.get_full_path(), dict(question.context["fields"]), follow=True)


def test_a_delete_is_not_shown_as_finished_until_its_journals_have_gone(region, operator, timeline):
    act(region, "delete", selector="tenant=acme", after="2d")
    for delay, status in ("0s", "scheduled"), ("2d", "deleting"), ("1d", "finished"):
        timeline.advance(delay)
        for page in shown(operator), operator.get(OPERATIONS):
            assert f'is-{status}">{status}<' in page.text
            assert ("is-finished" in page.text) == (status == "finished")
        assert ("hx-trigger" in shown(operator).text.partition('id="progress"')[2][:200]) == (
            status != "finished"
        )


def test_an_operation_says_which_pause_it_waits_on(region, operator):
    act(region, "freeze", selector="tenant=acme")
    pause_region(region, actor=TESTER)
    assert "Lifecycle is paused in region default" in text_of(shown(operator))
    scheduler.pause()
    assert "nothing runs until" in resume_region(region, actor=TESTER)
    assert "The whole Scheduler is paused" in text_of(shown(operator))


def test_a_discarded_preview_of_ticked_journals_reads_so_and_offers_no_undo(operator, names):
    send(operator, "", journal=names[:2], action="freeze")
    page = press(operator, "stop")
    assert "is-discarded" in page.text and "Undo…" not in page.text
    assert "Freeze chosen journals" in text_of(operator.get(OPERATIONS))


def test_the_preview_of_an_undo_says_what_it_does_and_is_offered_once(region, operator, timeline, names):
    revision = put(region, spec("new/one"), spec(names[0], tenant="moved"))
    preview = operator.post(f"/admin/journals/change/revision/{revision}/undo/", follow=True)
    assert "delete 1 journal and change 1 back" in text_of(preview)

    deletion = act(region, "delete", selector="tenant=acme", after="2d").operation
    timeline.settle()
    assert "Undo…" in shown(operator).text
    preview = text_of(press(operator, "undo"))
    assert "cancel 2 timers" in preview and "Its timer is cancelled" in preview and "No change" not in preview
    press(operator, "confirm")
    timeline.settle()
    assert "Undo…" not in shown(operator, deletion).text


def test_an_action_on_one_journal_is_for_the_revision_that_was_shown(region, operator, names):
    opened = operator.get(f"{JOURNALS}action/?journal={names[0]}&action=delete").context["one"].mod_revision
    put(region, spec(names[0], tenant="keep"))
    conflict = send(operator, f"journal={names[0]}", action="delete", revision=opened)
    assert "was expected" in text_of(conflict) and states() == {"active"}
    done = send(
        operator, f"journal={names[0]}", action="delete", revision=conflict.context["one"].mod_revision
    )
    assert "Delete has begun, and removal follows" in text_of(done)


def test_all_matches_keeps_the_lists_conditions(region, operator, names):
    act(region, "freeze", names[0])
    assert "Delete 1 journal" in text_of(send(operator, "where=state%3Dfrozen", all="on", action="delete"))


def test_a_prune_shows_its_figures_and_asks_for_the_count(region, operator, timeline, disk):
    put(region, disk.journal("team/a"))
    disk.plant("team/a", 0, 10, 20, 30)
    preview = text_of(send(operator, "journal=team/a", action="prune"))
    assert "Would remove 2 fragment(s), 20 B" in preview and "no undo" in preview
    for typed in "", "2":
        assert press(operator, "confirm", count=typed).status_code == 400
    timeline.settle()
    assert len(disk.paths()) == 3
    press(operator, "confirm", count=" 1 ")
    timeline.settle()
    page = shown(operator).text
    assert (len(disk.paths()), "Receipt " in page, "Undo…" in page) == (1, True, False)


def test_cancelling_a_policys_timer_asks_first(region, operator, timeline, names):
    add_policy(region, "purge", selector="tenant=acme", action="delete", after="9d")
    timeline.settle()
    question = operator.post(UPCOMING, {"timer": Timer.objects.get(group=names[0]).pk, "do": "cancel"})
    assert "exempts 1 journal from policy purge" in text_of(question) and len(waiting()) == 3
    assert "Cancelled 1 timer" in text_of(agree(operator, question))

    everything = {"all": "on", "action": "cancel"}
    previewed = operator.post(f"{JOURNALS}action/", everything).context["previewed"]
    question = send(operator, "", previewed=previewed, **everything)
    assert "exempts 2 journals" in text_of(question) and "matches everything" in text_of(question)
    assert "--" not in text_of(question) and len(waiting()) == 2
    agree(operator, question)
    assert waiting() == []


def test_run_now_retries_a_failed_timer_and_says_when_nothing_can_run(region, operator, timeline, names):
    act(region, "delete", names[0], after="1h")
    act(region, "hold", names[0])
    timeline.advance("1h")
    act(region, "release", names[0])
    pause_region(region, actor=TESTER)
    form = {"timer": Timer.objects.get(group=names[0]).pk, "do": "run"}
    assert "Retrying 1 timer, but lifecycle is paused" in text_of(operator.post(UPCOMING, form, follow=True))
    resume_region(region, actor=TESTER)
    timeline.settle()
    assert state(names[0]) == "deleting"
    assert "already run" in text_of(operator.post(UPCOMING, form))


def test_timers_are_found_by_prefix_and_author_and_counted_on_day_30(region, operator, names):
    put(region, spec("other/one"))
    act(region, "delete", names[0], after="30d")
    act(region, "freeze", "other/one", after="1d", actor=Actor.unlimited("Bob"))
    for query, journal in ("prefix=acme/", names[0]), ("author=bo", "other/one"):
        assert [timer.journal for timer in operator.get(f"{UPCOMING}?{query}").context["window"].rows] == [
            journal
        ]
    assert due_by_day(list_timers(actor=TESTER), 30)[-1][1] == {"delete": 1}


def test_a_request_is_shown_whole_and_approved_by_someone_else(region, operator, timeline, names):
    set_threshold(region, 1, actor=TESTER)
    send(operator, "selector=tenant=acme", all="on", action="delete", reason="<b>gone</b>")
    assert "is waiting for a second person" in text_of(press(operator, "confirm"))
    address = f"/admin/journals/approval/{Approval.objects.get().pk}/"
    assert ">Approve<" not in operator.get(f"{address}change/").text
    assert operator.post(f"{address}approve/").status_code == 403
    assert signed_in("viewer").post(f"{address}approve/").status_code == 403
    assert "Delete 3 journals" in text_of(operator.get("/admin/journals/approval/?state=pending"))

    bob = signed_in("operator", name="bob")
    page = bob.get(f"{address}change/").text
    assert all(name in page for name in names) and "&lt;b&gt;gone" in page
    assert "has started" in text_of(bob.post(f"{address}approve/", follow=True))
    timeline.settle()
    assert states() == {"deleting"}
