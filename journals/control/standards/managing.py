"""Adding, changing and removing standards. Only an admin may, or whoever one refuses could lift it."""

from typing import Any

from django.db.models import QuerySet

from journals.access import audit
from journals.access.actors import Actor, Role
from journals.actions.inputs import parse_name
from journals.catalog.locking import locked
from journals.catalog.reads import select
from journals.errors import NotFound, Refused
from journals.models import Region
from journals.models.standard import Standard
from journals.spec.conditions import is_in_spec, parse_conditions
from journals.spec.documents import read_key
from journals.spec.errors import SpecError, show
from journals.spec.scalars import read_boolean, read_text
from journals.spec.selectors import parse_selector

FIELDS = ("name", "selector", "require", "enforce")
MAX_STANDARDS = 1000


def list_standards(region: Region, *, actor: Actor) -> QuerySet[Standard]:
    """A limited user sees those that cover a journal of theirs, since a selector may name another team."""
    standards = Standard.objects.filter(region=region)
    if actor.reaches_all_of(region):
        return standards
    covering = [
        each.pk for each in standards if select(region, each.requirement.selector, actor=actor).exists()
    ]
    return standards.filter(pk__in=covering)


def find_standard(region: Region, name: str, *, actor: Actor) -> Standard:
    if name.isprintable() and (standard := list_standards(region, actor=actor).filter(name=name).first()):
        return standard
    raise NotFound(f"region {region} has no standard {show(name)}")


def save_standard(
    region: Region, fields: dict[str, Any], *, actor: Actor, standard: Standard | None = None
) -> Standard:
    """Add one, or change the given fields of `standard`."""
    actor.require(Role.ADMIN)
    with locked(region):  # so that a write is held to the standards of the moment that it commits
        others = Standard.objects.filter(region=region)
        before = None
        if standard:
            standard = _stored(standard)
            others, before = others.exclude(pk=standard.pk), audit.facts_of(standard, *FIELDS)
        values = _parsed((before or {}) | fields)
        if others.filter(name=values["name"]).exists():
            raise Refused(f"region {region} already has a standard {values['name']}")
        if others.count() >= MAX_STANDARDS:
            raise Refused(f"region {region} already has {MAX_STANDARDS:,} standards, which is the most")
        saved = Standard(pk=standard.pk if standard else None, region=region, **values)
        saved.save()
        audit.record(
            actor,
            "standard.edit" if before else "standard.add",
            saved,
            region=region,
            before=before,
            after=values,
        )
    return saved


def remove_standard(standard: Standard, *, actor: Actor) -> None:
    actor.require(Role.ADMIN)
    with locked(standard.region) as region:
        standard = _stored(standard)
        audit.record(
            actor, "standard.remove", standard, region=region, before=audit.facts_of(standard, *FIELDS)
        )
        standard.delete()


def _stored(standard: Standard) -> Standard:
    if stored := Standard.objects.filter(pk=standard.pk).first():
        return stored
    raise NotFound(f"standard {standard} has been removed")


def _parsed(fields: dict[str, Any]) -> dict[str, Any]:
    name = parse_name(fields.get("name"))
    if (selector := read_key(fields, "selector", read_text)) is None:
        raise SpecError("is missing; expected a selector, which is empty for every journal", field="selector")
    conditions = parse_conditions(read_key(fields, "require", _joined) or "", "require")
    if not conditions:
        raise SpecError("is missing; expected conditions such as replication>=3", field="require")
    enforce = bool(read_key(fields, "enforce", read_boolean))
    if enforce and (outside := sorted(field for field in conditions.fields if not is_in_spec(field))):
        raise SpecError(
            f"{outside[0]} is not part of a spec, so no write can be held to it; "
            "expected it in a standard that is not enforced",
            field="require",
        )
    return {
        "name": name,
        "selector": parse_selector(selector).text,
        "require": conditions.text,
        "enforce": enforce,
    }


def _joined(value: object) -> str:
    return ",".join(map(read_text, value if isinstance(value, list) else [value]))
