"""Linked journals with content."""

from journals.spec import journal_pb2 as pb
from tests.support.journals import put

CONTENT = b"x" * 499 + b"\n"


def created(eu, gazette, *short_names, flags=0, replication=1, refresh=1):
    """Journals whose brokers have listed their store, without which they take no append."""
    specs = [gazette.spec(name) for name in short_names]
    for spec in specs:
        spec.flags, spec.replication, spec.fragment.refresh_interval.seconds = flags, replication, refresh
        spec.fragment.retention.seconds = 30 * 86400
    put(eu.region, *specs)
    assert {gazette.append(spec.name, b"") for spec in specs} == {pb.OK}
    return [spec.name for spec in specs]


def fill(gazette, *names):
    """With content that only brokers have. Only a journal's first fragment is closed early."""
    assert {gazette.append(name, half) for name in names for half in (CONTENT[:250], CONTENT[250:])} == {
        pb.OK
    }
    return list(names)


def written(eu, gazette, *short_names, **options):
    return fill(gazette, *created(eu, gazette, *short_names, **options))
