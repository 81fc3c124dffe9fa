"""What each action makes of a journal, and when it makes no sense."""

from collections.abc import Callable, Sequence

from journals.actions.orders import Order
from journals.actions.updates import updater
from journals.catalog.errors import Refused
from journals.catalog.steps import Draft
from journals.models import REMOVE, UNDELETE, Action, Change, Journal, Region, State
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import HOLD, labels_of, set_labels

Rule = Callable[[Journal], Draft | None]


class Already(Refused):
    """The journal is as the action would leave it. That fails a request for one journal, but not a batch."""


class Joined(Already):
    """Someone else began the journal's deletion, and this order has now set a removal of its own."""


class Skipped(Refused):
    """The journal is no longer the one that was meant."""


def rule_for(order: Order, region: Region, names: Sequence[str]) -> Rule:
    if order.action == Action.UPDATE:
        apply = updater(order.update)
        return lambda journal: _update(journal, apply)
    if order.action == Action.UNFREEZE:
        earlier = _flags_before_freezing(region, names)
        return lambda journal: _unfreeze(journal, earlier.get((journal.name, journal.create_revision), 0))
    if order.action == Action.DELETE:
        return _delete if order.grace else lambda journal: None
    return _RULES[order.action]


def check_later(action: str, journal: Journal) -> None:
    """Most states may have changed by the time that a timer fires. These will not, or should not."""
    if action == Action.ACTIVATE:
        _activate(journal)
    elif action == Action.DELETE and journal.is_held:
        raise Refused(f"journal {journal} is held; release it before deleting it")


def _editable(journal: Journal) -> Draft:
    if journal.state == State.DELETING:
        raise Refused(f"journal {journal} is being deleted; cancel that first")
    return Draft.of(journal)


def _serving(journal: Journal) -> Draft:
    if journal.state == State.PENDING:
        raise Refused(f"journal {journal} is pending; activate it first")
    return _editable(journal)


def _activate(journal: Journal) -> Draft:
    if journal.state != State.PENDING:
        raise Already(f"journal {journal} is {journal.state}; only a pending journal can be activated")
    return Draft(journal.spec)


def _freeze(journal: Journal) -> Draft:
    draft = _serving(journal)
    if draft.spec.flags == JournalSpec.O_RDONLY:
        raise Already(f"journal {journal} is already frozen")
    draft.spec.flags = JournalSpec.O_RDONLY
    return draft


def _unfreeze(journal: Journal, flags: int) -> Draft:
    draft = _serving(journal)
    if draft.spec.flags != JournalSpec.O_RDONLY:
        raise Already(f"journal {journal} is not frozen")
    draft.spec.flags = flags
    return draft


def _flags_before_freezing(region: Region, names: Sequence[str]) -> dict[tuple[str, int], int]:
    """Without these, a write-only journal would come back readable."""
    freezes = Change.objects.filter(region=region, journal__any_of=names, action=Action.FREEZE)
    rows = freezes.order_by("journal", "revision").values_list("journal", "create_revision", "encoded_before")
    return {(name, created): JournalSpec.FromString(bytes(spec or b"")).flags for name, created, spec in rows}


def _suspend(journal: Journal) -> Draft:
    draft = _serving(journal)
    if draft.spec.suspend.level:
        raise Already(f"journal {journal} is already suspended")
    # FULL would claim that the journal has no fragments, which only a broker can know.
    draft.spec.suspend.level = JournalSpec.Suspend.PARTIAL
    return draft


def _resume(journal: Journal) -> Draft:
    draft = _serving(journal)
    if not draft.spec.suspend.level:
        raise Already(f"journal {journal} is not suspended")
    draft.spec.suspend.level = JournalSpec.Suspend.NONE
    if not draft.spec.suspend.offset:
        draft.spec.ClearField("suspend")
    return draft


def _update(journal: Journal, apply: Callable[[JournalSpec], None]) -> Draft:
    draft = _editable(journal)
    apply(draft.spec)
    return draft


def _hold(journal: Journal) -> Draft:
    if journal.is_held:
        raise Already(f"journal {journal} is already held")
    draft = undelete(journal) if journal.state == State.DELETING else Draft.of(journal)
    set_labels(draft.spec, [*labels_of(draft.spec), (HOLD, "true")])
    return draft


def _release(journal: Journal) -> Draft:
    if not journal.is_held:
        raise Already(f"journal {journal} is not held")
    draft = Draft.of(journal)
    set_labels(draft.spec, [label for label in labels_of(draft.spec) if label[0] != HOLD])
    return draft


def _delete(journal: Journal) -> Draft | None:
    if journal.state == State.PENDING:  # no client has seen it, so a grace would warn nobody
        return None
    if journal.state == State.DELETING:
        raise Already(f"journal {journal} is already being deleted")
    spec = journal.spec
    flags, spec.flags = spec.flags, JournalSpec.O_RDONLY
    return Draft(spec, flags_before_delete=flags)


def _remove(journal: Journal) -> None:
    if journal.state != State.DELETING:
        raise Already(f"journal {journal} is not being deleted")


def undelete(journal: Journal) -> Draft:
    _remove(journal)
    spec = journal.spec
    spec.flags = journal.flags_before_delete or 0
    return Draft(spec)


_RULES: dict[str, Rule] = {
    Action.ACTIVATE: _activate,
    Action.FREEZE: _freeze,
    Action.SUSPEND: _suspend,
    Action.RESUME: _resume,
    Action.HOLD: _hold,
    Action.RELEASE: _release,
    REMOVE: _remove,
    UNDELETE: undelete,
}
