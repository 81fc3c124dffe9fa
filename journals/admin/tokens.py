"""API tokens, each shown once."""

from django import forms
from django.http import HttpResponse

from journals.admin.fields import Parsed
from journals.admin.navigation import TOKENS
from journals.admin.pages import Page, errors_shown_on, view
from journals.catalog.access import Role
from journals.catalog.api_tokens import DEFAULT_TTL, issue_token, revoke_token, visible_tokens
from journals.catalog.users import find_user
from lifecycle.durations import parse_delay


class TokenForm(forms.Form):
    user = forms.CharField(help_text="The token has this user's role and grants.")
    ttl = Parsed(parse_delay, label="Expires after", initial=f"{DEFAULT_TTL.days}d")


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
    return page.render("tokens", form=form, secret=secret, tokens=visible_tokens(actor=page.actor))


@view(TOKENS, get=None, post=Role.VIEWER)
def revoke(page: Page, key: str) -> HttpResponse:
    revoke_token(key, actor=page.actor)
    return page.done("The token is revoked.", TOKENS.route)
