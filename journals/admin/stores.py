"""A region's stores, and the content in them that no journal accounts for."""

from django import forms
from django.http import HttpResponse

from journals.access.actors import Role
from journals.admin.editing import EditForm
from journals.admin.navigation import STORES
from journals.admin.pages import Page, Routes, errors_shown_on, found, view
from journals.content.claims import forget_claims
from journals.content.orphans import REQUEST_SECONDS, find_orphans
from journals.content.registry import list_stores, remove_store
from journals.models.store import Store

ORPHANS_SHOWN = 200


@view(STORES)
def store_list(page: Page) -> HttpResponse:
    return page.render("stores", stores=list_stores(page.region, actor=page.actor))


@view(STORES, get=Role.OPERATOR)
def orphans(page: Page) -> HttpResponse:
    report = find_orphans(page.region, actor=page.actor, seconds=REQUEST_SECONDS)
    return page.render("orphans", "Orphans", report=report, rows=report.found[:ORPHANS_SHOWN])


@view(STORES, get=None, post=Role.ADMIN)
def remove(page: Page, pk: int) -> HttpResponse:
    store = found(list_stores(page.region, actor=page.actor), pk)
    remove_store(store, actor=page.actor)
    return page.done(f"Store {store} is removed. Its files are untouched.", STORES.route)


class ForgetForm(EditForm):
    journal = forms.CharField()


@view(STORES, get=Role.ADMIN, post=Role.ADMIN)
def forget(page: Page) -> HttpResponse:
    form = ForgetForm(page.posted, {})
    if form.is_valid():
        with errors_shown_on(form):
            places = forget_claims(page.region, name := form.cleaned_data["journal"], actor=page.actor)
            return page.done(f"Journal {name} no longer claims {', '.join(places)}", STORES.route)
    note = (
        "The journal gives up the folders that it no longer names. An erasure of it will not reach them, "
        "and another journal that names one may then prune or erase all that is there."
    )
    return page.render("form", "Forget former folders", form=form, submit="Forget", note=note)


PAGES: Routes = {
    Store: [
        ("", store_list, "journals_store_changelist"),
        ("orphans/", orphans, "orphans"),
        ("forget/", forget, "forget_folders"),
        ("<int:pk>/delete/", remove, "journals_store_delete"),
    ],
}
