"""Works out a write's steps, and holds each one to the rules that bind every interface."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from journals.catalog.steps import Cause, Decide, Plan, Progress, Step, Verdict, no_progress
from journals.errors import CatalogError, Forbidden, Refused
from journals.models import Journal, JournalState, Region
from journals.spec.edits import normalize_spec
from journals.spec.errors import SpecError
from journals.spec.labels import HOLD, Labels, labels_of, set_labels
from journals.spec.validation import validate_spec

T = TypeVar("T")

CHUNK = 5000


def chunks(items: Sequence[T], stage: str = "", progress: Progress = no_progress) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), CHUNK):
        yield items[start : start + CHUNK]
        progress(stage, min(start + CHUNK, len(items)), len(items))


def stored_journals(region: Region, names: Sequence[str]) -> dict[str, Journal]:
    return {journal.name: journal for journal in Journal.objects.named(region.pk, names)}


def plan(
    region: Region,
    names: Sequence[str],
    decide: Decide,
    cause: Cause,
    *,
    rewrite_unchanged: bool = False,
    progress: Progress = no_progress,
) -> Plan:
    """What `write` would do to these distinct, valid names. It takes no lock and writes nothing."""
    result = Plan(revision=region.revision)
    unlimited = cause.actor.reaches_all_of(region)

    def check_access(name: str, labels: Labels) -> None:
        if not cause.actor.reaches(region, name, labels):
            raise Forbidden(f"not authorized to change journal {name}")

    for chunk in chunks(names, "Comparing", progress):
        stored = stored_journals(region, chunk)
        for name in chunk:
            before = stored.get(name)
            try:
                if before and not unlimited:
                    check_access(name, before.labels)
                decision = decide(name, before)
                if isinstance(decision, Verdict):
                    result.verdicts[name] = decision
                    continue
                step = Step(name, before, decision)
                if before and before.is_held:
                    _honour_hold(step, before, cause)
                if step.after:
                    validate_spec(normalize_spec(step.after.spec))
                    if not unlimited:
                        check_access(name, labels_of(step.after.spec))
            except (CatalogError, SpecError) as problem:
                result.problems[name] = problem.with_traceback(None)
                continue
            if (rewrite_unchanged and step.after) or step.changes_journal:
                result.steps.append(step)
            else:
                result.unchanged.append(name)
    return result


def _honour_hold(step: Step, held: Journal, cause: Cause) -> None:
    after = step.after
    if after is None or (after.state == JournalState.DELETING and held.state != JournalState.DELETING):
        raise Refused(f"journal {step.name} is held; release it before deleting it")
    labels = labels_of(after.spec)
    if cause.action != "release" and all(name != HOLD for name, _ in labels):
        set_labels(after.spec, [*labels, *(label for label in held.labels if label[0] == HOLD)])
