"""Import YAML trees: see their plan, then apply that plan and no other."""

from contextlib import suppress
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse

from journals.access.actors import Role
from journals.admin.fields import code_box, reason_field, selector_field, text_field
from journals.admin.navigation import IMPORT, JOURNALS
from journals.admin.pages import Page, Routes, errors_shown_on, sentence, view
from journals.catalog.steps import Step
from journals.control.files import Options, PlanChanged, Report, apply_files, plan_files, read_files
from journals.errors import Conflict, ContentLeft
from journals.models import Journal
from journals.spec.yaml_loader import MAX_FILE_BYTES

SHOWN = 50

_OVERWRITE = "Let a journal with no revision replace a stored one"
_REUSE = "Let a new journal serve the content that a deleted one left"


class YamlForm(forms.Form):
    text = forms.CharField(label="Paste YAML", required=False, strip=False, widget=code_box(12))
    file = forms.FileField(label="Or upload a file", required=False)

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["text"].strip()) == bool(self.cleaned_data["file"]):
            raise forms.ValidationError("Paste YAML or choose a file, and not both.")

    def source(self) -> bytes | str:
        file = self.cleaned_data["file"]
        # One byte too many is enough for the reader to refuse it.
        return file.read(MAX_FILE_BYTES + 1) if file else self.cleaned_data["text"]


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class _FilesField(forms.FileField):
    widget = _FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file, initial) for file in data or ()]


class TreeForm(YamlForm):
    file = _FilesField(label="Or upload files", required=False, allow_empty_file=True)
    reason = reason_field()
    overwrite = forms.BooleanField(
        label=_OVERWRITE, required=False, help_text="The fields that an action or a policy set are kept."
    )
    force = forms.BooleanField(label="Replace those fields too", required=False)
    reuse_content = forms.BooleanField(label=_REUSE, required=False)
    prune = selector_field(
        required=False, empty_value=None, help_text="Deletes each match that the files lack, after a grace."
    )
    grace = text_field("24h", empty_value=None, help_text="Until then, importing a journal again spares it.")
    # The plan offers these three when it needs them.
    allow_wildcard = forms.BooleanField(required=False)
    allow_empty = forms.BooleanField(required=False)
    allow_most = forms.BooleanField(required=False)
    confirmed = forms.CharField(required=False)
    page = forms.IntegerField(required=False)

    def files_read(self) -> list[tuple[str, bytes | str]]:
        files = self.cleaned_data["file"]
        return [(each.name, each.read(MAX_FILE_BYTES + 1)) for each in files] or [
            ("", self.cleaned_data["text"])
        ]


@view(IMPORT, post=Role.VIEWER)
def import_tree(page: Page) -> HttpResponse:
    """The form stays in the browser and is sent again, so that no upload is kept between the steps."""
    if page.posted is None:
        return page.render("import", form=TreeForm())
    form = TreeForm(page.posted, page.request.FILES)
    if form.is_valid():
        if confirmed := form.cleaned_data["confirmed"]:
            page.actor.require(Role.OPERATOR)
        with errors_shown_on(form):
            options = Options.among(form.cleaned_data)
            tree = read_files(form.files_read(), options)
            if confirmed:
                with suppress(PlanChanged):
                    return _done(
                        page, apply_files(page.region, tree, options, actor=page.actor, confirmed=confirmed)
                    )
            report = plan_files(page.region, tree, options, actor=page.actor)
            return _plan(page, report, form, outdated=bool(confirmed))
    return page.render_part("parts/plan", form=form)


def _plan(page: Page, report: Report, form: TreeForm, outdated: bool) -> HttpResponse:
    steps: list[str | Step] = [*report.pruned, *report.riskiest_first()]
    window = Paginator(steps, SHOWN).get_page(form.cleaned_data["page"])
    rows = [
        ("prune", each, [], False)
        if isinstance(each, str)
        else (each.kind, each.name, report.diff(each), each.spares)
        for each in window
    ]
    counts = report.plan.counts()
    return page.render_part(
        "parts/plan",
        report=report,
        counts=counts,
        deletes=counts["delete"] or report.pruned,
        window=window,
        rows=rows,
        problems=[_advised(problem) for problem in list(report.problems.values())[:SHOWN]],
        notes=report.notes,
        shown=f":{SHOWN}",
        agreed=[name for name in form.cleaned_data if name.startswith("allow_") and form.cleaned_data[name]],
        fingerprint=report.fingerprint(),
        outdated=outdated,
    )


def _advised(problem: Exception) -> str:
    """A file's name keeps its case."""
    text = f"{problem}." if getattr(problem, "file", None) else sentence(problem)
    if isinstance(problem, Conflict):
        way_on = "Export it again, or take out its revision" if problem.expected else "Give its revision,"
        return f"{text} {way_on} {'and' if problem.expected else 'or'} tick “{_OVERWRITE}”."
    return f"{text} To agree, tick “{_REUSE}”." if isinstance(problem, ContentLeft) else text


def _done(page: Page, report: Report) -> HttpResponse:
    summary = "Applied: {create:,} created, {update:,} updated, {delete:,} deleted.".format_map(
        report.plan.counts()
    )
    if report.plan.removals_to_follow:
        summary += " Removal follows for each deleted journal, once its content is stored."
    if report.operation:
        return page.done(
            f"{summary} This operation is the prune.", "journals_operation_change", report.operation.pk
        )
    return page.done(summary, JOURNALS.route)


PAGES: Routes = {
    Journal: [
        ("import/", import_tree, "import"),
    ],
}
