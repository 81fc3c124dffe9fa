"""A region's stores, and the content in them that no journal accounts for."""

from django.http import HttpResponse

from journals.access.actors import Role
from journals.admin.navigation import STORES
from journals.admin.pages import Page, Routes, found, view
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


PAGES: Routes = {
    Store: [
        ("", store_list, "journals_store_changelist"),
        ("orphans/", orphans, "orphans"),
        ("<int:pk>/delete/", remove, "journals_store_delete"),
    ],
}
