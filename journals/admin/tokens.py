"""Tokens for the REST API and the sidecar, each shown once."""

from django import forms
from django.http import HttpResponse

from journals.access.actors import Role
from journals.access.api_tokens import DEFAULT_TTL, issue_token, revoke_token, visible_tokens
from journals.access.grpc_tokens import issue_grpc_token, live_grpc_tokens, revoke_grpc_token
from journals.access.users import find_user
from journals.admin.fields import Parsed, text_field
from journals.admin.navigation import TOKENS
from journals.admin.pages import Page, Routes, errors_shown_on, view
from journals.models import Journal
from journals.spec.selectors import parse_selector
from lifecycle.durations import parse_delay

ALREADY_CREATED = "That token was already created, and cannot be shown again."


class TokenForm(forms.Form):
    user = forms.CharField(help_text="The token has this user's role and grants.")
    ttl = Parsed(parse_delay, label="Expires after", initial=f"{DEFAULT_TTL.days}d")


class GrpcTokenForm(forms.Form):
    name = text_field(required=True, help_text="Who history says wrote with it.")
    region = forms.ChoiceField()
    selector = Parsed(parse_selector, "Every journal", required=False)
    ttl = TokenForm.base_fields["ttl"]
    allow_wildcard = forms.BooleanField(label="Accept a selector with an empty value", required=False)
    write = forms.BooleanField(label="Allow Apply as well as listing", required=False)


@view(TOKENS, post=Role.VIEWER)
def tokens(page: Page) -> HttpResponse:
    form = TokenForm(page.posted, initial={"user": page.actor.name})
    form.fields["user"].disabled = not page.can_administer
    secret = ""
    if form.is_valid():
        with errors_shown_on(form):
            user = find_user(form.cleaned_data["user"])
            # Shown in this response, since a redirect would have to keep it in a cookie or the session.
            _, secret = issue_token(user, form.cleaned_data["ttl"], actor=page.actor)
            page.if_repeated(ALREADY_CREATED, TOKENS.route)
    grpc_tokens = live_grpc_tokens(actor=page.actor) if page.can_administer else []
    return page.render(
        "tokens", form=form, secret=secret, tokens=visible_tokens(actor=page.actor), grpc_tokens=grpc_tokens
    )


@view(TOKENS, get=None, post=Role.VIEWER)
def revoke(page: Page, key: str) -> HttpResponse:
    revoke_token(key, actor=page.actor)
    return page.done("The token is revoked.", TOKENS.route)


@view(TOKENS, get=Role.ADMIN, post=Role.ADMIN)
def grpc_token(page: Page) -> HttpResponse:
    form, secret = GrpcTokenForm(page.posted), ""
    form.fields["region"] = forms.ChoiceField(choices=[(region.name, region.name) for region in page.regions])
    if form.is_valid():
        with errors_shown_on(form):
            selector = form.cleaned_data.pop("selector") or None
            secret = issue_grpc_token(actor=page.actor, selector=selector, **form.cleaned_data)
            page.if_repeated(ALREADY_CREATED, TOKENS.route)
    note = "It stops working if you are deactivated or cease to be an admin."
    return page.render("form", "New gRPC token", form=form, secret=secret, submit="Create token", note=note)


@view(TOKENS, get=None, post=Role.ADMIN)
def revoke_grpc(page: Page, key: str) -> HttpResponse:
    revoke_grpc_token(key, actor=page.actor)
    return page.done("The token is revoked. Sidecars refuse it within seconds.", TOKENS.route)


PAGES: Routes = {
    Journal: [
        ("tokens/", tokens, "tokens"),
        ("tokens/grpc/", grpc_token, "grpc_token"),
        ("tokens/grpc/<str:key>/revoke/", revoke_grpc, "revoke_grpc_token"),
        ("tokens/<str:key>/revoke/", revoke, "revoke_token"),
    ],
}
