"""Adding, editing and removing regions."""

import os
import re

from django.core.exceptions import ValidationError
from django.db import IntegrityError, connection, transaction

from journals.catalog.linked.links import restart_link, start_link, unlink
from journals.catalog.locking import locked
from journals.cluster.address import parse_address
from journals.cluster.errors import ClusterError
from journals.errors import Forbidden, Refused
from journals.models import DEFAULT_REGION, Change, Journal, Region
from journals.spec.errors import SpecError, show

_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]{0,62}")
_OWN_VARIABLES = ("ALMANAC_AUTH_KEYS", "ALMANAC_SECRET_KEY", "DATABASE_URL", "REDIS_URL")


def add_region(
    name: str,
    *,
    gazette_address: str = "",
    keys_from: str = "",
    writable: bool = False,
    from_shell: bool = False,
) -> Region:
    region = Region(name=name, gazette_address=gazette_address, keys_from=keys_from, writable=writable)
    _validate(region, Region(), from_shell)
    try:
        with transaction.atomic():
            region.save()
            if region.is_linked:
                start_link(region)
    except IntegrityError:
        raise Refused(f"region {name} already exists") from None
    return region


def edit_region(
    region: Region,
    *,
    gazette_address: str | None = None,
    keys_from: str | None = None,
    writable: bool | None = None,
    from_shell: bool = False,
) -> Region:
    """Change what is given. A blank address unlinks the region, which keeps its journals."""
    with locked(region) as region:
        before = Region(gazette_address=region.gazette_address, keys_from=region.keys_from)
        if gazette_address == "":
            region.keys_from, region.writable = "", False
        changes = {"gazette_address": gazette_address, "keys_from": keys_from, "writable": writable}
        for field, value in changes.items():
            if value is not None:
                setattr(region, field, value)
        _validate(region, before, from_shell)
        region.save(update_fields=list(changes))
        if region.is_linked and not before.is_linked:
            start_link(region)
        elif before.is_linked and not region.is_linked:
            unlink(region)
        elif _destination(region) != _destination(before):
            restart_link(region)
    return region


def remove_region(region: Region) -> None:
    """Remove an empty region, with its history and all else that belongs to it."""
    if region.name == DEFAULT_REGION:
        raise Refused(f"region {region} cannot be removed")
    with locked(region) as region:
        if count := Journal.objects.filter(region=region).count():
            raise Refused(f"region {region} is not empty: it holds {count:,} journal(s)")
        Change.objects.filter(region=region)._raw_delete(connection.alias)
        region.delete()


def _destination(region: Region) -> tuple[str, str]:
    return region.gazette_address, region.keys_from


def _validate(region: Region, before: Region, from_shell: bool) -> None:
    if region.is_linked:
        parse_address(region.gazette_address)
    elif region.keys_from or region.writable:
        field = "keys_from" if region.keys_from else "writable"
        raise SpecError("applies only to a region that has a Gazette address", field=field)
    if region.keys_from and _destination(region) != _destination(before):
        # Whoever pairs a variable with an address can collect its value, or tokens signed with it, there.
        if not from_shell:
            raise Forbidden(
                "only a shell can choose where a cluster's keys are sent: "
                "use `almanac regions add` or `almanac regions edit`"
            )
        _validate_variable(region.keys_from)
    try:
        region.clean_fields()
    except ValidationError as error:
        field, problems = next(iter(error.message_dict.items()))
        raise SpecError(
            f"{show(getattr(region, field))} is not allowed. {problems[0]}", field=field
        ) from None


def _validate_variable(name: str) -> None:
    from journals.cluster.credentials import read_credentials  # JWT is slow to import

    # The text is not repeated, since it may be the key itself.
    if not _VARIABLE.fullmatch(name):
        raise SpecError(
            "expected the upper-case name of an environment variable, such as EU_KEYS, and not its value",
            field="keys_from",
        )
    if name in _OWN_VARIABLES:
        raise SpecError(f"{name} is Almanac's own; a cluster needs keys of its own", field="keys_from")
    try:
        if name in os.environ:
            read_credentials(name)
    except ClusterError as error:
        raise SpecError(str(error), field="keys_from") from None
