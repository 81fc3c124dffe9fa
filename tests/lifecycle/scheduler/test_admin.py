"""The page as lifecycle ships it, on a site of its own: the project's has other rules for who may do what."""

import pytest
from django.contrib.auth.models import Permission
from django.urls import path, reverse
from unfold.sites import UnfoldAdminSite

from lifecycle.admin import TransitionAdmin
from lifecycle.models import Transition
from tests.lifecycle.scheduler.conftest import keys

site = UnfoldAdminSite()
site.register(Transition, TransitionAdmin)
urlpatterns = [path("admin/", site.urls)]
pytestmark = pytest.mark.urls(__name__)

LIST = "admin:lifecycle_transition_changelist"


@pytest.fixture(autouse=True)
def plain_unfold(settings):
    settings.UNFOLD = {}


@pytest.fixture(autouse=True)
def rows(scheduler):
    def fail(_):
        raise ValueError("<b>why</b>")

    scheduler.after("failed", 0, scheduler.handler("fail", max_attempts=1)(fail))
    scheduler.settle()
    scheduler.after("<i>pending</i>", 60, "record")
    return {row.state: row for row in scheduler.transitions}


def sign_in(client, users, *permissions):
    user = users.objects.create_user("operator", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    client.force_login(user)
    return client


@pytest.fixture
def operator(client, django_user_model):
    return sign_in(client, django_user_model, "change_transition")


def button(row, action):
    return reverse("admin:lifecycle_transition_act", args=[row.id, action])


def test_pages_show_keys_and_errors_as_text(operator, rows):
    page = operator.get(reverse(LIST)).text
    assert "&lt;i&gt;pending" in page
    assert "ValueError: &lt;b&gt;why" in page
    assert button(rows["failed"], "retry") in page
    assert button(rows["pending"], "retry") not in page
    detail = operator.get(reverse("admin:lifecycle_transition_change", args=[rows["failed"].id])).text
    assert "Traceback" in detail
    assert "<b>why" not in detail


def test_buttons_run_now_and_retry(operator, scheduler, rows):
    assert "Retrying 1 transition." in operator.post(button(rows["failed"], "retry"), follow=True).text
    assert scheduler.pending_count() == 2
    operator.post(button(rows["pending"], "run_now"))
    scheduler.settle()
    assert keys(scheduler.ran) == ["<i>pending</i>"]


def test_cancel_asks_first_and_a_get_changes_nothing(operator, scheduler, rows):
    url = button(rows["pending"], "cancel")
    assert operator.get(url, {"confirmed": ""}).status_code == 405
    assert "1 transition will never run" in operator.post(url).text
    assert scheduler.pending_count() == 1
    operator.post(url, {"confirmed": ""})
    assert scheduler.pending_count() == 0


def test_a_button_from_before_a_replacement_leaves_the_new_transition_alone(operator, scheduler, rows):
    scheduler.after(rows["pending"].key, 120, "record")
    page = operator.post(button(rows["pending"], "cancel"), {"confirmed": ""}, follow=True).text
    assert ("was replaced" in page, scheduler.pending_count()) == (True, 1)


def test_a_bulk_action_says_what_it_did_not_apply_to(operator, rows):
    form = {"action": "retry", "index": 0, "_selected_action": [row.id for row in rows.values()]}
    page = operator.post(reverse(LIST), form, follow=True).text
    assert "Retrying 1 transition." in page
    assert "1 transition had not failed." in page


def test_the_pause_switch(operator, scheduler):
    url = reverse("admin:lifecycle_transition_pause")
    assert 'name="resume"' in operator.post(url, {"scheduler": scheduler.name}, follow=True).text
    assert scheduler.is_paused()
    operator.post(url, {"scheduler": scheduler.name, "resume": ""})
    assert not scheduler.is_paused()


@pytest.mark.parametrize(("permissions", "status"), [([], 403), (["view_transition"], 200)])
def test_nothing_changes_without_the_change_permission(
    client, django_user_model, scheduler, rows, permissions, status
):
    sign_in(client, django_user_model, *permissions)
    page = client.get(reverse(LIST))
    assert (page.status_code, "formaction" in page.text) == (status, False)
    assert client.post(button(rows["pending"], "cancel"), {"confirmed": ""}).status_code == 403
    assert client.post(reverse("admin:lifecycle_transition_pause"), {"scheduler": "test"}).status_code == 403
    client.post(
        reverse(LIST),
        {"action": "cancel", "index": 0, "_selected_action": rows["pending"].id, "confirmed": ""},
    )
    assert (scheduler.pending_count(), scheduler.is_paused()) == (1, False)


def test_a_protected_handlers_transition_is_not_cancelled(operator, scheduler):
    scheduler.after("vital", 60, scheduler.handler("vital", protected=True)(lambda _: None))
    form = {"action": "cancel", "index": 0, "confirmed": ""}
    form["_selected_action"] = [row.id for row in scheduler.transitions]
    page = operator.post(reverse(LIST), form, follow=True).text
    assert ("Kept 1 transition" in page, "Cancelled 2 transitions" in page) == (True, True)
    assert [row.key for row in scheduler.transitions] == ["vital"]
