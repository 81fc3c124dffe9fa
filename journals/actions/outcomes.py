"""What became, or would become, of each journal of a batch."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.db.models import Q

from journals.catalog.steps import Plan
from journals.models import Operation, Outcome, Result
from journals.spec.diff import FieldChange
from journals.spec.errors import SpecError

# A result and its detail, by journal.
Results = dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Effect:
    """One journal of a preview. A state is blank on a side where the journal does not exist."""

    journal: str
    state_before: str = ""
    state_after: str = ""
    diff: list[FieldChange] = field(default_factory=list)
    problem: str = ""


def effects_of(plan: Plan, states: Mapping[str, str]) -> list[Effect]:
    """`states` are those that the journals have now."""
    effects = [
        Effect(step.name, states.get(step.name, ""), step.after.state if step.after else "", step.diff())
        for step in plan.steps
    ]
    for name, (_, detail) in results_of(plan).items():
        if detail:
            effects.append(Effect(name, states.get(name, ""), states.get(name, ""), problem=detail))
    return sorted(effects, key=lambda effect: effect.journal)


def results_of(plan: Plan) -> Results:
    results: Results = dict.fromkeys(plan.unchanged, (Result.UNCHANGED, "needs no change"))
    results |= dict.fromkeys((step.name for step in plan.steps), (Result.DONE, ""))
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
    if not (operation_id and results):
        return
    operation = Operation.objects.filter(pk=operation_id)
    names_by_result = defaultdict(list)
    for name, outcome in results.items():
        names_by_result[outcome].append(name)
    counts: Counter[str] = Counter(operation.values_list("counts", flat=True).first())
    for (result, detail), names in names_by_result.items():
        outcomes = Outcome.objects.filter(among("journal", names), operation=operation_id, result=previous)
        moved = outcomes.update(result=result, detail=detail)
        counts[previous] -= moved
        counts[result] += moved
    operation.update(counts=+counts)
