"""What became, or would become, of each journal of a batch."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from journals.catalog.planning import chunks
from journals.catalog.steps import Cause, Plan, Step
from journals.catalog.storage import stored
from journals.models import Action, Journal, JournalState, Operation, Outcome, Region, Result
from journals.models.operation import BEING_DELETED
from journals.spec.diff import FieldChange
from journals.spec.errors import SpecError

# A result and its detail, by journal.
Results = dict[str, tuple[str, str]]
# The detail of a journal whose spec has gone. It is never stored, since what it means depends on the action.
_REMOVED = "was removed"


@dataclass(frozen=True)
class Effect:
    """One journal of a preview. A state is blank on a side where the journal does not exist."""

    journal: str
    state_before: str = ""
    state_after: str = ""
    diff: list[FieldChange] = field(default_factory=list)
    # Why it is left as it is.
    problem: str = ""
    # What happens to it that neither its states nor its diff show.
    note: str = ""


def effects_of(plan: Plan, states: Mapping[str, str]) -> list[Effect]:
    """`states` are those that the journals have now."""
    steps, effects = {step.name: step for step in plan.steps}, []
    for name, (result, detail) in sorted(results_of(plan).items()):
        step, state = steps.get(name), states.get(name, "")
        detail = {_REMOVED: "", BEING_DELETED: "removal follows"}.get(detail, detail)
        if result not in (Result.DONE, Result.SCHEDULED):
            effects.append(Effect(name, state, state, problem=detail))
        elif step:
            effects.append(
                Effect(name, state, step.after.state if step.after else "", step.diff(), note=detail)
            )
        else:
            effects.append(Effect(name, state, state, note=detail))
    return effects


def results_of(plan: Plan) -> Results:
    results: Results = dict.fromkeys(plan.unchanged, (Result.UNCHANGED, "needs no change"))
    for step in plan.steps:
        detail = _REMOVED if not step.after else BEING_DELETED if step.after.sets_removal else ""
        results[step.name] = Result.DONE, detail
    results |= plan.verdicts
    return results | {
        name: (Result.REFUSED, _detail(name, problem)) for name, problem in plan.problems.items()
    }


def _detail(name: str, problem: Exception) -> str:
    """It leaves the name out, so that a batch has few distinct ones to store."""
    if isinstance(problem, SpecError):
        return str(SpecError(problem.problem, field=problem.field))
    return str(problem).removeprefix(f"journal {name} ")


def among(field: str, names: Sequence[str]) -> Q:
    """Without bounds, PostgreSQL scans all rows of a new operation, taking it to have one."""
    return Q(
        **{f"{field}__any_of": names, f"{field}__range": (min(names, default=""), max(names, default=""))}
    )


def record(operation_id: int | None, results: Results, previous: str) -> None:
    """Store results for the journals that still have the `previous` one. Needs the region's lock."""
    if not (operation_id and results and (operation := Operation.objects.filter(pk=operation_id).first())):
        return
    results = {
        name: _once_removed(operation) if each[1] == _REMOVED else each for name, each in results.items()
    }
    if operation.action == Action.ERASE and previous == Result.SCHEDULED:
        _move(operation, results, Result.WAITING)  # a purge can end before its batch has been recorded
    begun = [name for name, (_, detail) in results.items() if detail == BEING_DELETED]
    if not begun:
        _move(operation, results, previous)
        return
    _move(operation, results | dict.fromkeys(begun, (_while_deleting(operation), BEING_DELETED)), previous)
    # A write to a cluster lets go of the lock, so a deletion can end before its start is recorded.
    states = dict(Journal.objects.named(operation.region_id, begun).values_list("name", "state"))
    ended = [name for name in begun if states.get(name) != JournalState.DELETING]
    _end_deletions(operation, {name: "was spared" if name in states else "" for name in ended})


def _once_removed(operation: Operation) -> tuple[str, str]:
    return (Result.SCHEDULED, "is being erased") if operation.action == Action.ERASE else (Result.DONE, "")


def _while_deleting(operation: Operation) -> str:
    """A delete with a grace has done its part when that begins. The others were asked for the removal."""
    return Result.DONE if operation.action == Action.DELETE and operation.grace else Result.SCHEDULED


def _move(operation: Operation, results: Results, previous: str, **only: str) -> None:
    names_by_result = defaultdict(list)
    for name, outcome in results.items():
        names_by_result[outcome].append(name)
    counts: Counter[str] = Counter(operation.counts)
    for (result, detail), names in names_by_result.items():
        for chunk in chunks(names):
            outcomes = operation.outcomes.filter(among("journal", chunk), result=previous, **only)
            moved = outcomes.update(result=result, detail=detail)
            counts[previous] -= moved
            counts[result] += moved
    operation.counts = +counts
    operation.save(update_fields=["counts"])


def _end_deletions(operation: Operation, spared: dict[str, str]) -> None:
    """`spared` says how, and is blank for a journal that was removed."""
    removed = _once_removed(operation)
    results: Results = {name: (Result.CANCELLED, how) if how else removed for name, how in spared.items()}
    _move(operation, results, _while_deleting(operation), detail=BEING_DELETED)
    operation.is_deleting = Outcome.objects.filter(operation=operation, detail=BEING_DELETED).exists()
    operation.save(update_fields=["is_deleting"])


@receiver(stored)
def _follow_deletions(region: Region, steps: Sequence[Step], cause: Cause, **_: Any) -> None:
    """However a deletion ends, the operations that began it learn of it."""
    spared = f"was spared by {'a hold of ' * (cause.action == Action.HOLD)}{cause.actor.name}"
    ended = {
        step.name: spared if step.after else ""
        for step in steps
        if step.before
        and step.before.state == JournalState.DELETING
        and not (step.after and step.after.state == JournalState.DELETING)
    }
    for operation in Operation.objects.filter(region=region, is_deleting=True) if ended else ():
        _end_deletions(operation, ended)
