"""One journal: its form, its route, its future and its past."""

from typing import Any

from django.http import HttpResponse, HttpResponseRedirect

from journals.access.actors import Role
from journals.admin.acting import ACTIONS
from journals.admin.journal_form import NEW_SPEC, JournalForm, NewJournalForm, texts_of
from journals.admin.navigation import HISTORY, JOURNALS
from journals.admin.pages import Page, Routes, errors_shown_on, view
from journals.admin.search import with_label
from journals.catalog.applying import apply, plan_apply
from journals.catalog.history import list_changes
from journals.catalog.reads import find_journal, select
from journals.catalog.steps import Draft
from journals.control.explaining import explain
from journals.control.scheduling import create_pending
from journals.errors import Conflict, NotFound
from journals.models import Journal, JournalState
from journals.spec.journal_pb2 import JournalSpec, Route
from journals.spec.selectors import EVERYTHING
from journals.spec.trees import write_tree

CHANGES_SHOWN = 10


@view(JOURNALS)
def by_name(page: Page) -> HttpResponse:
    """A journal that is gone still has its history."""
    name = page.query("name")
    if journal := _current(page, name):
        return HttpResponseRedirect(page.url("journals_journal_change", journal.pk))
    return HttpResponseRedirect(page.url(HISTORY.route, journal=name))


@view(JOURNALS, get=Role.OPERATOR, post=Role.OPERATOR)
def add(page: Page) -> HttpResponse:
    like = page.query("like")
    spec = _copy_of(find_journal(page.region, like, actor=page.actor)) if like else NEW_SPEC
    form = NewJournalForm(page.posted, initial={**texts_of(spec), "name": like})
    if form.is_valid():
        with errors_shown_on(form):
            name, after = form.cleaned_data["name"], form.cleaned_data["after"]
            if after or form.cleaned_data["pending"]:
                create_pending(page.region, form.spec(name), actor=page.actor, after=after, **form.options())
            else:
                apply(page.region, [form.edit()], actor=page.actor, **form.options())
            return page.done(f"Journal {name} is created.", "journal_by_name", name=name)
    return page.render("journal_add", "New journal", form=form)


def _copy_of(journal: Journal) -> JournalSpec:
    """A freeze is something done to one journal, so a copy starts with the flags from before it."""
    spec = Draft.spared(journal).spec
    if journal.flags_before_freeze is not None:
        spec.flags = journal.flags_before_freeze
    return spec


@view(JOURNALS, post=Role.OPERATOR)
def change(page: Page, pk: int) -> HttpResponse:
    if page.posted is None:
        journal = _by_id(page, pk)
        return _show(page, journal.name, journal, JournalForm.of(journal))
    # A save goes by name, since the row may have been deleted, or deleted and made again.
    form, name = JournalForm(page.posted), page.posted.get("name", "")
    if form.is_valid():
        with errors_shown_on(form):
            try:
                plan = apply(page.region, [form.edit()], actor=page.actor, **form.options())
            except Conflict:
                return _show_conflict(page, name, form)
            message = f"Saved as revision {plan.revision}." if plan.steps else "Nothing was changed."
            return page.done(message, "journal_by_name", name=name)
    return _show(page, name, _current(page, name), form)


def _by_id(page: Page, pk: int) -> Journal:
    region_id = Journal.objects.filter(pk=pk).values_list("region_id", flat=True).first()
    for region in page.regions:
        if region.pk == region_id and (journal := select(region, actor=page.actor).filter(pk=pk).first()):
            page.region = region
            return journal
    raise NotFound(f"there is no journal with the id {pk}; a deleted journal is still in History")


def _current(page: Page, name: str) -> Journal | None:
    try:
        return find_journal(page.region, name, actor=page.actor)
    except NotFound:
        return None


def _show_conflict(page: Page, name: str, stale: JournalForm) -> HttpResponse:
    journal = _current(page, name)
    form = stale.rebased(journal)
    steps = plan_apply(page.region, [form.edit()], actor=page.actor).steps if form.is_valid() else []
    conflict = {"diff": steps[0].diff() if steps else []}
    return _show(page, name, journal, form, conflict=conflict)


def _show(page: Page, name: str, journal: Journal | None, form: JournalForm, **context: Any) -> HttpResponse:
    if journal:
        spec = journal.spec
        context |= {
            "actions": ACTIONS,
            "is_deleting": journal.state == JournalState.DELETING,
            "labels": [
                (label, value, page.url(JOURNALS.route, selector=with_label(EVERYTHING, label, value).text))
                for label, value in journal.labels
            ],
            "suspend": spec.suspend,
            "route": _members(Route.FromString(journal.encoded_route)),
            "yaml": write_tree([(spec, journal.mod_revision)]),
            "upcoming": explain(page.region, name, actor=page.actor),
            "changes": list(list_changes(actor=page.actor, region=page.region, journal=name)[:CHANGES_SHOWN]),
        }
    return page.render("journal", name, journal=journal, form=form, **context)


def _members(route: Route) -> list[dict[str, object]]:
    endpoints = dict(enumerate(route.endpoints))
    return [
        {
            "name": f"{member.zone}/{member.suffix}",
            "primary": n == route.primary,
            "endpoint": endpoints.get(n, ""),
        }
        for n, member in enumerate(route.members)
    ]


PAGES: Routes = {
    Journal: [
        ("add/", add, "journals_journal_add"),
        ("named/", by_name, "journal_by_name"),
        ("<int:pk>/change/", change, "journals_journal_change"),
    ],
}
