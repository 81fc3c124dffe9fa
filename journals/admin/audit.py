"""Searching and exporting the audit log."""

from typing import Any

from django import forms
from django.http import HttpResponse, StreamingHttpResponse

from journals.access import audit
from journals.access.actors import Role
from journals.actions.inputs import parse_time
from journals.admin.fields import Parsed, text_field
from journals.admin.navigation import AUDIT
from journals.admin.pages import Page, Routes, view
from journals.admin.paging import paginate
from journals.models.audit import AuditEntry
from journals.spec.errors import SpecError


class SearchForm(forms.Form):
    subject = text_field("Part of a name")
    action = text_field("policy, or policy.edit")
    by = text_field("A user")
    # `region` is the one that the reader came from.
    in_region = text_field()
    since = Parsed(parse_time, "2031-05-04", required=False)
    until = Parsed(parse_time, "2031-05-04T17:30Z", required=False)


def _form(page: Page) -> SearchForm:
    return SearchForm({name: page.query(name) for name in SearchForm.base_fields})


def _search(page: Page, form: SearchForm) -> Any:
    wanted = dict(form.cleaned_data)
    return audit.search(actor=page.actor, region=wanted.pop("in_region"), **wanted)


@view(AUDIT, get=Role.ADMIN)
def entry_list(page: Page) -> HttpResponse:
    if not (form := _form(page)).is_valid():
        return page.render("audit", status=400, form=form)
    window = paginate(page, _search(page, form), "-id")
    rows = [(entry, audit.differences(entry)) for entry in window.rows]
    export = page.url("export_audit_log", **form.data)
    return page.render("audit", form=form, window=window, rows=rows, export=export)


@view(AUDIT, get=Role.ADMIN)
def export(page: Page) -> Any:
    if not (form := _form(page)).is_valid():
        raise SpecError("the search is not valid; try it on the audit log's page")
    headers = {"Content-Disposition": 'attachment; filename="audit.jsonl"'}
    lines = audit.json_lines(_search(page, form))
    return StreamingHttpResponse(lines, content_type="application/x-ndjson", headers=headers)


PAGES: Routes = {
    AuditEntry: [("", entry_list, "journals_auditentry_changelist"), ("export/", export, "export_audit_log")],
}
