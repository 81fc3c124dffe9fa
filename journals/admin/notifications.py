"""The routes of notifications."""

from typing import Any

from django import forms
from django.http import HttpResponse

from journals.access.actors import Role
from journals.admin.editing import EditForm
from journals.admin.fields import selector_field
from journals.admin.navigation import NOTIFICATIONS
from journals.admin.pages import Page, Routes, errors_shown_on, found, view
from journals.admin.paging import paginate
from journals.catalog.locking import locked
from journals.models.route import Event, Route
from journals.notifications import channels
from journals.notifications.routes import add_route, edit_route, list_routes, remove_route, send_test


class RouteForm(EditForm):
    name = forms.CharField()
    selector = selector_field(required=False, help_text="Empty for every journal.")
    channel = forms.ChoiceField()

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.fields["channel"] = forms.ChoiceField(choices=[(name, name) for name in channels.names()])
        for event in Event:
            self.fields[event.name.lower()] = forms.BooleanField(label=event.label, required=False)

    @property
    def details(self) -> dict[str, Any]:
        given = self.cleaned_data
        events = [event.value for event in Event if given[event.name.lower()]]
        return {"selector": given["selector"], "channel": given["channel"], "events": events}


def _values(route: Route) -> dict[str, Any]:
    events = {event.name.lower(): event in route.events for event in Event}
    return {"name": route.name, "selector": route.selector, "channel": route.channel, **events}


def _find(page: Page, pk: int) -> Route:
    route = found(list_routes(actor=page.actor), pk)
    page.region = route.region
    return route


@view(NOTIFICATIONS)
def route_list(page: Page) -> HttpResponse:
    window, problems = (
        paginate(page, list_routes(actor=page.actor, region=page.region), "name"),
        channels.Problems(),
    )
    rows = [(route, problems.of(route.channel)) for route in window.rows]
    return page.render("routes", window=window, rows=rows, channels=channels.names())


@view(NOTIFICATIONS, get=Role.OPERATOR, post=Role.OPERATOR)
def add(page: Page) -> HttpResponse:
    form = RouteForm(page.posted, _values(Route(events=Event.values)))
    if form.is_valid():
        with errors_shown_on(form):
            route = add_route(page.region, form.cleaned_data["name"], actor=page.actor, **form.details)
            return page.done(f"Route {route} is saved.", NOTIFICATIONS.route)
    return page.render("form", "New route", form=form, submit="Save")


@view(NOTIFICATIONS, get=Role.OPERATOR, post=Role.OPERATOR)
def edit(page: Page, pk: int) -> HttpResponse:
    route = _find(page, pk)
    form = RouteForm(page.posted, _values(route))
    form.fields["name"].disabled = True
    if form.is_valid():
        with errors_shown_on(form), locked(route.region):
            form.require_unchanged(_values(_find(page, pk)))
            edit_route(route, actor=page.actor, **form.details)
            return page.done(f"Route {route} is saved.", NOTIFICATIONS.route)
    return page.render("form", route.name, form=form, submit="Save")


@view(NOTIFICATIONS, get=None, post=Role.OPERATOR)
def delete(page: Page, pk: int) -> HttpResponse:
    remove_route(route := _find(page, pk), actor=page.actor)
    return page.done(f"Route {route} is deleted.", NOTIFICATIONS.route)


@view(NOTIFICATIONS, get=None, post=Role.OPERATOR)
def test(page: Page, pk: int) -> HttpResponse:
    send_test(route := _find(page, pk), actor=page.actor)
    return page.done(
        f"A worker will send a test to {route.channel}. A failure shows here.", NOTIFICATIONS.route
    )


PAGES: Routes = {
    Route: [
        ("", route_list, "journals_route_changelist"),
        ("add/", add, "journals_route_add"),
        ("<int:pk>/change/", edit, "journals_route_change"),
        ("<int:pk>/delete/", delete, "journals_route_delete"),
        ("<int:pk>/test/", test, "test_route"),
    ],
}
