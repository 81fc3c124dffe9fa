"""Saved selectors, counted as the page is shown."""

from django import forms
from django.http import HttpResponse

from journals.access.actors import Role
from journals.admin.editing import EditForm
from journals.admin.fields import selector_field
from journals.admin.navigation import SELECTORS
from journals.admin.pages import Page, Routes, errors_shown_on, found, view
from journals.admin.paging import paginate
from journals.catalog.browsing import Search, Tally, capped_count
from journals.errors import NotFound
from journals.models import Selector
from journals.policies import list_policies
from journals.policies.selectors import delete_selector, list_selectors, save_selector

IN_THE_PANEL = 10


class SelectorForm(EditForm):
    name = forms.CharField()
    selector = selector_field(required=False, help_text="Empty for every journal.")
    description = forms.CharField(required=False)


@view(SELECTORS)
def selector_list(page: Page) -> HttpResponse:
    window = paginate(page, list_selectors(actor=page.actor, region=page.region), "name")
    return page.render("selectors", window=window, rows=[_counted(page, saved) for saved in window.rows])


@view(SELECTORS)
def panel(page: Page) -> HttpResponse:
    selectors = list_selectors(actor=page.actor, region=page.region)[:IN_THE_PANEL]
    return page.render_part("parts/saved_selectors", rows=[_counted(page, saved) for saved in selectors])


def _counted(page: Page, saved: Selector) -> tuple[Selector, Tally]:
    return saved, capped_count(Search(page.region, page.actor, saved.parsed).journals)


@view(SELECTORS, get=Role.OPERATOR, post=Role.OPERATOR)
def edit(page: Page, pk: int | None = None) -> HttpResponse:
    initial = {"selector": page.query("selector")}
    if pk is not None:
        saved = found(list_selectors(actor=page.actor), pk)
        page.region = saved.region
        initial = _values_of(saved)
    form = SelectorForm(page.posted, initial)
    form.fields["name"].disabled = pk is not None

    def check(stored: Selector | None) -> None:
        if pk is not None:
            if not stored:
                raise NotFound(f"saved selector {initial['name']} has been deleted")
            form.require_unchanged(_values_of(stored))

    if form.is_valid():
        with errors_shown_on(form):
            name, text, description = form.cleaned_data.values()
            save_selector(
                page.region,
                name,
                text,
                actor=page.actor,
                description=description,
                replace=pk is not None,
                check=check,
            )
            return page.done(f"Selector {name} is saved.", SELECTORS.route)
    users = list_policies(actor=page.actor).filter(saved_selector=pk, enabled=True) if pk else ()
    note = users and f"These policies act on a change at once: {', '.join(map(str, users))}."
    return page.render("form", initial.get("name", "New selector"), form=form, submit="Save", note=note or "")


def _values_of(saved: Selector) -> dict[str, str]:
    return {"name": saved.name, "selector": saved.text, "description": saved.description}


@view(SELECTORS, get=None, post=Role.OPERATOR)
def delete(page: Page, pk: int) -> HttpResponse:
    saved = found(list_selectors(actor=page.actor), pk)
    delete_selector(saved, actor=page.actor)
    return page.done(f"Selector {saved} is deleted.", SELECTORS.route, region=saved.region)


PAGES: Routes = {
    Selector: [
        ("", selector_list, "journals_selector_changelist"),
        ("panel/", panel, "saved_selectors"),
        ("add/", edit, "journals_selector_add"),
        ("<int:pk>/change/", edit, "journals_selector_change"),
        ("<int:pk>/delete/", delete, "journals_selector_delete"),
    ],
}
