"""Policies: what each would do, and turning it on."""

import json
from collections.abc import Callable
from typing import Any

import yaml
from django import forms
from django.http import HttpResponse

from journals import policies
from journals.access.actors import Role
from journals.actions.inputs import delay_text
from journals.admin import charts
from journals.admin.acting import ActionFields
from journals.admin.editing import EditForm, as_posted
from journals.admin.fields import selector_field, text_field
from journals.admin.importing import YamlForm
from journals.admin.navigation import POLICIES
from journals.admin.pages import Page, Routes, download, errors_shown_on, found, view
from journals.admin.paging import paginate
from journals.errors import Refused
from journals.models import Policy
from journals.policies.files import export_policies, import_policies
from journals.policies.forecasts import simulate
from journals.policies.selectors import list_selectors

HORIZONS = (30, 90, 365)


class PolicyForm(EditForm, ActionFields):
    name = forms.CharField()
    selector = selector_field()
    saved_selector = forms.ChoiceField(label="Or a saved selector", required=False)
    after = text_field("At once", help_text="Such as 30d.")
    since = text_field(
        "matched", label="Counted from", help_text="matched, created, modified, or label:NAME."
    )
    cap = forms.IntegerField(required=False, help_text="It pauses itself rather than delete more in an hour.")
    allow_wildcard = forms.BooleanField(
        label="Allow an empty selector or an empty value, which matches widely", required=False
    )

    def __init__(self, page: Page, policy: Policy | None) -> None:
        super().__init__(
            page.posted, _texts_of(policy) if policy else {"action": "freeze", "since": "matched"}
        )
        names = list_selectors(actor=page.actor, region=page.region).values_list("name", flat=True)
        self.fields["saved_selector"].choices = [("", "None"), *((name, name) for name in names)]  # type: ignore[attr-defined]


def _texts_of(policy: Policy) -> dict[str, Any]:
    """With `enabled`, which is no field: saving an enabled policy acts at once, so its editor must know."""
    plain = ("name", "action", "since", "cap", "allow_wildcard", "enabled")
    return {
        **{name: getattr(policy, name) for name in plain},
        "selector": "" if policy.saved_selector else policy.selector,
        "saved_selector": policy.saved_selector,
        "after": delay_text(policy.after),
        "grace": "" if policy.grace is None else delay_text(policy.grace),
        "update": yaml.safe_dump(policy.update, allow_unicode=True) if policy.update else "",
    }


@view(POLICIES)
def policy_list(page: Page) -> HttpResponse:
    listed = policies.list_policies(actor=page.actor, region=page.region)
    return page.render("policies", window=paginate(page, listed, "name"))


@view(POLICIES, get=Role.OPERATOR, post=Role.OPERATOR)
def add(page: Page) -> HttpResponse:
    return _edit(page, None)


@view(POLICIES, post=Role.OPERATOR)
def change(page: Page, pk: int) -> HttpResponse:
    return _edit(page, _find(page, pk))


def _edit(page: Page, policy: Policy | None) -> HttpResponse:
    form, context = PolicyForm(page, policy), {}
    if form.is_valid():
        with errors_shown_on(form):
            if "simulate" not in page.request.POST:
                saved = policies.save_policy(page.region, form.cleaned_data, actor=page.actor, policy=policy)
                return page.done(f"Policy {saved} is saved.", "journals_policy_change", saved.pk)
            draft = policies.build_policy(page.region, form.cleaned_data, actor=page.actor, policy=policy)
            context = _forecast(page, draft)
    return page.render("policy", policy.name if policy else "New policy", policy=policy, form=form, **context)


@view(POLICIES)
def forecast(page: Page, pk: int) -> HttpResponse:
    """Apart from the policy's page, since it reads every journal that matches."""
    policy = _find(page, pk)
    context = _forecast(page, policy)
    return page.render_part(
        "parts/forecast", saved=policy, seen=_summary(policy), horizons=HORIZONS, **context
    )


def _summary(policy: Policy) -> str:
    """All that a forecast depends on. The selector is the text itself, since a saved one can change."""
    return json.dumps(as_posted(_texts_of(policy) | {"selector": policy.selector}))


def _forecast(page: Page, policy: Policy) -> dict[str, Any]:
    days = page.number("days") or HORIZONS[0]
    result = simulate(policy, days, actor=page.actor)
    chart = charts.by_day([(day.date, {policy.action: day.count}) for day in result.days])
    return {"forecast": result, "chart": chart, "days": days}


def _find(page: Page, pk: int) -> Policy:
    policy = found(policies.list_policies(actor=page.actor), pk)
    page.region = policy.region
    return policy


def _button(outcome: str, act: Callable[..., object], *arguments: object) -> Callable[..., HttpResponse]:
    @view(POLICIES, get=None, post=Role.OPERATOR)
    def press(page: Page, pk: int) -> HttpResponse:
        policy = _find(page, pk)
        if page.request.POST.get("seen") not in (None, _summary(policy)):
            raise Refused(f"policy {policy} was changed after it was simulated; open it and look again")
        act(policy, *arguments, actor=page.actor)
        return page.done(f"Policy {policy} is {outcome}.", POLICIES.route)

    return press


enable = _button("enabled", policies.set_enabled, True)
disable = _button("disabled, and what it scheduled is called off", policies.set_enabled, False)
resume = _button("running again", policies.resume_policy)
delete = _button("deleted", policies.delete_policy)


@view(POLICIES)
def export(page: Page) -> HttpResponse:
    return download(export_policies(page.region, actor=page.actor), f"{page.region}-policies.yaml")


@view(POLICIES, get=Role.OPERATOR, post=Role.OPERATOR)
def import_file(page: Page) -> HttpResponse:
    form = YamlForm(page.posted, page.request.FILES or None)
    if form.is_valid():
        with errors_shown_on(form):
            count = len(import_policies(page.region, form.source(), actor=page.actor))
            return page.done(f"Imported {count:,} {'policy' if count == 1 else 'policies'}.", POLICIES.route)
    note = "A policy replaces the one of the same name."
    return page.render("form", "Import policies", form=form, submit="Import", note=note)


PAGES: Routes = {
    Policy: [
        ("", policy_list, "journals_policy_changelist"),
        ("add/", add, "journals_policy_add"),
        ("import/", import_file, "import_policies"),
        ("export/", export, "export_policies"),
        ("<int:pk>/change/", change, "journals_policy_change"),
        ("<int:pk>/forecast/", forecast, "forecast"),
        ("<int:pk>/enable/", enable, "enable_policy"),
        ("<int:pk>/disable/", disable, "disable_policy"),
        ("<int:pk>/resume/", resume, "resume_policy"),
        ("<int:pk>/delete/", delete, "journals_policy_delete"),
    ],
}
