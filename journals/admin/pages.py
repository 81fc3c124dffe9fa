"""What every page shares: the role check, the region, and errors that are shown instead of raised."""

import hashlib
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Model, QuerySet
from django.forms import BaseForm
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import render
from django.utils.text import capfirst

from journals.access.actors import Role
from journals.access.reach import visible_regions
from journals.admin.navigation import DASHBOARD, REGION_COOKIE, Section, actor_of, address
from journals.admin.submissions import ONCE, once, record_outcome, redirect
from journals.errors import CatalogError, Forbidden, NotFound, Unavailable
from journals.models import DEFAULT_REGION, Region
from journals.operations import list_operations
from journals.policies import list_policies
from journals.spec.errors import SpecError, show

M = TypeVar("M", bound=Model)
# For each model, the addresses under its own: a pattern, a view and a name.
Routes = dict[type[Model], list[tuple[str, Callable[..., HttpResponse], str]]]

NAMES_ASKED_ABOUT = 20

_PROBLEMS = [
    (NotFound, 404, "Not found"),
    (Forbidden, 403, "Not allowed"),
    (Unavailable, 503, "Not available just now"),
    (SpecError, 400, "That is not valid"),
    (CatalogError, 409, "That cannot be done"),
]


class _EveryId:
    def __contains__(self, pk: object) -> bool:
        return bool(pk)


class Page:
    """One request to the admin."""

    def __init__(self, request: HttpRequest, section: Section) -> None:
        self.request = request
        self.section = section
        self.actor = actor_of(request)
        self.posted = request.POST if request.method == "POST" else None

    @cached_property
    def regions(self) -> list[Region]:
        return list(visible_regions(self.actor))

    @cached_property
    def region(self) -> Region:
        """It is in the address and not the session, so that two tabs can show two regions."""
        by_name = {region.name: region for region in self.regions}
        name = self.query("region") or (
            DEFAULT_REGION if DEFAULT_REGION in by_name else min(by_name, default="")
        )
        if not name:
            raise Forbidden("your grants reach no region; ask an admin for one")
        if name not in by_name:
            raise NotFound(f"there is no region {show(name)}")
        return by_name[name]

    @cached_property
    def kept_region(self) -> Region | None:
        """A page that belongs to no region passes on the one that its reader came from."""
        name = self.request.GET.get("region")
        return next((region for region in self.regions if region.name == name), None) if name else None

    @property
    def can_operate(self) -> bool:
        return self.actor.has_role(Role.OPERATOR)

    @property
    def can_administer(self) -> bool:
        return self.actor.has_role(Role.ADMIN)

    @property
    def can_change(self) -> bool:
        """Whether to offer what changes this region's journals."""
        return self.can_operate and (self.region.writable or not self.region.is_linked)

    @cached_property
    def visible_operations(self) -> Container[int]:
        """A limited user sees what others did to their journals, but not the operations that did it."""
        return self._visible(list_operations)

    @cached_property
    def visible_policies(self) -> Container[int]:
        return self._visible(list_policies)

    def _visible(self, listing: Callable[..., QuerySet[Any]]) -> Container[int]:
        if self.actor.is_limited:
            return set(listing(actor=self.actor).values_list("pk", flat=True))
        return _EveryId()

    def query(self, name: str) -> str:
        """Given twice, one of the two would be dropped, and with it perhaps what narrowed an action."""
        values = {value.strip() for value in self.request.GET.getlist(name)}
        if len(values) > 1:
            raise SpecError("is in the address more than once; give it once", field=name)
        return values.pop() if values else ""

    def number(self, name: str) -> int | None:
        text = self.query(name)
        if text and not (text.isascii() and text.isdigit() and len(text) <= 18):
            raise SpecError(f"{show(text)} is not allowed; expected a whole number", field=name)
        return int(text) if text else None

    def url(self, route: str, /, *arguments: object, **query: object) -> str:
        if "region" not in query:
            query["region"] = self.region if self.section.by_region else self.kept_region
        return address(route, *arguments, **query)

    def done(self, message: str, route: str, /, *arguments: object, **query: object) -> HttpResponse:
        messages.success(self.request, message)
        location = self.url(route, *arguments, **query)
        record_outcome(self.request, message, location)
        return redirect(self.request, location)

    def if_repeated(self, message: str, route: str, /, *arguments: object, **query: object) -> None:
        """For a POST that does its work and renders a page: a reload then says this, and goes there."""
        record_outcome(self.request, message, self.url(route, *arguments, **query))

    def ask(
        self, question: str, button: str, *details: str, listed: Sequence[str] = ()
    ) -> HttpResponse | None:
        """A page that asks before harm and sends the same form again, or None once it has been agreed to.

        The answer is to these very words, so the question is put again if its counts or names have changed.
        """
        words = hashlib.sha256(ascii((question, details, list(listed))).encode()).hexdigest()
        answers = self.request.POST.getlist("agreed")
        if words in answers:
            return None
        fields = [
            (name, value)
            for name, values in self.request.POST.lists()
            for value in values
            if name not in ("csrfmiddlewaretoken", ONCE)
        ]
        return self.render(
            "ask",
            "Are you sure?",
            question=question,
            button=button,
            details=details,
            listed=listed[:NAMES_ASKED_ABOUT],
            unlisted=max(len(listed) - NAMES_ASKED_ABOUT, 0),
            fields=[*fields, ("agreed", words)],
        )

    def render(self, template: str, title: str = "", /, *, status: int = 200, **context: Any) -> HttpResponse:
        region = self.region if self.section.by_region else self.kept_region
        self.request.place = self.section, region  # type: ignore[attr-defined]
        shared = admin.site.each_context(self.request) | {"title": title or self.section.title}
        response = self.render_part(template, status=status, **shared | context)
        response.set_cookie(
            REGION_COOKIE, str(region or ""), secure=self.request.is_secure(), httponly=True, samesite="Lax"
        )
        return response

    def render_part(self, template: str, /, *, status: int = 200, **context: Any) -> HttpResponse:
        return render(self.request, f"almanac/{template}.html", {"page": self, **context}, status=status)


