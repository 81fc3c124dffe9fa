"""Gets a linked journal's content into its store, and notes the proof that the write path asks for."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from django.db.models import Count, Min

from journals import clock
from journals.access.actors import Actor
from journals.actions.pins import Pin, pinned
from journals.actions.timers import wait_since
from journals.catalog import approvals, events
from journals.catalog.applying import plan_apply
from journals.catalog.events import Event
from journals.catalog.linked.forwarding import MAX_CHANGES, resume
from journals.catalog.locking import locked, unlocked
from journals.catalog.planning import stored_journals
from journals.catalog.rows import update_each
from journals.catalog.steps import Cause, Draft, Plan
from journals.catalog.writing import write
from journals.clock import chores
from journals.content.unstored import doubts_about, known_unstored
from journals.errors import Refused, Unavailable
from journals.models import Action, Journal, JournalState, Region
from journals.spec.edits import Edit, without_suspend
from journals.spec.journal_pb2 import JournalSpec

if TYPE_CHECKING:
    from prometheus_client import Metric

REMIND = "remind"
SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=1), timedelta(minutes=5)


class Unstored(Unavailable):
    """A journal cannot be removed yet."""

    def __init__(self, journal: Journal) -> None:
        super().__init__(
            f"journal {journal} is not removed yet: {journal.wait_reason or 'it has just changed'}"
        )
        self.delay = wait_since(journal.waiting_since or clock.now(), SHORTEST_WAIT, LONGEST_WAIT)


def suspend(region: Region, names: Sequence[str], cause: Cause) -> Plan:
    """Have the brokers close the open fragments, and say in each spec where the journal ends."""

    def rule(journal: Journal) -> Draft:
        draft = Draft.of(journal)
        draft.spec.suspend.level = JournalSpec.Suspend.PARTIAL
        return draft

    pins = {
        name: Pin(journal.create_revision, journal.mod_revision)
        for name, journal in stored_journals(region, names).items()
        if not (journal.is_safe_to_remove or journal.spec.suspend.level)
    }
    suspension = replace(cause, action=Action.SUSPEND.value, modifies=False)
    return write(region, list(pins), pinned(pins, rule), suspension, partial=True) if pins else Plan()


@unlocked()
def secure(region: Region, names: Sequence[str], cause: Cause) -> dict[str, str]:
    """Returns why each journal that is not safe to remove is not. It raises if the cluster cannot be used."""
    suspended = suspend(region, names, cause)
    journals = [each for each in stored_journals(region, names).values() if not each.is_safe_to_remove]
    doubts = doubts_about(region, [journal for journal in journals if journal.spec.suspend.level])
    for journal in journals:
        if not journal.spec.suspend.level:
            problem = suspended.problems.get(journal.name, "it is being appended to")
            doubts[journal.name] = f"it is not suspended, so its content may not be stored: {problem}"
    _note(region, journals, doubts)
    return doubts


def _note(region: Region, journals: Sequence[Journal], doubts: dict[str, str]) -> None:
    with locked(region):
        stored = stored_journals(region, [journal.name for journal in journals])
        same = [j for j in journals if j.name in stored and stored[j.name].mod_revision == j.mod_revision]
        proven = {each.name: each.spec.suspend.offset for each in same if each.name not in doubts}
        update_each(region, "stored_through", proven)
        waiting = [each for each in same if each.name in doubts and each.state == JournalState.DELETING]
        update_each(region, "wait_reason", {each.name: doubts[each.name] for each in waiting})
        if new := [each.name for each in waiting if not each.waiting_since]:
            Journal.objects.named(region.pk, new).update(waiting_since=clock.now())
            key = f"{REMIND}/{uuid.uuid4().hex}"
            chores.after(key, LONGEST_WAIT, REMIND, {"journals": new}, region=region.name)


def remind(region: Region, names: Sequence[str]) -> None:
    """Nearly every removal with no grace waits a moment, so people hear only of a wait that has lasted."""
    waiting = Journal.objects.named(region.pk, names).exclude(waiting_since=None)
    if names := list(waiting.values_list("name", flat=True)):
        summary = "A removal waits for content to be stored."
        events.announce(Event.DELETION_WAITING, region, summary, journals=names, page="upcoming")


def secure_at_once(region: Region, edits: Sequence[Edit], *, actor: Actor) -> Sequence[Edit]:
    """For a caller that cannot wait: refuse, or return edits whose deletes can go through now."""
    if not region.is_linked or all(edit.spec is not None for edit in edits) or len(edits) > MAX_CHANGES:
        return edits
    plan = plan_apply(region, edits, actor=actor)
    plan.raise_first_problem()
    if not (names := plan.removals_to_follow):
        return edits
    # What can refuse without a suspension goes first, so that the usual refusal changes nothing.
    cause, planned = Cause(actor, "apply"), {step.name: step.before for step in plan.steps if step.before}
    _refuse_if_any(dict.fromkeys(known_unstored(region, names), "its content is not yet stored"))
    with approvals.asking():
        approvals.admit_steps(region, plan.steps, cause)
    if doubts := secure(region, names, cause):
        resume(region, [name for name in names if not planned[name].spec.suspend.level], cause)
        _refuse_if_any(doubts)
    suspended = {
        name: now.mod_revision
        for name, now in stored_journals(region, names).items()
        if now.create_revision == planned[name].create_revision
        and without_suspend(now.spec) == without_suspend(planned[name].spec)
    }
    return [replace(e, expected_revision=suspended.get(e.name, e.expected_revision)) for e in edits]


def _refuse_if_any(doubts: dict[str, str]) -> None:
    if doubts:
        others = f" (and {len(doubts) - 1:,} more)" * (len(doubts) > 1)
        raise Refused(
            f"journal {min(doubts)}{others} cannot be deleted at once: {doubts[min(doubts)]}. "
            "Suspend it and try again later, or use Almanac's delete action, which waits"
        )


def gauges() -> Iterator["Metric"]:
    from prometheus_client.core import GaugeMetricFamily

    waiting = Journal.objects.filter(state=JournalState.DELETING).exclude(waiting_since=None)
    rows = waiting.values_list("region").annotate(count=Count("*"), since=Min("waiting_since"))
    by_region = {
        region_id: (count, (clock.now() - since).total_seconds()) for region_id, count, since in rows
    }
    number = GaugeMetricFamily(
        "almanac_deletions_waiting", "Journals whose removal waits for their content.", labels=["region"]
    )
    longest = GaugeMetricFamily("almanac_deletion_wait_seconds", "The longest such wait.", labels=["region"])
    for region in Region.objects.exclude(gazette_address=""):
        for metric, value in zip((number, longest), by_region.get(region.pk, (0, 0)), strict=True):
            metric.add_metric([region.name], value)
    yield from (number, longest)
