"""A write in a linked region: plan it with no lock, then send it to the cluster in transactions."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace

from journals.catalog import approvals
from journals.catalog.linked.intents import SUSPENSIONS
from journals.catalog.linked.links import link_status
from journals.catalog.linked.sending import InDoubt, Sender
from journals.catalog.planning import plan
from journals.catalog.steps import Cause, Decide, Draft, Plan, Progress, Step, Verdict, no_progress, skipped
from journals.errors import CatalogError, Refused, Unavailable
from journals.models import REMOVE, Action, Change, Journal, JournalState, Link, Region, Result
from journals.spec.edits import keep_unknown_fields, without_suspend
from journals.spec.journal_pb2 import JournalSpec

# etcd's default limits are 128 operations and 1.5 MiB.
MAX_CHANGES = 128
MAX_BYTES = 1_000_000
_BYTES_PER_KEY = 64


class PartlyApplied(Refused):
    """A write of several transactions stopped midway. Each list is in name order, and follows the last."""

    def __init__(self, error: CatalogError, applied: list[str], in_doubt: list[str], rest: list[str]) -> None:
        parts = {"Applied": applied, "Sent with no answer": in_doubt, "Not applied": rest}
        report = "".join(
            f" {title}: {len(names):,}, from {names[0]} to {names[-1]}."
            for title, names in parts.items()
            if names
        )
        super().__init__(
            f"the changes go to the cluster in name order, and stopped midway: {error}.{report} "
            "Apply the same changes again to resume."
        )
        self.applied, self.in_doubt, self.not_applied = applied, in_doubt, rest


def write_through(
    link: Link,
    names: Sequence[str],
    decide: Decide,
    cause: Cause,
    partial: bool,
    rewrite_unchanged: bool,
    progress: Progress,
) -> Plan:
    """Raises Unavailable only if nothing is known to be applied.

    A later failure is each remaining journal's problem if `partial`, and otherwise PartlyApplied.
    """
    region = link.region
    if not region.writable:
        raise Refused(f"region {region} follows a Gazette cluster and is read-only")
    with closing(Sender(link, cause, partial)) as sender:
        sender.settle_earlier_writes(names)
        decide = as_the_cluster_allows(decide, cause)
        result = plan(region, names, decide, cause, rewrite_unchanged=rewrite_unchanged, progress=progress)
        if not partial:
            result.raise_first_problem()
        steps = sorted(result.steps, key=lambda step: step.name)
        batches = list(_batches(steps))
        # Gazette's Apply answers with one revision for everything that it was sent.
        if rewrite_unchanged and len(batches) > 1:
            raise Refused(
                f"region {region} is linked, and its cluster can apply at most {MAX_CHANGES} changes "
                f"and {MAX_BYTES:,} bytes all or nothing; send smaller batches"
            )
        if rewrite_unchanged and result.removals_to_follow:
            raise Refused(f"journal {result.removals_to_follow[0]} may have content that is not yet stored")
        approvals.admit_steps(region, steps, cause)
        result.steps, done = [], 0
        for batch in batches:
            try:
                sender.send(batch, result)
            except CatalogError as error:
                if not result.steps and (not partial or isinstance(error, Unavailable)):
                    raise
                _stop(result, error, steps[done:], partial)
                break
            done += len(batch)
            progress("Sending", done, len(steps))
    _resume_spared(region, result, cause)
    if cause.operation_id:
        _credit_earlier_tries(result, cause.operation_id)
    return result


def resume(region: Region, names: Sequence[str], cause: Cause) -> list[Step]:
    """Take back the suspension of a deletion that is not to be. Failing that, the next append does."""

    def decide(_: str, stored: Journal | None) -> Draft | Verdict:
        if not stored or stored.state == JournalState.DELETING:
            return skipped("has been deleted")
        draft = Draft.of(stored)
        draft.spec.suspend.level = JournalSpec.Suspend.NONE
        return draft

    if names and (link := link_status(region)):
        with suppress(CatalogError):
            resumption = replace(cause, action=Action.RESUME.value, modifies=False)
            return write_through(link, names, decide, resumption, True, False, no_progress).steps
    return []


def _resume_spared(region: Region, result: Plan, cause: Cause) -> None:
    spared = {
        step.name: step.after
        for step in result.steps
        if step.spares and step.after and step.before and step.before.was_suspended is False
    }
    for step in resume(region, [name for name, draft in spared.items() if draft.spec.suspend.level], cause):
        assert step.after
        spared[step.name].spec = step.after.spec


def _credit_earlier_tries(result: Plan, operation_id: int) -> None:
    """A batch whose answer was lost finds its own changes made, and an undo must not pass them over."""
    if idle := [*result.unchanged, *result.verdicts]:
        changes = Change.objects.filter(journal__any_of=idle, operation_id=operation_id)
        made = set(changes.values_list("journal", flat=True))
        result.unchanged = [name for name in result.unchanged if name not in made]
        result.verdicts |= dict.fromkeys(made, Verdict(Result.DONE, ""))


def as_the_cluster_allows(decide: Decide, cause: Cause) -> Decide:
    """A journal goes only once its content is stored. Until then, to delete it is to begin its deletion.

    Only a broker may set `suspend`: it takes one in an Apply unchecked, and then hides the content.
    """

    def allowed(name: str, stored: Journal | None) -> Draft | Verdict | None:
        draft = decide(name, stored)
        if draft is None and stored and not (stored.is_safe_to_remove or _discards(cause)):
            draft = Draft.deleting(stored)
        if not isinstance(draft, Draft) or draft.pending:
            return draft
        wanted, spec = draft.spec.suspend, without_suspend(draft.spec)
        if stored is None or stored.state == JournalState.PENDING:
            # The offset alone is kept, so that a restored journal does not write over its content.
            if wanted.offset:
                spec.suspend.offset = wanted.offset
        elif cause.action in SUSPENSIONS and bool(wanted.level) != bool(stored.spec.suspend.level):
            return draft
        else:
            keep_unknown_fields(spec, current := stored.spec)
            if current.HasField("suspend"):
                spec.suspend.CopyFrom(current.suspend)
        draft.spec = spec
        return draft

    return allowed


def _discards(cause: Cause) -> bool:
    """Even then the deletion suspends first, for the offset that a restore needs."""
    return cause.discard_unstored and cause.action == REMOVE


def _batches(steps: Sequence[Step]) -> Iterator[list[Step]]:
    batch: list[Step] = []
    total = 0
    for step in steps:
        # etcd is sent each key twice: to compare it and to write it.
        size = 2 * (len(step.name.encode()) + _BYTES_PER_KEY) + (
            step.after.spec.ByteSize() if step.after else 0
        )
        if size > MAX_BYTES:
            raise Refused(
                f"journal {step.name} takes more than the {MAX_BYTES:,} bytes that a cluster accepts"
            )
        if len(batch) == MAX_CHANGES or total + size > MAX_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(step)
        total += size
    if batch:
        yield batch


def _stop(result: Plan, error: CatalogError, remaining: Sequence[Step], partial: bool) -> None:
    applied = [step.name for step in result.steps]
    finished = {*applied, *result.problems}
    rest = [step.name for step in remaining if step.name not in finished]
    if partial:
        result.problems.update(dict.fromkeys(rest, error))
        return
    in_doubt = error.names if isinstance(error, InDoubt) else []
    raise PartlyApplied(error, applied, in_doubt, [name for name in rest if name not in in_doubt])
