"""A small valid spec. It needs no Django."""

from journals.spec.edits import normalize_spec
from journals.spec.journal_pb2 import NONE, JournalSpec
from journals.spec.labels import set_labels


def spec(name, pairs=(), **labels):
    fragment = {"length": 1024, "compression_codec": NONE, "refresh_interval": {"seconds": 60}}
    journal = JournalSpec(name=name, replication=1, fragment=fragment)
    set_labels(journal, [*pairs, *labels.items()])
    return normalize_spec(journal)
