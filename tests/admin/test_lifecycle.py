"""Actions, operations, timers, policies and the dashboard, on the mock clock."""

import pytest

from journals.admin.editing import as_posted
from journals.models import Change, Journal, Operation, Policy, Selector, Timer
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


@pytest.mark.parametrize(
    "query",
    ["", "selector=tenant=", "state=active", "selector=tenant=&prefix=acme/", "selector=tenant=&name=one"],
)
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
    assert "720h" not in preview.text


def test_a_bad_delay_keeps_its_form(operator):
    response = act(operator, "journal=acme/one", action="freeze", after="soon", reason="typed")
    assert "is not a duration" in response.context["form"].errors["after"][0]
    assert 'value="typed"' in response.text


def test_a_bulk_cancel_acts_on_the_previewed_journals_and_no_others(region, operator):
    act(operator, "journal=acme/one", action="delete", after="7d")
    everything = {"all": "on", "action": "cancel"}
    preview = operator.post(f"{JOURNALS}action/?selector=tenant=acme", everything)
    assert "2 journals, with 1 timer waiting" in preview.text
    put(region, spec("acme/late", tenant="acme"))
    for name in "acme/late", "acme/two":
        act(operator, f"journal={name}", action="delete")

    assert "The form is incomplete" in act(operator, "selector=tenant=acme", **everything).text
    done = act(operator, "selector=tenant=acme", previewed=preview.context["previewed"], **everything)
    assert "Cancelled for 2 journals." in done.text
    assert [timer.journal for timer in Timer.objects.all() if timer.journal] == ["acme/late"]
    assert (states()["acme/two"], states()["acme/late"]) == ("active", "deleting")


def test_a_whole_revision_is_undone_from_history(region, operator, timeline):
    revision = put(region, spec("wrong/one"), spec("wrong/two"))
    operator.post(f"/admin/journals/change/revision/{revision}/undo/")
    press(operator, "confirm")
    timeline.settle()
    assert set(states()) == {"acme/one", "acme/two", "other/one"}


def test_a_ticked_timer_is_brought_forward_and_the_others_wait(operator, timeline):
    for name in "acme/one", "acme/two":
        act(operator, f"journal={name}", action="freeze", after="7d")
    form = {"timer": Timer.objects.get(group="acme/two").pk, "do": "run"}
    question = operator.post(f"{JOURNALS}upcoming/", form)
    assert "freeze acme/two, due" in question.text
    operator.post(f"{JOURNALS}upcoming/", dict(question.context["fields"]))
    timeline.settle()
    assert (states()["acme/one"], states()["acme/two"]) == ("active", "frozen")


def test_timers_with_one_due_time_are_paged_without_loss(region, operator, timeline):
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
    for line in "overdue 1 timer in default", "paused Lifecycle in default", "paused Policy purge":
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


def filled(response, **typed):
    form = response.context["form"]
    return as_posted({field.name: field.value() for field in form}) | {"opened": form.opened} | typed


def test_a_stale_policy_form_keeps_both_edits_and_saves_neither_unseen(operator):
    form = {"name": "cool", "selector": "tenant=acme", "action": "freeze", "after": "3d"}
    opened = operator.post(f"{POLICIES}add/", form, follow=True)
    address = opened.request["PATH_INFO"]
    operator.post(address, filled(opened, selector="tenant=other"))

    conflict = operator.post(address, filled(opened, after="9d"))
    assert "selector is now “tenant=other”" in conflict.text
    assert Policy.objects.get().after.days == 3
    operator.post(address, filled(conflict))
    assert (Policy.objects.get().selector, Policy.objects.get().after.days) == ("tenant=other", 9)


def test_a_stale_selector_form_does_not_put_the_old_selector_back(operator):
    operator.post("/admin/journals/selector/add/", {"name": "mine", "selector": "tenant=acme"})
    address = f"/admin/journals/selector/{Selector.objects.get().pk}/change/"
    opened = operator.get(address)
    operator.post(address, filled(opened, selector="tenant=other"))
    operator.post(address, filled(operator.post(address, filled(opened, description="typed"))))
    assert list(Selector.objects.values_list("text", "description")) == [("tenant=other", "typed")]


def test_a_policy_is_enabled_only_as_it_was_simulated(operator):
    operator.post(f"{POLICIES}add/", {"name": "cool", "selector": "tenant=acme", "action": "freeze"})
    address = f"{POLICIES}{Policy.objects.get().pk}/"
    seen = operator.get(f"{address}forecast/").context["seen"]
    Policy.objects.update(action="delete")
    assert "changed after it was simulated" in operator.post(f"{address}enable/", {"seen": seen}).text
    assert not Policy.objects.get().enabled


def test_history_gives_a_created_spec_when_it_is_unfolded(operator):
    address = f"/admin/journals/change/{Change.objects.get(journal='acme/one').pk}/diff/"
    assert address in operator.get("/admin/journals/change/?revision=2").text
    assert "<ins>acme</ins>" in operator.get(address).text


def test_cancelling_a_removal_on_the_scheduler_page_puts_the_journal_back(administrator):
    act(administrator, "journal=acme/one", action="delete")
    removal = Timer.objects.get(group="acme/one")
    administrator.post(f"/admin/lifecycle/transition/{removal.pk}/do/cancel/", {"confirmed": "yes"})
    assert states()["acme/one"] == "active"
