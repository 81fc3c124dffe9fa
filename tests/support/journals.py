"""Small journals for tests."""

from journals.access.actors import Actor
from journals.catalog.applying import apply
from journals.spec.edits import Edit, normalize_spec
from journals.spec.journal_pb2 import NONE, JournalSpec
from journals.spec.labels import set_labels

TESTER = Actor.unlimited("tester")


def spec(name, pairs=(), **labels):
    fragment = {"length": 1024, "compression_codec": NONE, "refresh_interval": {"seconds": 60}}
    journal = JournalSpec(name=name, replication=1, fragment=fragment)
    set_labels(journal, [*pairs, *labels.items()])
    return normalize_spec(journal)


def put(region, *specs, actor=TESTER, **options):
    """Create or replace the journals, and return the revision."""
    return apply(region, [Edit(each.name, each, None) for each in specs], actor=actor, **options).revision


def remove(region, *names, actor=TESTER):
    return apply(region, [Edit(name, None, None) for name in names], actor=actor).revision