def view(
    section: Section, *, get: Role | None = Role.VIEWER, post: Role | None = None
) -> Callable[[Callable[..., HttpResponse]], Callable[..., HttpResponse]]:
    """Make a Django view of a function that takes a Page. A method with no role is not allowed."""
    roles = {method: role for method, role in {"GET": get, "HEAD": get, "POST": post}.items() if role}

    def decorate(function: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        # A write to a linked region calls its cluster, which must not happen inside a transaction.
        @transaction.non_atomic_requests
        @wraps(function)
        def respond(request: HttpRequest, **arguments: Any) -> HttpResponse:
            if request.method not in roles:
                return HttpResponseNotAllowed(roles)
            page = Page(request, section)
            try:
                page.actor.require(roles[request.method])
                _refuse_nul(request)
                return once(request, lambda: function(page, **arguments))
            except (CatalogError, SpecError) as error:
                return _problem(page, error)

        respond.is_page = True  # type: ignore[attr-defined]
        return respond

    return decorate


def explained(django_view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Give one of Django's own admin views the same error pages, and do what it is sent once."""
    if hasattr(django_view, "is_page"):
        return django_view

    @wraps(django_view)
    def respond(request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponse:
        try:
            return once(request, lambda: django_view(request, *arguments, **options))
        except CatalogError as error:
            return _problem(Page(request, DASHBOARD), error)
        except PermissionDenied:
            return _problem(Page(request, DASHBOARD), Forbidden("your role does not allow this"))
        except Http404:
            return _problem(Page(request, DASHBOARD), NotFound("there is no page at this address"))

    return respond


def _problem(page: Page, error: Exception) -> HttpResponse:
    status, title = next(problem[1:] for problem in _PROBLEMS if isinstance(error, problem[0]))
    if "HX-Request" in page.request.headers:
        return HttpResponse(sentence(error), status=status, content_type="text/plain; charset=utf-8")
    page.section = page.section._replace(by_region=False)  # the region may be what is wrong
    return page.render("problem", title, status=status, problem=sentence(error))


def _refuse_nul(request: HttpRequest) -> None:
    for name, values in (*request.GET.lists(), *request.POST.lists()):
        if any("\0" in value for value in values):
            raise SpecError("contains a NUL character, which no database can store", field=show(name))


def found(rows: QuerySet[M], pk: int) -> M:
    if row := rows.filter(pk=pk).first():
        return row
    raise NotFound(f"there is no {rows.model._meta.verbose_name} with the id {pk}")


def sentence(error: object) -> str:
    return capfirst(str(error)).removesuffix(".") + "."


@contextmanager
def errors_shown_on(form: BaseForm) -> Iterator[None]:
    """Put the catalog's refusal beside the field that it names, so that what was typed is kept."""
    try:
        yield
    except SpecError as error:
        field = (error.field or "").removeprefix("fragment.").partition(".")[0].partition("[")[0]
        if field in form.fields and not form[field].is_hidden:
            form.add_error(field, sentence(error.problem))
        else:
            form.add_error(None, sentence(error))
    except CatalogError as error:
        form.add_error(None, ValidationError(sentence(error), code=type(error).__name__))


def download(yaml: str, filename: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return HttpResponse(yaml, content_type="application/yaml; charset=utf-8", headers=headers)
