"""The policies that an actor may see."""

import unicodedata

from django.db.models import QuerySet

from journals.access.actors import Actor
from journals.access.authors import visible
from journals.errors import NotFound
from journals.models import Policy, Region
from journals.spec.errors import show


def composed(name: str) -> str:
    """As names are stored. An accent is one character as people type it, and two as some systems save it."""
    return unicodedata.normalize("NFC", name)


def list_policies(*, actor: Actor, region: Region | None = None) -> QuerySet[Policy]:
    return visible(Policy.objects.select_related("saved_selector"), actor, region)


def find_policy(region: Region, name: str, *, actor: Actor) -> Policy:
    policies = list_policies(actor=actor, region=region)
    if name.isprintable() and (policy := policies.filter(name=composed(name)).first()):
        return policy
    raise NotFound(f"region {region} has no policy {show(name)}")


def current(policy: Policy) -> Policy:
    """As it is stored now, for whoever has just taken the region's lock."""
    if found := stored_policy(policy.pk):
        return found
    raise NotFound(f"policy {policy} has been deleted")


def stored_policy(pk: int | None) -> Policy | None:
    return Policy.objects.select_related("region", "saved_selector").filter(pk=pk or 0).first()
