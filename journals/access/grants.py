"""Giving and removing grants, by name."""

from collections.abc import Sequence, Sized

from django.db.models import QuerySet

from journals.access.actors import Actor, Role
from journals.access.changes import changing_access
from journals.access.reach import find_region
from journals.access.users import find_group, find_user
from journals.errors import NotFound
from journals.models.grant import Grant
from journals.spec.errors import SpecError
from journals.spec.selectors import parse_selector


def list_grants() -> QuerySet[Grant]:
    return Grant.objects.select_related("user", "group").prefetch_related("regions")


def check_regions(regions: Sized, all_regions: bool) -> None:
    if bool(regions) == all_regions:
        raise SpecError("expected some regions or all regions, and not both", field="regions")


def add_grant(
    *,
    actor: Actor,
    user: str | None,
    group: str | None,
    regions: Sequence[str],
    all_regions: bool,
    selector: str,
) -> Grant:
    actor.require(Role.ADMIN)
    if bool(user) == bool(group):
        raise SpecError("expected a user or a group, and not both", field="user")
    check_regions(regions, all_regions)
    with changing_access(actor):
        grant = Grant.objects.create(
            user=find_user(user) if user else None,
            group=find_group(group) if group else None,
            all_regions=all_regions,
            selector=parse_selector(selector).text,
        )
        grant.regions.set([find_region(name, actor=actor) for name in regions])
    return grant


def remove_grant(grant_id: int, *, actor: Actor) -> None:
    actor.require(Role.ADMIN)
    with changing_access(actor):
        if not Grant.objects.filter(pk=grant_id).delete()[0]:
            raise NotFound(f"there is no grant {grant_id}")
