"""The regions that an actor reaches."""

from django.db.models import QuerySet

from journals.access.actors import Actor
from journals.errors import NotFound
from journals.models import Region


def visible_regions(actor: Actor) -> QuerySet[Region]:
    names = {scope.region for scope in actor.scopes}
    return Region.objects.all() if None in names else Region.objects.filter(name__in=names)


def find_region(name: str, *, actor: Actor) -> Region:
    if name.isprintable() and (region := visible_regions(actor).filter(name=name).first()):
        return region
    raise NotFound(f"there is no region {name!r}")
