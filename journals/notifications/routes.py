"""Adding, changing and removing routes."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from journals.access import audit
from journals.access.actors import Actor, Role
from journals.access.authors import require_control, scopes_of, visible
from journals.actions.inputs import parse_name
from journals.catalog.locking import locked
from journals.errors import NotFound, Refused
from journals.models import Region
from journals.models.route import Event, Route
from journals.notifications import channels
from journals.spec.errors import SpecError, show
from journals.spec.selectors import parse_selector


def list_routes(*, actor: Actor, region: Region | None = None) -> QuerySet[Route]:
    return visible(Route.objects.all(), actor, region)


def find_route(region: Region, name: str, *, actor: Actor) -> Route:
    if name.isprintable() and (route := list_routes(actor=actor, region=region).filter(name=name).first()):
        return route
    raise NotFound(f"region {region} has no route {show(name)}")


def add_route(
    region: Region,
    name: str,
    *,
    actor: Actor,
    selector: str,
    channel: str,
    events: Sequence[str] = Event.values,
) -> Route:
    """It never tells of a journal beyond what its author now reaches."""
    actor.require(Role.OPERATOR)
    route = Route(region=region, name=parse_name(name), author=actor.name, scopes=scopes_of(actor, region))
    _set(route, selector, events, channel)
    with locked(region):
        if Route.objects.filter(region=region, name=route.name).exists():
            raise Refused(f"region {region} already has a route {show(route.name)}")
        route.save()
        audit.record(actor, "route.add", route, region=region, after=_facts(route))
    return route


def edit_route(route: Route, *, actor: Actor, **details: Any) -> Route:
    """Change those of `selector`, `events` and `channel` that are given."""
    require_control(actor, route)
    with locked(route.region):
        route = find_route(route.region, route.name, actor=actor)
        before = _facts(route)
        _set(route, **before | details)
        route.save()
        audit.record(actor, "route.edit", route, region=route.region, before=before, after=_facts(route))
    return route


def remove_route(route: Route, *, actor: Actor) -> None:
    require_control(actor, route)
    with locked(route.region):
        if Route.objects.filter(pk=route.pk).delete()[0]:
            audit.record(actor, "route.remove", route, region=route.region, before=_facts(route))


def send_test(route: Route, *, actor: Actor) -> None:
    """By way of a worker, whose network and variables are those that count."""
    require_control(actor, route)
    text = channels.as_text(f"{actor.name} is testing route {route}.")
    channels.post(route.channel, f"A test from region {route.region}", text)


def _set(route: Route, selector: str, events: Sequence[str], channel: str) -> None:
    if not events or not set(events).issubset(Event.values):
        raise SpecError(f"expected one or more of {', '.join(Event.values)}", field="events")
    if channel not in channels.names():
        known = (
            ", ".join(channels.names()) or "one that an ALMANAC_CHANNEL_ variable names, and there is none"
        )
        # It is not repeated, since a URL given here by mistake is a secret.
        raise SpecError(f"is not a channel's name; expected {known}", field="channel")
    route.selector, route.channel = parse_selector(selector).text, channel
    route.events = [event for event in Event.values if event in events]


def _facts(route: Route) -> dict[str, Any]:
    return audit.facts_of(route, "selector", "events", "channel")
