"""Actions, operations, transitions, policies and the dashboard, on the mock clock."""

import pytest

from journals.models import Journal, Operation, Policy, Timer
from tests.admin.conftest import JOURNALS, text_of
from tests.support.journals import put, spec

POLICIES = "/admin/journals/policy/"


@pytest.fixture(autouse=True)
def journals(region, timeline):
    put(region, spec("acme/one", tenant="acme"), spec("acme/two", tenant="acme"), spec("other/one"))


def states():
    return dict(Journal.objects.values_list("name", "state"))


def act(client, query, **form):
    return client.post(f"{JOURNALS}action/?{query}", {"go": "", **form}, follow=True)


def press(client, button, **form):
    operation = Operation.objects.latest("id")
    return client.post(f"/admin/journals/operation/{operation.pk}/{button}/", form, follow=True)


@pytest.mark.parametrize("query", ["selector=tenant=acme", "prefix=acme/", "name=ACME&state=active"])
def test_select_all_acts_on_the_previewed_journals_and_no_others(query, region, operator, timeline):
    assert "Delete 2 journals" in text_of(act(operator, query, all="on", action="delete"))
    timeline.settle()
    assert set(states().values()) == {"active"}
    put(region, spec("acme/late", tenant="acme"))
    press(operator, "confirm")
    timeline.settle()
    assert {name for name, state in states().items() if state == "deleting"} == {"acme/one", "acme/two"}


def test_no_ticks_is_not_every_journal(operator):
    assert "No journal is selected" in act(operator, "", action="delete").text
    assert not Operation.objects.exists()


@pytest.mark.parametrize("query", ["", "selector=tenant="])
def test_deleting_by_a_wildcard_needs_consent(query, operator):
    assert 'name="allow_wildcard"' in act(operator, query, all="on", action="delete").text
    assert press(operator, "confirm").status_code == 400
    assert press(operator, "confirm", allow_wildcard="on").context["operation"].state == "running"


def test_a_stopped_operation_leaves_the_rest(operator, timeline):
    act(operator, "", journal=["acme/one", "acme/two"], action="freeze")
    press(operator, "confirm")
    assert "2 cancelled" in text_of(press(operator, "stop"))
    timeline.settle()
    assert set(states().values()) == {"active"}


def test_an_update_is_typed_as_yaml(operator):
    act(operator, "journal=acme/one", action="update", update="labels.tier: 007\r\nlabels.tenant: null")
    assert Journal.objects.get(name="acme/one").labels == (("tier", "007"),)


def test_the_preview_of_an_update_shows_what_it_sets(operator):
    update = "labels.tenant: null\nfragment.retention: 30d"
    preview = act(operator, "prefix=acme/", all="on", action="update", update=update)
    assert "labels.tenant: (removed)" in preview.text and "<ins>30d</ins>" in preview.text


def test_a_bad_delay_keeps_its_form(operator):
    response = act(operator, "journal=acme/one", action="freeze", after="soon", reason="typed")
    assert "is not a duration" in response.context["form"].errors["after"][0]
    assert 'value="typed"' in response.text


def test_a_bulk_cancel_calls_off_deletions_in_their_grace(operator):
    act(operator, "journal=acme/one", action="delete")
    assert states()["acme/one"] == "deleting"
    assert "Cancelled for 1 journal." in act(operator, "selector=tenant=acme", all="on", action="cancel").text
    assert states()["acme/one"] == "active"


def test_a_whole_revision_is_undone_from_history(region, operator, timeline):
    revision = put(region, spec("wrong/one"), spec("wrong/two"))
    operator.post(f"/admin/journals/change/revision/{revision}/undo/")
    press(operator, "confirm")
    timeline.settle()
    assert set(states()) == {"acme/one", "acme/two", "other/one"}


def test_a_ticked_transition_is_brought_forward_and_the_others_wait(operator, timeline):
    for name in "acme/one", "acme/two":
        act(operator, f"journal={name}", action="freeze", after="7d")
    operator.post(f"{JOURNALS}upcoming/", {"timer": Timer.objects.get(group="acme/two").pk, "do": "run"})
    timeline.settle()
    assert (states()["acme/one"], states()["acme/two"]) == ("active", "frozen")


def test_transitions_with_one_due_time_are_paged_without_loss(region, operator, timeline):
    put(region, *(spec(f"many/{number}") for number in range(70)))
    act(operator, "prefix=many/", all="on", action="freeze", after="1d")
    press(operator, "confirm")
    timeline.settle()
    first = operator.get(f"{JOURNALS}upcoming/").context["window"]
    second = operator.get(f"{JOURNALS}upcoming/{first.next}").context["window"]
    assert len({timer.journal for timer in first.rows + second.rows}) == 70


def test_the_dashboard_shows_what_is_due_overdue_and_paused(region, operator, timeline):
    assert "All is well" in operator.get("/admin/").text
    policy = {"name": "purge", "selector": "tenant=acme", "action": "delete", "cap": 1}
    operator.post(f"{POLICIES}add/", policy)
    operator.post(f"{POLICIES}{Policy.objects.get().pk}/enable/")
    timeline.settle()
    act(operator, "journal=other/one", action="freeze", after="1h")
    act(operator, "journal=other/one", action="suspend", after="9d")
    operator.post(f"/admin/journals/region/{region.pk}/pause/")
    timeline.advance("2h")

    dashboard = operator.get("/admin/")
    for line in "overdue 1 transition in default", "paused Lifecycle in default", "paused Policy purge":
        assert line in text_of(dashboard)
    assert ", 1 suspend" in dashboard.text


def test_a_policy_is_simulated_without_being_saved(operator):
    form = {"name": "cool", "selector": "tenant=acme", "action": "freeze", "after": "3d", "simulate": ""}
    assert "Matches2 journals" in text_of(operator.post(f"{POLICIES}add/", form))
    assert not Policy.objects.exists()


def test_a_policy_survives_its_form_and_its_file(operator):
    form = {"name": "tier", "selector": "tenant=acme", "action": "update", "after": "36h", "since": "created"}
    page = operator.post(f"{POLICIES}add/", form | {"update": "labels: {tier: on, old: null}"}, follow=True)
    exported = operator.get(f"{POLICIES}export/").text
    shown = {field.name: field.value() for field in page.context["form"] if field.value()}
    assert operator.post(page.request["PATH_INFO"], shown).status_code == 302
    assert operator.get(f"{POLICIES}export/").text == exported

    operator.post(f"{POLICIES}{Policy.objects.get().pk}/delete/")
    operator.post(f"{POLICIES}import/", {"text": exported})
    assert Policy.objects.get().update == {"labels.old": None, "labels.tier": ["on"]}


def test_cancelling_a_removal_on_the_scheduler_page_puts_the_journal_back(administrator):
    act(administrator, "journal=acme/one", action="delete")
    removal = Timer.objects.get(group="acme/one")
    administrator.post(f"/admin/lifecycle/transition/{removal.pk}/do/cancel/", {"confirmed": "yes"})
    assert states()["acme/one"] == "active"
