"""Holds and freezes, which outlast every write but their opposite action."""

from journals.catalog.steps import Cause, Draft, Step
from journals.errors import Refused
from journals.models import Action, DeletedJournal, Journal, JournalState
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import HOLD, labels_of, set_labels

_FROZEN = JournalSpec.O_RDONLY


def honour_hold(step: Step, held: Journal | DeletedJournal, cause: Cause) -> None:
    """Refuse what would cost the journal content, and keep the label that shows the hold."""
    after = step.after
    if after is None or after.sets_removal:
        raise Refused(f"journal {step.name} is held; release it before deleting it")
    was, now = held.spec.fragment, after.spec.fragment
    if dropped := [store for store in was.stores if store not in now.stores]:
        raise Refused(f"journal {step.name} is held; release it before removing its store {dropped[0]}")
    old, new = was.retention.ToNanoseconds(), now.retention.ToNanoseconds()
    # No retention is for ever to Almanac, and nothing at all to `gazctl journals prune`.
    if new != old and not 0 < old < new:
        change = "shortening" if new > 0 < old else "setting" if new > 0 else "unsetting"
        raise Refused(f"journal {step.name} is held; release it before {change} its retention")
    labels = labels_of(after.spec)
    if cause.action != Action.RELEASE and all(name != HOLD for name, _ in labels):
        shown = [label for label in held.labels if label[0] == HOLD] or [(HOLD, "true")]
        set_labels(after.spec, [*labels, *shown])


def keep_freeze(draft: Draft, flags_before_freeze: int) -> None:
    """Of a journal that is frozen. The flags that the write wanted are those that `unfreeze` will give."""
    if draft.spec.flags == _FROZEN:
        draft.flags_before_freeze = flags_before_freeze
    elif draft.lifts_freeze:
        draft.flags_before_freeze = None
    else:
        draft.flags_before_freeze, draft.spec.flags = draft.spec.flags, _FROZEN


def note_freeze(draft: Draft, before: Journal, cause: Cause) -> None:
    """Of a journal that is not frozen. Flags that an edit sets are no freeze: the next may change them."""
    if draft.spec.flags == _FROZEN and cause.action != "apply" and draft.state != JournalState.DELETING:
        flags = before.spec.flags if before.flags_before_delete is None else before.flags_before_delete
        draft.flags_before_freeze = None if flags == _FROZEN else flags
