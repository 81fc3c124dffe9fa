"""A region's changes and deleted journals, and restoring a journal from them."""

from typing import Any

from django import forms
from django.http import HttpResponse

from journals.access.actors import Role
from journals.admin.fields import Parsed, reason_field, text_field
from journals.admin.navigation import DELETED, HISTORY, encode_query
from journals.admin.pages import Page, Routes, errors_shown_on, found, view
from journals.admin.paging import paginate
from journals.catalog import history
from journals.catalog.deleted import list_deleted
from journals.catalog.history_search import KINDS, HistorySearch, name_contains, summarize
from journals.errors import Conflict
from journals.models import Change
from journals.spec.selectors import EVERYTHING, parse_selector
from journals.templatetags.almanac import diff_list, differences


class RestoreForm(forms.Form):
    # The journal's revision as the page showed it, or 0 if it did not exist.
    expected_revision = forms.IntegerField(min_value=0, widget=forms.HiddenInput)
    reason = reason_field()


class SearchForm(forms.Form):
    name = text_field("Part of a name", label="Name")
    selector = Parsed(parse_selector, "env=prod, tenant=acme", required=False)
    by = text_field("A user, a token or a policy", label="Changed by")
    kind = forms.ChoiceField(
        choices=[("", "Any"), *((kind, kind.capitalize()) for kind in KINDS)], required=False
    )


@view(HISTORY)
def change_list(page: Page) -> HttpResponse:
    """A row for each revision, or for each change once one journal or one revision is chosen."""
    journal, revision = page.query("journal"), page.number("revision")
    typed = {name: page.query(name) for name in SearchForm.base_fields}
    form = SearchForm(typed)
    context: dict[str, Any] = {
        "form": form,
        "name": journal,
        "revision": revision,
        "filters": encode_query(**typed),
    }
    if not form.is_valid():
        return page.render("history", status=400, **context)
    name_part, selector, by, kind = form.cleaned_data.values()
    search = HistorySearch(page.region, page.actor, journal, name_part, selector or EVERYTHING, by, kind)
    changes = search.changes.filter(revision=revision) if revision else search.changes
    if journal or revision:
        window = paginate(page, changes, "-revision", "-id")
        gone = journal and list_deleted(page.region, actor=page.actor).filter(name=journal).first()
        return page.render("history", search=search, window=window, gone=gone, **context)
    window = paginate(page, changes.values_list("revision", named=True).distinct(), "-revision")
    revisions = summarize(changes, [row.revision for row in window.rows])
    return page.render("history", search=search, window=window, revisions=revisions, **context)


@view(HISTORY)
def diff(page: Page, pk: int) -> HttpResponse:
    """A creation or a deletion lists a whole spec, so it is fetched only when it is unfolded."""
    change = found(history.list_changes(actor=page.actor, region=page.region), pk)
    return HttpResponse(diff_list(differences(change)))


@view(HISTORY, get=Role.OPERATOR, post=Role.OPERATOR)
def restore(page: Page) -> HttpResponse:
    name, revision = page.query("journal"), page.number("revision")
    if before := page.number("before"):
        revision = before - 1
    form, is_outdated = RestoreForm(page.posted), False
    if form.is_valid():
        with errors_shown_on(form):
            try:
                history.restore(page.region, name, revision, actor=page.actor, **form.cleaned_data)
                return page.done(f"Journal {name} is restored.", "journal_by_name", name=name)
            except Conflict:
                is_outdated = True
    plan = history.restore(page.region, name, revision, actor=page.actor, preview=True)
    step = next(iter(plan.steps), None)
    return page.render(
        "restore", "Restore", name=name, revision=revision, form=form, step=step, is_outdated=is_outdated
    )


@view(DELETED)
def deleted_list(page: Page) -> HttpResponse:
    name = page.query("name")
    gone = list_deleted(page.region, actor=page.actor).filter(name_contains("name", name))
    return page.render("deleted", name=name, window=paginate(page, gone, "-revision", "-id"))


PAGES: Routes = {
    Change: [
        ("", change_list, "journals_change_changelist"),
        ("<int:pk>/diff/", diff, "change_diff"),
        ("restore/", restore, "restore"),
        ("deleted/", deleted_list, "deleted_journals"),
    ],
}
