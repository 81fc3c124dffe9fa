"""Choosing what to do to one journal, the ticked ones, or every match."""

from dataclasses import replace
from functools import partial
from typing import Any

from django import forms
from django.core import signing
from django.db.models import QuerySet
from django.http import HttpResponse

from journals.access.actors import Role
from journals.actions.inputs import missing_consent, parse_where
from journals.actions.targets import find_targets
from journals.admin.fields import Parsed, code_box, reason_field, text_field
from journals.admin.navigation import JOURNALS
from journals.admin.pages import Page, Routes, errors_shown_on, sentence, view
from journals.admin.search import read_search
from journals.admin.submissions import redirect
from journals.admin.upcoming import exemption_warnings
from journals.catalog.browsing import capped_count
from journals.catalog.reads import select
from journals.control.cancelling import cancel
from journals.control.scheduling import schedule
from journals.control.upcoming import list_timers
from journals.errors import Refused
from journals.models import Action, Journal, JournalState
from journals.models.operation import IRREVERSIBLE
from journals.policies.exemptions import policies_waiting_on
from journals.spec.conditions import NO_CONDITIONS
from journals.spec.selectors import parse_selector
from journals.spec.yaml_loader import load_yaml
from journals.templatetags.almanac import counted, exactly

ACTIONS = [*Action.choices, ("cancel", "Cancel what is scheduled")]
TIMERS_SHOWN = 10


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


def _checkbox(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


class ActionForm(ActionFields):
    after = text_field("Now", help_text="Such as 90s, 12h or 7d.")
    at = text_field(label="Or at (UTC)", widget=forms.TextInput({"type": "datetime-local"}))
    reason = reason_field()
    even_if_used = _checkbox("Even if a shard uses it")
    discard_unstored = _checkbox(
        "Discard content that is not yet stored",
        "This ends a wait for a store, and that content is lost for good.",
    )
    # One journal's revision when the form was opened.
    revision = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)


class CancelForm(forms.Form):
    which = forms.ChoiceField(label="Cancel", choices=[("", "Every action"), *Action.choices], required=False)
    reason = reason_field()
    # The ids of the journals that the page spoke of. Compressed, a million fit in a form.
    previewed = forms.CharField(widget=forms.HiddenInput)

    def clean_previewed(self) -> list[int]:
        try:
            return signing.loads(self.cleaned_data["previewed"], salt=__name__)
        except signing.BadSignature:
            raise forms.ValidationError("This did not come from a preview.") from None


@view(JOURNALS, get=Role.OPERATOR, post=Role.OPERATOR)
def act(page: Page) -> HttpResponse:
    """The list posts its ticks here, and the form that answers posts them again with `go`."""
    data = page.posted or page.request.GET
    submitted = page.posted if "go" in data else None
    ticks = [("all", "on")] if "all" in data else [("journal", name) for name in data.getlist("journal")]
    if data.get("action") == "cancel":
        return _cancel(page, CancelForm(submitted), ticks)
    target, description = _target(page)
    form = ActionForm(submitted, initial={"action": data.get("action"), "update": data.get("update")})
    if form.is_valid():
        with errors_shown_on(form):
            return _schedule(page, target, **form.cleaned_data)
    # A form that comes back has the journal as it is now, so that sending it again goes ahead.
    one = select(page.region, actor=page.actor).filter(name=target.get("journal", "")).first()
    return page.render(
        "action",
        "Action",
        form=form,
        description=description,
        is_bulk="journal" not in target,
        one=one,
        ticks=ticks,
    )


