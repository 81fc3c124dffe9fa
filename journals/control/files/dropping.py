"""Journals that files have dropped, which go by the ordinary deletion, and those that come back in time."""

from collections.abc import Container
from dataclasses import dataclass, field

from journals.access.actors import Actor
from journals.actions import timers
from journals.actions.orders import Order
from journals.actions.outcomes import results_of
from journals.actions.pins import Pin, pinned
from journals.actions.rules import rule_for
from journals.actions.targets import sparing_recovery_logs
from journals.catalog.locking import exclusive
from journals.catalog.planning import chunks
from journals.catalog.reads import select
from journals.catalog.writing import preview
from journals.control.cancelling import cancel_timers, take_from_operation
from journals.control.scheduling import schedule
from journals.models import REMOVE, Action, JournalState, Operation, Outcome, Region, Result, Timer
from journals.models.applying import Dropping
from journals.spec.errors import MissingConsent
from journals.spec.selectors import Selector

_IS_BACK = "is back in its files"


@dataclass
class Dropped:
    """The journals that match the selector of a prune, and that the files lack."""

    # Those whose deletion is to begin.
    names: list[str] = field(default_factory=list)
    # Why each of these may not go, as in "is held".
    left: dict[str, str] = field(default_factory=dict)
    # The earlier operation that has yet to reach each of these, as when it awaits approval.
    waiting: dict[str, int] = field(default_factory=dict)
    # All that match, in the files or not, but for those that are being deleted.
    matched: int = 0

    @property
    def is_most(self) -> bool:
        return 2 * len(self.names) > self.matched


def find_dropped(region: Region, selector: Selector, in_files: Container[str], order: Order) -> Dropped:
    def matching(selector: Selector) -> dict[str, int]:
        matches = select(region, selector, actor=order.actor).exclude(state=JournalState.DELETING)
        return dict(matches.values_list("name", "create_revision"))

    matches = matching(selector)
    if not (lacking := [name for name in matches if name not in in_files]):
        return Dropped(matched=len(matches))
    waiting, meant = _waiting(region), matching(sparing_recovery_logs(selector))
    pins = {name: Pin(meant[name]) for name in lacking if name in meant and name not in waiting}
    plan = preview(region, list(pins), pinned(pins, rule_for(order)), order)
    left = {name: "is a recovery log" for name in lacking if name not in meant}
    for name, (result, detail) in results_of(plan).items():
        if result != Result.DONE:
            left[name] = (
                "may be in use by a shard" if isinstance(plan.problems.get(name), MissingConsent) else detail
            )
    left |= {
        step.name: "is pending, and so would get no grace"
        for step in plan.steps
        if step.before and step.before.state == JournalState.PENDING
    }
    return Dropped(
        [step.name for step in plan.steps if step.name not in left],
        left,
        {name: waiting[name] for name in lacking if name in waiting},
        len(matches),
    )


def begin_deletion(region: Region, selector: Selector, names: list[str], order: Order) -> Operation | None:
    operation = schedule(
        region,
        Action.DELETE.value,
        actor=order.actor,
        selector=selector.text,
        journals=select(region, actor=order.actor).filter(name__any_of=names),
        grace=order.grace,
        reason=order.reason or "no longer in its files",
        allow_wildcard=True,
    ).operation
    if operation:
        Dropping.objects.create(operation_id=operation.pk, region=region)
    return operation


@dataclass
class Returned:
    """The journals that an earlier prune took, and that the files have again."""

    # In their grace, and deleted for no other reason.
    spared: set[str] = field(default_factory=set)
    # The prune's removals of journals that something else is deleting too.
    shared: list[Timer] = field(default_factory=list)
    # Not yet reached by the prune's operation.
    waiting: dict[str, int] = field(default_factory=dict)

    def withdraw(self, actor: Actor) -> None:
        """Do what the write that spares the rest does not. Needs the region's lock."""
        timers.drop(self.shared, _IS_BACK)
        for operation_id in set(self.waiting.values()):
            names = [name for name, pk in self.waiting.items() if pk == operation_id]
            take_from_operation(operation_id, names, _IS_BACK, actor)


def find_returned(region: Region, in_files: Container[str], actor: Actor) -> Returned:
    returned = Returned()
    if not (prunes := set(Dropping.objects.filter(region=region).values_list("pk", flat=True))):
        return returned
    reached = select(region, actor=actor).values_list("name", flat=True)
    waiting = {name: pk for name, pk in _waiting(region).items() if name in in_files}
    returned.waiting = {name: waiting[name] for name in reached.filter(name__any_of=list(waiting))}
    for names in chunks([name for name in reached.filter(state=JournalState.DELETING) if name in in_files]):
        removals = [timer for timer in timers.timers_of(region, names) if timer.action == REMOVE]
        otherwise = {timer.journal for timer in removals if timer.operation_id not in prunes}
        for timer in removals:
            if timer.journal not in otherwise:
                returned.spared.add(timer.journal)
            elif timer.operation_id in prunes:
                returned.shared.append(timer)
    return returned


def spare_returned(region: Region, in_files: Container[str], actor: Actor) -> int:
    """For when the rest of an apply has to wait, and says how many. A grace would not wait with it."""
    with exclusive(region):
        returned = find_returned(region, in_files, actor)
        returned.withdraw(actor)
    removals = [timer for timer in timers.timers_of(region, list(returned.spared)) if timer.action == REMOVE]
    return cancel_timers(removals, actor=actor) + len(returned.waiting)


def _waiting(region: Region) -> dict[str, int]:
    prunes = Dropping.objects.filter(region=region).values("pk")
    unfinished = list(Operation.objects.filter(pk__in=prunes, finished_at=None).values_list("pk", flat=True))
    outcomes = Outcome.objects.filter(operation__in=unfinished, result=Result.WAITING)
    return dict(outcomes.values_list("journal", "operation_id"))
