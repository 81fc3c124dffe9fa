"""What the server does for every form and address."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django import forms
from django.contrib.auth.models import User
from django.db import connection
from django.http import QueryDict
from django.test import RequestFactory

from journals.admin import journal_page, submissions
from journals.admin.editing import EditForm
from journals.admin.navigation import DASHBOARD
from journals.admin.pages import Page, errors_shown_on
from journals.catalog.regions import add_region
from journals.models import Change
from tests.admin.conftest import JOURNALS, hidden_fields, text_of
from tests.admin.test_journal_page import values

ADD = f"{JOURNALS}add/"


def test_a_form_sent_again_has_the_first_outcome_and_a_new_page_is_a_new_request(operator):
    form = values(operator.get(ADD)) | {"name": "shop/orders", "once": "1"}
    for _ in range(2):
        assert "Journal shop/orders is created" in operator.post(ADD, form, follow=True).text
    assert "already exists" in operator.post(ADD, form | {"once": "2"}).text


def test_a_form_that_was_refused_can_be_sent_again(operator):
    form = values(operator.get(ADD)) | {"name": "shop/orders", "once": "1"}
    assert "no region" in operator.post(f"{ADD}?region=eu", form).text
    add_region("eu")
    assert operator.post(f"{ADD}?region=eu", form).status_code == 302


@pytest.mark.django_db(transaction=True)
def test_a_repeat_waits_for_the_first_to_finish(operator, monkeypatch):
    form = values(operator.get(ADD)) | {"name": "shop/orders", "once": "1"}
    apply, sleep, waiting = journal_page.apply, submissions.time.sleep, Event()
    monkeypatch.setattr(submissions.time, "sleep", lambda seconds: waiting.set() or sleep(seconds))
    monkeypatch.setattr(journal_page, "apply", lambda *it, **more: waiting.wait(60) and apply(*it, **more))

    def post(_):
        try:
            return operator.post(ADD, form).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(post, range(2))) == [302, 302]
    assert Change.objects.count() == 1


def test_a_change_that_lands_while_a_save_waits_for_the_lock_is_a_conflict():
    class Form(EditForm):
        mine, theirs = forms.CharField(), forms.CharField()

    form = Form(QueryDict("mine=typed&theirs=old"), {"mine": "old", "theirs": "old"})
    assert form.is_valid()
    with errors_shown_on(form):
        form.require_unchanged({"mine": "old", "theirs": "new"})
    assert "theirs is now “new”" in form.non_field_errors()[0]
    assert Form(form.data, {"mine": "old", "theirs": "new"}).is_valid()
    assert (form["mine"].value(), form["theirs"].value()) == ("typed", "new")


def test_an_answer_is_only_to_the_question_that_was_shown(operator):
    def ask(data, question):
        request = RequestFactory().post("/", data)
        request.user = User.objects.get()
        return Page(request, DASHBOARD).ask(question, "Exempt")

    asked = ask({"timer": ["1", "2"]}, "Exempt 2 journals?")
    answer = hidden_fields(asked)
    assert answer["timer"] == ["1", "2"]
    assert ask(answer, "Exempt 2 journals?") is None
    assert "Exempt 3 journals?" in text_of(ask(answer, "Exempt 3 journals?"))


def test_a_parameter_given_twice_is_refused(operator):
    response = operator.get(f"{JOURNALS}?selector=tenant=a&selector=env=prod")
    assert response.status_code == 400 and "more than once" in response.text


def test_the_region_is_kept_through_pages_that_have_none(administrator):
    add_region("eu")
    page = administrator.get(f"{JOURNALS}?region=eu")
    for title in "Dashboard", "Regions", "Tokens", "Users", "Journals":
        [link] = [
            item["link"]
            for group in page.context["sidebar_navigation"]
            for item in group["items"]
            if item["title"] == title
        ]
        page = administrator.get(link)
    assert page.context["page"].region.name == "eu"
