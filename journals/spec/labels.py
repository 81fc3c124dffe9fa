"""A journal's labels as plain pairs. A name may have several values."""

from collections.abc import Iterable

from journals.spec.journal_pb2 import JournalSpec

# Sorted (name, value) pairs. Python orders text by code point, which is the order of its UTF-8 bytes.
Labels = tuple[tuple[str, str], ...]

HOLD = "almanac/hold"
CONTENT_TYPE = "content-type"
RECOVERY_LOG = "application/x-gazette-recoverylog"


def labels_of(spec: JournalSpec) -> Labels:
    # Slicing copies the list in one call, which is faster than protobuf's iteration.
    return tuple([(label.name, label.value) for label in spec.labels.labels[:]])


def set_labels(spec: JournalSpec, pairs: Iterable[tuple[str, str]]) -> None:
    """Replace the labels, in the sorted and unique form that validation requires."""
    ordered = sorted(set(pairs))
    labels = spec.labels.labels
    del labels[:]
    for name, value in ordered:
        labels.add(name=name, value=value)