def _target(page: Page) -> tuple[dict[str, Any], str]:
    if name := page.query("journal"):
        return {"journal": name}, name
    if "all" in (page.posted or page.request.GET):
        search = read_search(page)
        target: dict[str, Any] = {"where": search.where.text or None}
        if search.name_part or search.state or search.prefix:
            target["journals"] = replace(search, where=NO_CONDITIONS).journals
        # The selector says whether it needs consent. The others are each a choice of journals in itself.
        if search.selector.clauses or not (search.name_part or search.prefix or search.where):
            target["selector"] = search.selector.text
        return target, f"Every match: {counted(capped_count(search.journals), 'journal')}"
    if names := page.request.POST.getlist("journal"):
        return {"journals": names}, counted(len(names), "selected journal")
    raise Refused("no journal is selected; go back and tick some, or select all matches")


def _schedule(
    page: Page, target: dict[str, Any], action: str, revision: int | None, **options: Any
) -> HttpResponse:
    ask = partial(schedule, page.region, action, actor=page.actor, **target, **options)
    if "journal" not in target or action in IRREVERSIBLE:
        answer = ask(preview=True)
    else:
        # A hold must not be put off by an edit, or by a broker that suspends the journal.
        ask = partial(ask, expected_revision=None if action == Action.HOLD else revision)
        preview, label = ask(preview=True), Action(action).label
        needs_asking = preview.warnings and page.region.is_linked
        if needs_asking and (question := page.ask(f"{label} {target['journal']}?", label, *preview.warnings)):
            return question
        answer = ask()
    if answer.operation:
        return redirect(page.request, page.url("journals_operation_change", answer.operation.pk))
    is_deleting = answer.sample[0].state_after == JournalState.DELETING
    outcome = f"is scheduled for {exactly(answer.due_at)}" if answer.due_at else "is done"
    outcome = "has begun, and removal follows" if is_deleting and not answer.due_at else outcome
    message = " ".join([f"{Action(action).label} {outcome}.", *answer.warnings])
    return page.done(message, "journal_by_name", name=target["journal"])


def _cancel(page: Page, form: CancelForm, ticks: list[tuple[str, str]]) -> HttpResponse:
    """The page is its own preview: it acts on the journals that it counted, whatever matches later."""
    name, given = page.query("journal"), _target(page)[0].get
    if form.is_valid():
        with errors_shown_on(form):
            which, reason, previewed = form.cleaned_data.values()
            journals = select(page.region, actor=page.actor).filter(id__any_of=previewed)
            if question := _ask_before_cancelling(page, journals, which or None, given("selector")):
                return question
            count = cancel(page.region, which or None, actor=page.actor, reason=reason, journals=journals)
            message = f"Cancelled for {counted(count, 'journal')}."
            if name:
                return page.done(message, "journal_by_name", name=name)
            return page.done(message, JOURNALS.route, selector=page.query("selector"))
    chosen = name, given("journals"), given("selector"), parse_where(given("where"))
    names = dict(
        find_targets(page.region, page.actor, *chosen).journals.order_by("id").values_list("id", "name")
    )
    # A join would be quadratic for timers that are newer than PostgreSQL's statistics.
    timers = list_timers(actor=page.actor, region=page.region).filter(group__any_of=list(names.values()))
    return page.render(
        "cancel",
        "Cancel",
        form=form,
        ticks=ticks,
        description=name or counted(len(names), "journal"),
        previewed=signing.dumps(list(names), salt=__name__, compress=True),
        total=capped_count(timers),
        timers=timers[:TIMERS_SHOWN],
    )


def _ask_before_cancelling(
    page: Page, journals: QuerySet[Journal], action: str | None, selector: str | None
) -> HttpResponse | None:
    names = list(journals.values_list("name", flat=True))
    details = exemption_warnings(policies_waiting_on(page.region, names, action))
    if selector is not None and parse_selector(selector).is_wildcard:
        details.insert(0, sentence(missing_consent("cancel what is scheduled for", selector).problem))
    return (
        page.ask(f"Cancel for {counted(len(names), 'journal')}?", "Cancel them", *details)
        if details
        else None
    )


PAGES: Routes = {
    Journal: [
        ("action/", act, "action"),
    ],
}
