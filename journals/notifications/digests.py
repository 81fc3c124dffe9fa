"""Turns a minute's announcements into one message for each route that they concern."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.conf import settings
from django.urls import reverse

from journals.access.actors import EVERYWHERE, Actor, Role
from journals.access.authors import stand_in
from journals.access.rights import present_rights
from journals.catalog.planning import chunks, stored_journals
from journals.catalog.reads import select
from journals.models import Outcome, Region
from journals.models.deleted import DeletedJournal
from journals.models.route import Event, Route
from journals.notifications import channels
from journals.spec.labels import Labels
from journals.spec.selectors import parse_selector

NAMES_SHOWN = 10
_ROUTINE = {Event.OPERATION_FINISHED, Event.APPROVAL_DECIDED}


class Topic(NamedTuple):
    event: str
    summary: str
    page: str
    page_id: int | None


def digest(region: Region, announcements: Sequence[dict[str, Any]]) -> None:
    by_topic = defaultdict(list)
    for each in announcements:
        by_topic[Topic(*(each[field] for field in Topic._fields))].append(each)
    routes = list(Route.objects.filter(region=region))
    for topic, alike in by_topic.items():
        if listening := [route for route in routes if topic.event in route.events]:
            for channel, names in _by_channel(region, listening, _journals(region, alike)).items():
                _post(region, topic, channel, sorted(names))


def _journals(region: Region, announcements: list[dict[str, Any]]) -> list[str] | None:
    """None if they are about the region as a whole."""
    operations = {each["operation"] for each in announcements} - {None}
    selections = {
        (each["selector"], each["scopes"]) for each in announcements if each["selector"] is not None
    }
    names = {name for each in announcements for name in each["journals"] or ()}
    if not (names or operations or selections):
        return None
    names.update(Outcome.objects.filter(operation__in=operations).values_list("journal", flat=True))
    for text, scopes in selections:
        names.update(
            select(region, parse_selector(text), actor=stand_in("", scopes)).values_list("name", flat=True)
        )
    return list(names)


def _by_channel(region: Region, routes: list[Route], names: list[str] | None) -> dict[str, set[str]]:
    """Routes that share a channel share a message."""
    if names is None:
        return {route.channel: set() for route in routes}
    limits = {route.pk: _limits(route) for route in routes}
    told = defaultdict(
        set, {route.channel: set(names) for route in routes if not (route.selector or limits[route.pk])}
    )
    choosy = [
        (route.channel, parse_selector(route.selector), limits[route.pk])
        for route in routes
        if route.channel not in told
    ]
    for name, labels in _labelled(region, names) if choosy else ():
        for channel, selector, actors in choosy:
            if selector.matches(name, labels) and all(each.reaches(region, name, labels) for each in actors):
                told[channel].add(name)
    return told


def _limits(route: Route) -> list[Actor]:
    """Its author's grants as they were and, until the author leaves, as they are now."""
    actors = stand_in(route.author, route.scopes), present_rights(route.author, Role.VIEWER)
    return [each for each in actors if isinstance(each, Actor) and each.scopes != EVERYWHERE]


def _labelled(region: Region, names: list[str]) -> Iterator[tuple[str, Labels]]:
    """A team hears of its deleted journals too."""
    for some in chunks(names):
        stored = stored_journals(region, some)
        gone = DeletedJournal.objects.filter(
            region=region, name__any_of=[name for name in some if name not in stored]
        )
        yield from ((name, journal.labels) for name, journal in stored.items())
        yield from ((journal.name, journal.labels) for journal in gone)


def _post(region: Region, topic: Topic, channel: str, names: list[str]) -> None:
    lines = [channels.as_text(topic.summary)]
    if names:
        lines += [
            "",
            f"{len(names):,} journal{'s' * (len(names) != 1)}:",
            *map(channels.as_text, names[:NAMES_SHOWN]),
        ]
        lines += [f"and {len(names) - NAMES_SHOWN:,} more"] * (len(names) > NAMES_SHOWN)
    path = reverse(f"admin:{topic.page or 'index'}", args=[topic.page_id] if topic.page_id else [])
    lines += ["", f"{getattr(settings, 'ALMANAC_PUBLIC_URL', '')}{path}?{urlencode({'region': region.name})}"]
    title = f"{Event(topic.event).label} in region {region}"
    channels.post(channel, title, "\n".join(lines), is_trouble=topic.event not in _ROUTINE)
