"""Finding and adding regions."""

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from journals.catalog.access import Actor
from journals.catalog.errors import NotFound, Refused
from journals.models import Region
from journals.spec.errors import SpecError


def visible_regions(actor: Actor) -> QuerySet[Region]:
    names = {scope.region for scope in actor.scopes}
    return Region.objects.all() if None in names else Region.objects.filter(name__in=names)


def find_region(name: str, *, actor: Actor) -> Region:
    if name.isprintable() and (region := visible_regions(actor).filter(name=name).first()):
        return region
    raise NotFound(f"there is no region {name!r}")


def add_region(
    name: str, *, gazette_address: str = "", keys_from: str = "", writable: bool = False
) -> Region:
    region = Region(name=name, gazette_address=gazette_address, keys_from=keys_from, writable=writable)
    try:
        region.full_clean(validate_unique=False)
    except ValidationError as error:
        field, problems = next(iter(error.message_dict.items()))
        raise SpecError(f"{getattr(region, field)!r} is not allowed. {problems[0]}", field=field) from None
    try:
        with transaction.atomic():
            region.save()
    except IntegrityError:
        raise Refused(f"region {name} already exists") from None
    return region
