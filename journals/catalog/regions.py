"""Adding, editing and removing regions."""

import os
import re
from collections.abc import Sequence
from copy import copy

from django.core.exceptions import ValidationError
from django.db import IntegrityError, connection, transaction

from journals.access import audit
from journals.access.actors import Actor
from journals.catalog.linked.links import restart_link, start_link, unlink
from journals.catalog.locking import locked
from journals.cluster.address import parse_address
from journals.cluster.errors import ClusterError
from journals.errors import Forbidden, NotFound, Refused
from journals.models import DEFAULT_REGION, Change, Journal, Region
from journals.models.usage import Consumer
from journals.spec.errors import SpecError, show

_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]{0,62}")
_OWN_VARIABLES = ("ALMANAC_AUTH_KEYS", "ALMANAC_SECRET_KEY", "DATABASE_URL", "REDIS_URL")
_AUDITED = ("gazette_address", "keys_from", "writable")
# Who the audit log names when the caller names nobody.
_ALMANAC = "almanac"


def add_region(
    name: str,
    *,
    gazette_address: str = "",
    keys_from: str = "",
    writable: bool = False,
    from_shell: bool = False,
    actor: Actor | str = _ALMANAC,
) -> Region:
    region = Region(name=name, gazette_address=gazette_address, keys_from=keys_from, writable=writable)
    _validate(region, Region(), from_shell)
    try:
        with transaction.atomic():
            region.save()
            if region.is_linked:
                start_link(region)
            audit.record(actor, "region.add", region, region=region, after=audit.facts_of(region, *_AUDITED))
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
    actor: Actor | str = _ALMANAC,
) -> Region:
    """Change what is given. A blank address unlinks the region, which keeps its journals."""
    with locked(region) as region:
        before = copy(region)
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
        was, becomes = (audit.facts_of(each, *_AUDITED) for each in (before, region))
        audit.record(actor, "region.edit", region, region=region, before=was, after=becomes)
    return region


def add_consumers(
    region: Region, addresses: Sequence[str], *, keys_from: str = "", actor: Actor | str = _ALMANAC
) -> None:
    """Only a shell may call it, since each address is sent tokens: the region's, or those of `keys_from`."""
    for address in addresses:
        parse_address(address, "consumer")
    if keys_from:
        _validate_variable(keys_from, "consumer_keys_from")
    with locked(region) as region:
        if not region.is_linked:
            raise SpecError("applies only to a region that has a Gazette address", field="consumer")
        for address in addresses:
            consumer = _consumer_at(region, address) or Consumer(region=region, address=address)
            consumer.keys_from = keys_from or consumer.keys_from
            consumer.save()
            facts = audit.facts_of(consumer, "address", "keys_from")
            audit.record(actor, "consumer.add", consumer, region=region, after=facts)


def remove_consumers(region: Region, addresses: Sequence[str], *, actor: Actor | str = _ALMANAC) -> None:
    """Their shards then no longer keep a journal from being deleted."""
    with locked(region) as region:
        for address in addresses:
            if not (consumer := _consumer_at(region, address)):
                raise NotFound(f"region {region} has no consumer at {address}")
            facts = audit.facts_of(consumer, "address", "keys_from")
            audit.record(actor, "consumer.remove", consumer, region=region, before=facts)
            consumer.delete()


def _consumer_at(region: Region, address: str) -> Consumer | None:
    """However the address is spelt."""
    wanted, consumers = parse_address(address, "consumer"), Consumer.objects.filter(region=region)
    return next(
        (each for each in consumers if region.is_linked and parse_address(each.address) == wanted), None
    )


def remove_region(region: Region, *, actor: Actor | str = _ALMANAC) -> None:
    """Remove an empty region, with its history and all else that belongs to it."""
    if region.name == DEFAULT_REGION:
        raise Refused(f"region {region} cannot be removed")
    with locked(region) as region:
        if count := Journal.objects.filter(region=region).count():
            raise Refused(f"region {region} is not empty: it has {count:,} journal(s)")
        Change.objects.filter(region=region)._raw_delete(connection.alias)
        audit.record(actor, "region.remove", region, region=region, before=audit.facts_of(region, *_AUDITED))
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


def _validate_variable(name: str, field: str = "keys_from") -> None:
    from journals.cluster.credentials import read_credentials  # JWT is slow to import

    # The text is not repeated, since it may be the key itself.
    if not _VARIABLE.fullmatch(name):
        raise SpecError(
            "expected the upper-case name of an environment variable, such as EU_KEYS, and not its value",
            field=field,
        )
    if name in _OWN_VARIABLES:
        raise SpecError(f"{name} is Almanac's own; a cluster needs keys of its own", field=field)
    try:
        if name in os.environ:
            read_credentials(name)
    except ClusterError as error:
        raise SpecError(str(error), field=field) from None
