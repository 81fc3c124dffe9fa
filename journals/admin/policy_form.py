"""A policy's form, and how its pages tell that it is still as they showed it."""

import hashlib
import json
from typing import Any

import yaml
from django import forms

from journals import policies
from journals.actions.inputs import delay_text
from journals.admin.acting import ActionFields
from journals.admin.editing import EditForm, as_posted
from journals.admin.fields import selector_field, text_field
from journals.admin.pages import Page, found
from journals.errors import Refused
from journals.models import Policy
from journals.policies.managing import Check
from journals.policies.selectors import list_selectors
from journals.spec.sizes import format_size


class PolicyForm(EditForm, ActionFields):
    name = forms.CharField()
    selector = selector_field()
    saved_selector = forms.ChoiceField(label="Or a saved selector", required=False)
    where = text_field("idle>30d, bytes<1GiB", label="Conditions")
    after = text_field("At once", help_text="Such as 30d.")
    since = text_field(
        "matched", label="Counted from", help_text="matched, created, modified, written, or label:NAME."
    )
    quiet_for = text_field(
        "24h",
        help_text="It spares a journal written this lately. Counting from written, the default is the delay.",
    )
    even_if_used = forms.BooleanField(
        label="Even if a journal is in use, or its use is unknown", required=False
    )
    cron = text_field("As each comes due", label="Only at", help_text="In cron's form, such as 0 3 * * *.")
    zone = text_field("UTC", label="Time zone", help_text="Such as Europe/Berlin.")
    cap = forms.IntegerField(required=False, help_text="It pauses itself rather than delete more in an hour.")
    byte_cap = text_field("1 TiB", help_text="It pauses itself rather than prune more in an hour.")
    allow_wildcard = forms.BooleanField(
        label="Allow an empty selector or an empty value, which matches widely", required=False
    )

    def __init__(self, page: Page, policy: Policy | None) -> None:
        super().__init__(
            page.posted, values_of(policy) if policy else {"action": "freeze", "since": "matched"}
        )
        names = list_selectors(actor=page.actor, region=page.region).values_list("name", flat=True)
        self.fields["saved_selector"].choices = [("", "None"), *((name, name) for name in names)]  # type: ignore[attr-defined]


def values_of(policy: Policy) -> dict[str, Any]:
    """With `enabled`, which is no field: saving an enabled policy acts at once, so its editor must know."""
    delays = {name: getattr(policy, name) for name in ("after", "grace", "quiet_for")}
    return {
        **{name: getattr(policy, name) for name in policies.FIELDS},
        **{name: "" if delay is None else delay_text(delay) for name, delay in delays.items()},
        "selector": "" if policy.saved_selector else policy.selector,
        "update": yaml.safe_dump(policy.update, allow_unicode=True) if policy.update else "",
        "byte_cap": format_size(policy.byte_cap),
    }


def version_of(policy: Policy) -> str:
    """All that a forecast depends on. The selector is the text itself, since a saved one can change."""
    texts = as_posted(values_of(policy) | {"selector": policy.selector})
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()


def as_seen(page: Page) -> Check:
    """For a button whose form sends `version_of` as `seen`."""

    def check(policy: Policy) -> None:
        if page.request.POST.get("seen") not in (None, version_of(policy)):
            raise Refused(f"policy {policy} was changed after it was simulated; open it and look again")

    return check


def find(page: Page, pk: int) -> Policy:
    policy = found(policies.list_policies(actor=page.actor), pk)
    page.region = policy.region
    return policy
