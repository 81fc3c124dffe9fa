"""A region's changes, and restoring a journal to one of them."""

from django import forms
from django.http import HttpResponse

from journals.access.actors import Role
from journals.admin.fields import reason_field
from journals.admin.navigation import HISTORY
from journals.admin.pages import Page, Routes, errors_shown_on, found, sentence, view
from journals.admin.paging import paginate
from journals.catalog import history
from journals.models import Change
from journals.spec.errors import SpecError
from journals.templatetags.almanac import diff_list, differences


class ReasonForm(forms.Form):
    reason = reason_field()


@view(HISTORY)
def change_list(page: Page) -> HttpResponse:
    name, revision = page.query("journal"), page.number("revision")
    try:
        changes = history.list_changes(actor=page.actor, region=page.region, journal=name)
    except SpecError as error:
        return page.render("history", status=400, name=name, problem=sentence(error.problem))
    if revision:
        changes = changes.filter(revision=revision)
    return page.render(
        "history", name=name, revision=revision, window=paginate(page, changes, "-revision", "-id")
    )


@view(HISTORY)
def diff(page: Page, pk: int) -> HttpResponse:
    """A creation or a deletion lists a whole spec, so it is fetched only when it is unfolded."""
    change = found(history.list_changes(actor=page.actor, region=page.region), pk)
    return HttpResponse(diff_list(differences(change)))


@view(HISTORY, get=Role.OPERATOR, post=Role.OPERATOR)
def restore(page: Page) -> HttpResponse:
    name, revision = page.query("journal"), page.number("revision")
    form = ReasonForm(page.posted)
    if form.is_valid():
        with errors_shown_on(form):
            history.restore(page.region, name, revision, actor=page.actor, **form.cleaned_data)
            return page.done(f"Journal {name} is restored.", "journal_by_name", name=name)
    plan = history.restore(page.region, name, revision, actor=page.actor, preview=True)
    return page.render("restore", "Restore", name=name, form=form, plan=plan)


PAGES: Routes = {
    Change: [
        ("", change_list, "journals_change_changelist"),
        ("<int:pk>/diff/", diff, "change_diff"),
        ("restore/", restore, "restore"),
    ],
}
