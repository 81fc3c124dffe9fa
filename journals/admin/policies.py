"""Policies: what each would do, and turning it on."""

from typing import Any

from django import forms
from django.http import HttpResponse

from journals import policies
from journals.access.actors import Role
from journals.admin import charts
from journals.admin.importing import YamlForm
from journals.admin.navigation import POLICIES
from journals.admin.pages import Page, Routes, download, errors_shown_on, view
from journals.admin.paging import paginate
from journals.admin.policy_form import PolicyForm, as_seen, find, values_of, version_of
from journals.models import Policy
from journals.operations import list_operations
from journals.policies.deadlines import quiet_period
from journals.policies.files import export_policies, import_policies
from journals.policies.forecasts import simulate
from journals.policies.refusals import with_refusals
from journals.policies.standings import Standing, count_standings, list_matches

HORIZONS = (30, 90, 365)
DUE_SHOWN = 10
RUNS_SHOWN = 5


class ResumeForm(forms.Form):
    due = forms.IntegerField(min_value=0, required=False)


@view(POLICIES)
def policy_list(page: Page) -> HttpResponse:
    listed = with_refusals(policies.list_policies(actor=page.actor, region=page.region))
    return page.render("policies", window=paginate(page, listed, "name"))


@view(POLICIES, get=Role.OPERATOR, post=Role.OPERATOR)
def add(page: Page) -> HttpResponse:
    return _edit(page, None)


@view(POLICIES, post=Role.OPERATOR)
def change(page: Page, pk: int) -> HttpResponse:
    return _edit(page, find(page, pk))


def _edit(page: Page, policy: Policy | None) -> HttpResponse:
    form, context = PolicyForm(page, policy), {}
    if form.is_valid():
        with errors_shown_on(form):
            if "simulate" not in page.request.POST:
                saved = policies.save_policy(
                    page.region,
                    form.cleaned_data,
                    actor=page.actor,
                    policy=policy,
                    check=lambda stored: form.require_unchanged(values_of(stored)),
                )
                return page.done(f"Policy {saved} is saved.", "journals_policy_change", saved.pk)
            draft = policies.build_policy(page.region, form.cleaned_data, actor=page.actor, policy=policy)
            is_saved = policy is not None and version_of(policy) == version_of(draft)
            context = _forecast(page, draft, is_saved=is_saved)
    context |= _progress(page, policy) if policy else {}
    return page.render("policy", policy.name if policy else "New policy", policy=policy, form=form, **context)


def _progress(page: Page, policy: Policy) -> dict[str, Any]:
    return {
        "seen": version_of(policy),
        "quiet_for": quiet_period(policy) if policy.region.is_linked else None,
        "standings": count_standings(policy, actor=page.actor),
        "due": list_matches(policy, Standing.DUE, actor=page.actor)[:DUE_SHOWN],
        "runs": list_operations(actor=page.actor, region=policy.region).filter(policy_id=policy.pk)[
            :RUNS_SHOWN
        ]
        if policy.cron
        else (),
    }


@view(POLICIES)
def forecast(page: Page, pk: int) -> HttpResponse:
    """Apart from the policy's page, since it reads every journal that matches."""
    return page.render_part("parts/forecast", **_forecast(page, find(page, pk), is_saved=True))


def _forecast(page: Page, policy: Policy, *, is_saved: bool) -> dict[str, Any]:
    days = page.number("days") or HORIZONS[0]
    result = simulate(policy, days, actor=page.actor)
    chart = charts.by_day([(day.date, {policy.action: day.count}) for day in result.days])
    saved = {"saved": policy, "seen": version_of(policy), "horizons": HORIZONS} if is_saved else {}
    return {"forecast": result, "chart": chart, "days": days, **saved}


@view(POLICIES, get=None, post=Role.OPERATOR)
def enable(page: Page, pk: int) -> HttpResponse:
    policy = policies.set_enabled(find(page, pk), True, actor=page.actor, check=as_seen(page))
    return page.done(f"Policy {policy} is enabled.", POLICIES.route)


@view(POLICIES, get=None, post=Role.OPERATOR)
def disable(page: Page, pk: int) -> HttpResponse:
    policy = policies.set_enabled(find(page, pk), False, actor=page.actor)
    return page.done(f"Policy {policy} is disabled, and what it scheduled is called off.", POLICIES.route)


@view(POLICIES, get=None, post=Role.OPERATOR)
def resume(page: Page, pk: int) -> HttpResponse:
    """It agrees to no more deletions than the page counted."""
    form = ResumeForm(page.request.POST)
    shown = form.cleaned_data["due"] if form.is_valid() else 0
    policy = policies.resume_policy(find(page, pk), actor=page.actor, at_most=shown, check=as_seen(page))
    return page.done(f"Policy {policy} is running again.", POLICIES.route)


@view(POLICIES, get=None, post=Role.OPERATOR)
def adopt(page: Page, pk: int) -> HttpResponse:
    policy = policies.adopt_policy(find(page, pk), actor=page.actor, check=as_seen(page))
    return page.done(f"Policy {policy} now acts with your rights.", "journals_policy_change", pk)


@view(POLICIES, get=None, post=Role.OPERATOR)
def delete(page: Page, pk: int) -> HttpResponse:
    policies.delete_policy(policy := find(page, pk), actor=page.actor)
    return page.done(f"Policy {policy} is deleted.", POLICIES.route)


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
        ("<int:pk>/adopt/", adopt, "adopt_policy"),
        ("<int:pk>/delete/", delete, "journals_policy_delete"),
    ],
}
