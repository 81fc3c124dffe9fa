"""Standards, the journals that break them, and the way to mend those."""

from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse

from journals.access.actors import Role
from journals.access.reach import visible_regions
from journals.admin.editing import EditForm
from journals.admin.fields import selector_field, text_field
from journals.admin.importing import YamlForm
from journals.admin.navigation import STANDARDS
from journals.admin.pages import Page, Routes, download, errors_shown_on, found, view
from journals.admin.paging import PAGE_SIZE, Window, paginate
from journals.catalog.locking import exclusive
from journals.control import standards
from journals.control.standards.files import export_standards, import_standards
from journals.models.standard import Standard
from journals.templatetags.almanac import counted


class StandardForm(EditForm):
    name = forms.CharField()
    selector = selector_field(required=False, help_text="Empty for every journal.")
    require = text_field(
        "replication>=3, labels.owner!=unset",
        required=True,
        help_text="Conditions, with commas between them.",
    )
    enforce = forms.BooleanField(label="Refuse a write that would newly break it", required=False)


@view(STANDARDS)
def standard_list(page: Page) -> HttpResponse:
    window = paginate(page, standards.list_standards(page.region, actor=page.actor), "name")
    counts = standards.count_breakers(standards.find_breaches(page.region, window.rows, actor=page.actor))
    return page.render("standards", window=window, rows=[(each, counts[each.name]) for each in window.rows])


@view(STANDARDS)
def breaches(page: Page, pk: int) -> HttpResponse:
    standard = _find(page, pk)
    every = standards.find_breaches(page.region, [standard], actor=page.actor)
    shown = Paginator(every, PAGE_SIZE).get_page(page.number("page"))

    def turn(by: int) -> str:
        return page.url("standard_breaches", pk, page=shown.number + by)

    return page.render(
        "standard",
        standard.name,
        standard=standard,
        count=standards.count_breakers(every)[standard.name],
        remedies=standards.remedies_for([standard], every),
        window=Window(list(shown), turn(-1) * shown.has_previous(), turn(1) * shown.has_next()),
    )


@view(STANDARDS, get=Role.ADMIN, post=Role.ADMIN)
def edit(page: Page, pk: int | None = None) -> HttpResponse:
    standard = None if pk is None else _find(page, pk)
    form = StandardForm(page.posted, _values(standard) if standard else {"selector": page.query("selector")})
    if form.is_valid():
        with errors_shown_on(form), exclusive(page.region):
            if pk is not None:
                form.require_unchanged(_values(_find(page, pk)))
            saved = standards.save_standard(
                page.region, form.cleaned_data, actor=page.actor, standard=standard
            )
            return page.done(f"Standard {saved} is saved.", "standard_breaches", saved.pk)
    return page.render("form", standard.name if standard else "New standard", form=form, submit="Save")


@view(STANDARDS, get=None, post=Role.ADMIN)
def remove(page: Page, pk: int) -> HttpResponse:
    standard = _find(page, pk)
    standards.remove_standard(standard, actor=page.actor)
    return page.done(f"Standard {standard} is removed.", STANDARDS.route)


@view(STANDARDS)
def export(page: Page) -> HttpResponse:
    return download(export_standards(page.region, actor=page.actor), f"{page.region}-standards.yaml")


@view(STANDARDS, get=Role.ADMIN, post=Role.ADMIN)
def import_file(page: Page) -> HttpResponse:
    form = YamlForm(page.posted, page.request.FILES or None)
    if form.is_valid():
        with errors_shown_on(form):
            imported = import_standards(page.region, form.source(), actor=page.actor)
            return page.done(f"Imported {counted(len(imported), 'standard')}.", STANDARDS.route)
    note = "A standard replaces the one of the same name."
    return page.render("form", "Import standards", form=form, submit="Import", note=note)


def _find(page: Page, pk: int) -> Standard:
    page.region = found(Standard.objects.filter(region__in=visible_regions(page.actor)), pk).region
    return found(standards.list_standards(page.region, actor=page.actor), pk)


def _values(standard: Standard) -> dict[str, Any]:
    return {field: getattr(standard, field) for field in standards.FIELDS}


PAGES: Routes = {
    Standard: [
        ("", standard_list, "journals_standard_changelist"),
        ("add/", edit, "journals_standard_add"),
        ("import/", import_file, "import_standards"),
        ("export/", export, "export_standards"),
        ("<int:pk>/", breaches, "standard_breaches"),
        ("<int:pk>/change/", edit, "journals_standard_change"),
        ("<int:pk>/delete/", remove, "journals_standard_delete"),
    ],
}
