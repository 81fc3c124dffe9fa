"""Import a YAML tree: see its plan, then apply that plan and no other."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from django import forms
from django.http import HttpResponse

from journals.access.actors import Role
from journals.admin.fields import code_box, reason_field
from journals.admin.navigation import IMPORT, JOURNALS
from journals.admin.pages import Page, Routes, errors_shown_on, view
from journals.catalog.applying import apply, plan_apply
from journals.catalog.steps import Plan
from journals.models import Journal
from journals.spec.edits import Edit, overwriting
from journals.spec.trees import read_tree
from journals.spec.yaml_loader import MAX_FILE_BYTES

STEPS_SHOWN = 50
_DELETES_FIRST = {"delete": 0, "update": 1, "create": 2}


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


class TreeForm(YamlForm):
    reason = reason_field()
    overwrite = forms.BooleanField(
        label="Let a journal with no revision replace a stored one", required=False
    )
    confirmed = forms.CharField(required=False)


@view(IMPORT, get=Role.OPERATOR, post=Role.OPERATOR)
def import_tree(page: Page) -> HttpResponse:
    """The form stays in the browser and is sent twice, so that no upload is kept between the two steps."""
    if page.posted is None:
        return page.render("import", form=TreeForm())
    form = TreeForm(page.posted, page.request.FILES)
    if form.is_valid():
        with errors_shown_on(form):
            edits = read_tree(form.source())
            if form.cleaned_data["overwrite"]:
                edits = overwriting(edits)
            plan = plan_apply(page.region, edits, actor=page.actor)
            fingerprint = _fingerprint(plan)
            if form.cleaned_data["confirmed"] == fingerprint and not plan.problems:
                return _apply(page, _pinned(edits, plan), form.cleaned_data["reason"])
            return page.render_part(
                "parts/plan",
                plan=plan,
                counts=plan.counts(),
                steps=sorted(plan.steps, key=lambda step: _DELETES_FIRST[step.kind])[:STEPS_SHOWN],
                problems=list(plan.problems.values())[:STEPS_SHOWN],
                fingerprint=fingerprint,
                outdated=bool(form.cleaned_data["confirmed"]),
            )
    return page.render_part("parts/plan", form=form)


def _apply(page: Page, edits: Sequence[Edit], reason: str) -> HttpResponse:
    counts = apply(page.region, edits, actor=page.actor, reason=reason).counts()
    summary = "Applied: {create:,} created, {update:,} updated, {delete:,} deleted.".format_map(counts)
    return HttpResponse(headers={"HX-Redirect": page.done(summary, JOURNALS.route)["Location"]})


def _fingerprint(plan: Plan) -> str:
    digest = hashlib.sha256()
    for step in plan.steps:
        after = step.after.spec.SerializeToString() if step.after else None
        digest.update(repr((step.name, step.before and step.before.mod_revision, after)).encode())
    return digest.hexdigest()


def _pinned(edits: Sequence[Edit], plan: Plan) -> list[Edit]:
    """Only the planned steps, each at the revision that it was planned from."""
    revisions = {step.name: step.before.mod_revision if step.before else 0 for step in plan.steps}
    return [replace(edit, expected_revision=revisions[edit.name]) for edit in edits if edit.name in revisions]


PAGES: Routes = {
    Journal: [
        ("import/", import_tree, "import"),
    ],
}
