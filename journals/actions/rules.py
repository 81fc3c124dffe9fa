"""What each action makes of a journal, and when it makes no sense."""

from collections.abc import Callable

from journals.actions.orders import Order
from journals.actions.pins import Rule
from journals.actions.updates import updater
from journals.catalog.steps import Draft, Verdict, already
from journals.errors import Refused
from journals.models import DELETIONS, REMOVE, UNDELETE, Action, Journal, JournalState
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import HOLD, labels_of, set_labels


def rule_for(order: Order) -> Rule:
    if order.action == Action.UPDATE:
        apply = updater(order.update)
        return lambda journal: _update(journal, apply)
    if order.action in DELETIONS:
        return _delete if order.grace else lambda journal: None
    return _RULES[order.action]


def check_later(action: str, journal: Journal) -> Verdict | None:
    """Most states may have changed by the time that a timer fires. These will not, or should not."""
    if action == Action.ACTIVATE:
        return decision if isinstance(decision := _activate(journal), Verdict) else None
    if action in DELETIONS and journal.is_held:
        raise Refused(f"journal {journal} is held; release it before deleting it")
    return None


def _editable(journal: Journal) -> Draft:
    if journal.state == JournalState.DELETING:
        raise Refused(f"journal {journal} is being deleted; cancel that first")
    return Draft.of(journal)


def _serving(journal: Journal) -> Draft:
    if journal.state == JournalState.PENDING:
        raise Refused(f"journal {journal} is pending; activate it first")
    return _editable(journal)


def _activate(journal: Journal) -> Draft | Verdict:
    if journal.state != JournalState.PENDING:
        return already(f"is {journal.state}; only a pending journal can be activated")
    return Draft(journal.spec)


def _freeze(journal: Journal) -> Draft | Verdict:
    draft = _serving(journal)
    if draft.spec.flags == JournalSpec.O_RDONLY:
        return already("is already frozen")
    if draft.spec.flags == JournalSpec.O_WRONLY:
        raise Refused(f"journal {journal} is write-only, and freezing it would let it be read")
    draft.spec.flags = JournalSpec.O_RDONLY
    return draft


def _unfreeze(journal: Journal) -> Draft | Verdict:
    draft = _serving(journal)
    if draft.spec.flags != JournalSpec.O_RDONLY:
        return already("is not frozen")
    draft.spec.flags, draft.lifts_freeze = journal.flags_before_freeze or 0, True
    return draft


def _suspend(journal: Journal) -> Draft | Verdict:
    draft = _serving(journal)
    if draft.spec.suspend.level:
        return already("is already suspended")
    # FULL would claim that the journal has no fragments, which only a broker can know.
    draft.spec.suspend.level = JournalSpec.Suspend.PARTIAL
    return draft


def _resume(journal: Journal) -> Draft | Verdict:
    draft = _serving(journal)
    if not draft.spec.suspend.level:
        return already("is not suspended")
    draft.spec.suspend.level = JournalSpec.Suspend.NONE
    if not draft.spec.suspend.offset:
        draft.spec.ClearField("suspend")
    return draft


def _update(journal: Journal, apply: Callable[[JournalSpec], None]) -> Draft:
    draft = _editable(journal)
    apply(draft.spec)
    if journal.flags_before_freeze is not None and draft.spec.flags != JournalSpec.O_RDONLY:
        raise Refused(f"journal {journal} is frozen; unfreeze it before changing its flags")
    return draft


def _hold(journal: Journal) -> Draft | Verdict:
    if journal.is_held:
        return already("is already held")
    draft = Draft.spared(journal)
    set_labels(draft.spec, [*labels_of(draft.spec), (HOLD, "true")])
    return draft


def _release(journal: Journal) -> Draft | Verdict:
    if not journal.is_held:
        return already("is not held")
    draft = Draft.of(journal)
    set_labels(draft.spec, [label for label in labels_of(draft.spec) if label[0] != HOLD])
    return draft


def _delete(journal: Journal) -> Draft | Verdict | None:
    if journal.state == JournalState.PENDING:  # no client has seen it, so a grace would warn nobody
        return None
    if journal.state == JournalState.DELETING:
        return already("is already being deleted")
    return Draft.deleting(journal)


def _remove(journal: Journal) -> Verdict | None:
    return None if journal.state == JournalState.DELETING else already("is not being deleted")


def undelete(journal: Journal) -> Draft | Verdict:
    return _remove(journal) or Draft.spared(journal)


_RULES: dict[str, Rule] = {
    Action.ACTIVATE: _activate,
    Action.FREEZE: _freeze,
    Action.UNFREEZE: _unfreeze,
    Action.SUSPEND: _suspend,
    Action.RESUME: _resume,
    Action.HOLD: _hold,
    Action.RELEASE: _release,
    REMOVE: _remove,
    UNDELETE: undelete,
}
