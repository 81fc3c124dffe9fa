"""Small journals for tests."""

from journals.access.actors import Actor
from journals.catalog.applying import apply
from journals.spec.edits import Edit
from tests.support.specs import spec

__all__ = ["TESTER", "put", "remove", "spec"]

TESTER = Actor.unlimited("tester")


def put(region, *specs, actor=TESTER, **options):
    """Create or replace the journals, and return the revision."""
    return apply(region, [Edit(each.name, each, None) for each in specs], actor=actor, **options).revision


def remove(region, *names, actor=TESTER):
    return apply(region, [Edit(name, None, None) for name in names], actor=actor).revision
