"""What admin.js asks before it sends a form, so that an expired session loses nothing."""

from django.http import HttpResponse
from django.middleware.csrf import get_token

from journals.admin.navigation import DASHBOARD
from journals.admin.pages import Page, Routes, view
from journals.models import Journal


@view(DASHBOARD)
def session(page: Page) -> HttpResponse:
    """The present CSRF token, which each sign-in replaces. Whoever is signed out is redirected."""
    return HttpResponse(get_token(page.request), content_type="text/plain")


PAGES: Routes = {Journal: [("session/", session, "session")]}
