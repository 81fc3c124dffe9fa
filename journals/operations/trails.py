"""Whether a change in a journal's history still stands, and can be taken back without taking another's."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from journals.catalog.history import PastChange
from journals.models import UNDO, Journal, JournalState, Operation
from journals.spec.diff import diff_specs
from journals.spec.edits import without_suspend
from journals.spec.journal_pb2 import JournalSpec

_GOING = (JournalState.DELETING, "")


class Target(NamedTuple):
    """What an undo takes back: an operation, or else a revision."""

    operation_id: int | None
    revision: int | None

    def includes(self, entry: PastChange) -> bool:
        return (
            entry.operation_id == self.operation_id if self.operation_id else entry.revision == self.revision
        )


def undos_in(history: Mapping[str, Sequence[PastChange]]) -> dict[int | None, Target]:
    """The operations in these trails that are undos, by id."""
    ids = {entry.operation_id for trail in history.values() for entry in trail if entry.operation_id}
    undos = Operation.objects.filter(pk__in=ids, action=UNDO)
    return {pk: Target(*target) for pk, *target in undos.values_list("pk", "undoes", "undoes_revision")}


def standing(trail: Sequence[PastChange], undos: Mapping[int | None, Target]) -> list[PastChange]:
    """The trail without the changes that were undone, and without the undos that took them back."""
    kept, targets = list[PastChange](), list[Target]()
    for entry in reversed(trail):
        if any(target.includes(entry) for target in targets):
            continue
        if entry.operation_id in undos:
            targets.append(undos[entry.operation_id])
        else:
            kept.append(entry)
    return kept[::-1]


def is_untouched(own: Sequence[PastChange], later: Sequence[PastChange], stored: Journal | None) -> bool:
    """Whether the journal is as the `own` changes left it, and because of them. `later` are standing ones."""
    first, last = own[0], own[-1]
    if not stored:
        return last.state_after in _GOING and all(_finishes(last, entry) for entry in later)
    if began_deletion(first, last):
        return stored.state == JournalState.DELETING and all(_finishes(last, entry) for entry in later)
    if not last.state_after or any(not entry.state_before and entry.action != "restore" for entry in later):
        return False
    if _phase(stored.state) != _phase(last.state_after):
        return False
    if not later and stored.encoded_spec == last.encoded_after:  # the usual case needs no decoding
        return True
    fields = _fields_changed(first.encoded_before, last.encoded_after)
    is_suspension = all(field.startswith("suspend.") for field in fields)
    left = JournalSpec.FromString(last.encoded_after or b"")
    # Brokers suspend and resume journals by themselves, and so does a deletion.
    comparable: Callable[[JournalSpec], JournalSpec] = (
        (lambda spec: spec) if is_suspension else without_suspend
    )
    if comparable(stored.spec) != comparable(left):
        return False
    return not any(
        fields & _fields_changed(entry.encoded_before, entry.encoded_after)
        for entry in later
        if entry.state_before not in _GOING and entry.state_after not in _GOING
    )


def began_deletion(first: PastChange, last: PastChange) -> bool:
    return last.state_after == JournalState.DELETING != first.state_before


def _finishes(last: PastChange, entry: PastChange) -> bool:
    """A further step of the same deletion: a suspension, or the removal that it armed."""
    is_own_removal = not entry.state_after and entry.operation_id == last.operation_id
    return entry.state_before == JournalState.DELETING and (
        is_own_removal or entry.state_after == JournalState.DELETING
    )


def _phase(state: str) -> str:
    return state if state in (JournalState.PENDING, JournalState.DELETING) else "serving"


def _fields_changed(before: bytes | None, after: bytes | None) -> set[str]:
    specs = (None if encoded is None else JournalSpec.FromString(encoded) for encoded in (before, after))
    return {change.field for change in diff_specs(*specs)}
