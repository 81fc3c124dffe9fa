"""Choosing what to do to one journal, the ticked ones, or every match."""

from typing import Any

from django import forms
from django.http import HttpResponse, HttpResponseRedirect

from journals.actions.cancelling import cancel
from journals.actions.scheduling import schedule
from journals.admin.fields import Parsed, code_box, reason_field, text_field
from journals.admin.navigation import JOURNALS
from journals.admin.pages import Page, errors_shown_on, view
from journals.admin.search import read_search
from journals.catalog.access import Role
from journals.catalog.browsing import capped_count
from journals.catalog.errors import Refused
from journals.models import Action
from journals.spec.yaml_loader import load_yaml
from journals.templatetags.almanac import counted, exactly

ACTIONS = [*Action.choices, ("cancel", "Cancel what is scheduled")]


def _one_document(text: str) -> object:
    documents = list(load_yaml(text))
    if len(documents) != 1:
        raise ValueError("expected one YAML document")
    return documents[0]


class ActionFields(forms.Form):
    """What an operator's action and a policy have in common."""

    action = forms.ChoiceField(choices=Action.choices)
    grace = text_field("24h", help_text="It is frozen first, and removed after this long unless you cancel.")
    update = Parsed(
        _one_document,
        "labels.tier: cold\nlabels.legacy: null\nfragment.retention: 30d",
        label="Changes",
        required=False,
        widget=code_box(4),
        help_text="YAML, with one field on each line. null removes a label.",
    )


class ActionForm(ActionFields):
    after = text_field("Now", help_text="Such as 90s, 12h or 7d.")
    at = text_field(label="Or at (UTC)", widget=forms.TextInput({"type": "datetime-local"}))
    reason = reason_field()


class CancelForm(forms.Form):
    which = forms.ChoiceField(label="Cancel", choices=[("", "Every action"), *Action.choices], required=False)
    reason = reason_field()


@view(JOURNALS, get=Role.OPERATOR, post=Role.OPERATOR)
def act(page: Page) -> HttpResponse:
    """The list posts its ticks here, and the form that answers posts them again with `go`."""
    data = page.posted or page.request.GET
    submitted = page.posted if "go" in data else None
    target, description = _target(page)
    if data.get("action") == "cancel":
        form: forms.Form = CancelForm(submitted)
    else:
        form = ActionForm(submitted, initial={"action": data.get("action")})
    if form.is_valid():
        with errors_shown_on(form):
            finish = _cancel if isinstance(form, CancelForm) else _schedule
            return finish(page, target, **form.cleaned_data)
    return page.render(
        "action",
        "Cancel" if isinstance(form, CancelForm) else "Action",
        form=form,
        description=description,
        is_bulk="journal" not in target,
        ticks=[("all", "on")] if "all" in data else [("journal", name) for name in data.getlist("journal")],
    )


def _target(page: Page) -> tuple[dict[str, Any], str]:
    if name := page.query("journal"):
        return {"journal": name}, name
    if page.posted and "all" in page.posted:
        search = read_search(page)
        description = f"Every match: {counted(capped_count(search.journals), 'journal')}"
        if search.name_part or search.state or search.prefix:
            return {"journals": search.journals}, description
        return {"selector": search.selector.text}, description
    if names := page.request.POST.getlist("journal"):
        return {"journals": names}, counted(len(names), "selected journal")
    raise Refused("no journal is selected; go back and tick some, or select all matches")


def _schedule(page: Page, target: dict[str, Any], action: str, **options: Any) -> HttpResponse:
    preview = "journal" not in target
    receipt = schedule(page.region, action, actor=page.actor, preview=preview, **target, **options)
    if receipt.operation:
        return HttpResponseRedirect(page.url("journals_operation_change", receipt.operation.pk))
    outcome = f"is scheduled for {exactly(receipt.due_at)}" if receipt.due_at else "is done"
    return _back(page, target, f"{Action(action).label} {outcome}.")


def _cancel(page: Page, target: dict[str, Any], which: str, reason: str) -> HttpResponse:
    count = cancel(page.region, which or None, actor=page.actor, reason=reason, **target)
    return _back(page, target, f"Cancelled for {counted(count, 'journal')}.")


def _back(page: Page, target: dict[str, Any], message: str) -> HttpResponse:
    if "journal" in target:
        return page.done(message, "journal_by_name", name=target["journal"])
    return page.done(message, JOURNALS.route, selector=target.get("selector"))
