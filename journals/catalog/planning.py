"""Works out a write's steps, and holds each one to the rules that bind every interface."""

from collections.abc import Iterator, Sequence
from typing import TypeVar, cast

from django.dispatch import Signal

from journals.catalog import deleted, protections
from journals.catalog.admission import admission
from journals.catalog.steps import Cause, Decide, Plan, Progress, Step, Verdict, no_progress
from journals.errors import CatalogError, Forbidden
from journals.models import RESTORE, UNDO, Action, Journal, Region
from journals.spec.edits import normalize_spec
from journals.spec.errors import SpecError
from journals.spec.labels import Labels, labels_of
from journals.spec.validation import validate_spec

T = TypeVar("T")

CHUNK = 5000

# Sent as a write is planned, with `region`, `cause` and the `names` that it would delete or remove.
# A receiver returns, by name, the problem of each journal that must not go yet.
deleting = Signal()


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
    brings_back, admit = cause.action in (RESTORE, UNDO), admission(region, cause)

    def check_access(name: str, labels: Labels) -> None:
        if not cause.actor.reaches(region, name, labels):
            raise Forbidden(f"not authorized to change journal {name}")

    for chunk in chunks(names, "Comparing", progress):
        stored = stored_journals(region, chunk)
        earlier = deleted.predecessors(region, chunk) if region.is_linked or brings_back else {}
        steps = []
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
                last = earlier[name][0] if name in earlier and not earlier[name][0].is_replaced else None
                if (holder := before or (last if decision else None)) and holder.is_held:
                    protections.honour_hold(step, holder, cause)
                if after := step.after:
                    frozen = before or (last if brings_back else None)
                    if frozen and frozen.flags_before_freeze is not None:
                        protections.keep_freeze(after, frozen.flags_before_freeze)
                    elif before:
                        protections.note_freeze(after, before, cause)
                    validate_spec(normalize_spec(after.spec))
                    if not unlimited:
                        check_access(name, labels_of(after.spec))
                    admit(before, after)
                    if region.is_linked and name in earlier:
                        consents = brings_back or cause.reuses_content
                        deleted.check_reuse(
                            step, after, earlier[name], consents, region=region, actor=cause.actor
                        )
            except (CatalogError, SpecError) as problem:
                result.problems[name] = problem.with_traceback(None)
                continue
            # A release changes no spec if the label has already gone from the cluster.
            if (after and (rewrite_unchanged or cause.action == Action.RELEASE)) or step.changes_journal:
                steps.append(step)
            else:
                result.unchanged.append(name)
        if doomed := [step.name for step in steps if step.kind == "delete"]:
            for _, objections in deleting.send(Region, region=region, names=doomed, cause=cause):
                result.problems |= cast(dict[str, CatalogError], objections or {})
        result.steps += [step for step in steps if step.name not in result.problems]
    return result
