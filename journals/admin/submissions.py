"""A form that is sent twice, by a double click or a reload, is done once."""

import hashlib
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from journals import clock
from journals.errors import Refused
from journals.models.submission import Submission

# The field that admin.js adds to each form, with a new value each time that the page is shown.
ONCE = "once"
KEPT = timedelta(days=14)
WAIT_SECONDS = 60


def record_outcome(request: Any, message: str, location: str) -> None:
    """What a repeat of this request says, and where it leads."""
    request.outcome = message, location


def once(request: Any, respond: Callable[[], HttpResponse]) -> HttpResponse:
    """A repeat gets the first one's outcome. A request that only showed its form again had none."""
    if ONCE not in request.POST or hasattr(request, "outcome"):
        return respond()
    record_outcome(request, "", "")
    key = _key(request)
    if first := _claim(key):
        messages.success(request, first.message or "That was sent twice, and done once.")
        return redirect(request, first.location)
    claim, location = Submission.objects.filter(key=key), ""
    try:
        response = respond()
        message, location = request.outcome
        location = location or response.get("Location") or response.get("HX-Redirect") or ""
        return response
    finally:
        if location:
            claim.update(location=location, message=message)
        else:
            claim.delete()


def redirect(request: HttpRequest, location: str) -> HttpResponse:
    """htmx would follow a plain redirect itself, and put the whole page inside a panel."""
    if "HX-Request" in request.headers:
        return HttpResponse(headers={"HX-Redirect": location})
    return HttpResponseRedirect(location)


def _key(request: HttpRequest) -> str:
    fields = [field for field in request.POST.lists() if field[0] != "csrfmiddlewaretoken"]
    files = [(name, file.name, file.size) for name in request.FILES for file in request.FILES.getlist(name)]
    sent = request.user.pk, request.get_full_path(), fields, files
    return hashlib.sha256(ascii(sent).encode()).hexdigest()


def _claim(key: str) -> Submission | None:
    """The finished submission that this one repeats, or None once this one is the first."""
    Submission.objects.filter(at__lt=clock.now() - KEPT).delete()
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        submission, is_first = Submission.objects.get_or_create(key=key, defaults={"at": clock.now()})
        if is_first or submission.location:
            return None if is_first else submission
        time.sleep(0.1)
    raise Refused("this was sent before and has not finished; see whether it was done before you try again")
