"""What every page shares: the role check, the region, and errors that are shown instead of raised."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Model, QuerySet
from django.forms import BaseForm
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.shortcuts import render
from django.utils.text import capfirst

from journals.access.actors import Role
from journals.access.reach import visible_regions
from journals.admin.navigation import DASHBOARD, Section, actor_of, address
from journals.errors import CatalogError, Forbidden, NotFound, Unavailable
from journals.models import DEFAULT_REGION, Region
from journals.spec.errors import SpecError, show

M = TypeVar("M", bound=Model)
# For each model, the addresses under its own: a pattern, a view and a name.
Routes = dict[type[Model], list[tuple[str, Callable[..., HttpResponse], str]]]

_PROBLEMS = [
    (NotFound, 404, "Not found"),
    (Forbidden, 403, "Not allowed"),
    (Unavailable, 503, "The cluster is unavailable"),
    (SpecError, 400, "That is not valid"),
    (CatalogError, 409, "That cannot be done"),
]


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

    @property
    def can_operate(self) -> bool:
        return self.actor.has_role(Role.OPERATOR)

    @property
    def can_administer(self) -> bool:
        return self.actor.has_role(Role.ADMIN)

    def query(self, name: str) -> str:
        return self.request.GET.get(name, "").strip()

    def number(self, name: str) -> int | None:
        text = self.query(name)
        if text and not (text.isascii() and text.isdigit() and len(text) <= 18):
            raise SpecError(f"{show(text)} is not allowed; expected a whole number", field=name)
        return int(text) if text else None

    def url(self, route: str, /, *arguments: object, **query: object) -> str:
        if self.section.by_region and "region" not in query:
            query["region"] = self.region
        return address(route, *arguments, **query)

    def done(self, message: str, route: str, /, *arguments: object, **query: object) -> HttpResponse:
        messages.success(self.request, message)
        return HttpResponseRedirect(self.url(route, *arguments, **query))

    def render(self, template: str, title: str = "", /, *, status: int = 200, **context: Any) -> HttpResponse:
        region = self.region if self.section.by_region else None
        self.request.place = self.section, region  # type: ignore[attr-defined]
        shared = admin.site.each_context(self.request) | {"title": title or self.section.title}
        return self.render_part(template, status=status, **shared | context)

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
                return function(page, **arguments)
            except (CatalogError, SpecError) as error:
                return _problem(page, error)

        return respond

    return decorate


def explained(django_view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Give one of Django's own admin views the same error pages."""

    @wraps(django_view)
    def respond(request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponse:
        try:
            return django_view(request, *arguments, **options)
        except PermissionDenied:
            return _problem(Page(request, DASHBOARD), Forbidden("your role does not allow this"))
        except Http404:
            return _problem(Page(request, DASHBOARD), NotFound("there is no page at this address"))

    return respond


def _problem(page: Page, error: Exception) -> HttpResponse:
    status, title = next(problem[1:] for problem in _PROBLEMS if isinstance(error, problem[0]))
    page.section = page.section._replace(by_region=False)  # the region may be what is wrong
    return page.render("problem", title, status=status, problem=sentence(error))


def _refuse_nul(request: HttpRequest) -> None:
    for name, values in (*request.GET.lists(), *request.POST.lists()):
        if any("\0" in value for value in values):
            raise SpecError("holds a NUL character, which no database can store", field=show(name))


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
        form.add_error(None, sentence(error))


def download(yaml: str, filename: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return HttpResponse(yaml, content_type="application/yaml; charset=utf-8", headers=headers)
