"""Removes the fragments that are past their journal's retention."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any

from django.dispatch import Signal

from journals import clock
from journals.actions.destroying import DONE, Survey, as_problem, beyond_grants, destroy, open_ledger, plan_of
from journals.actions.inputs import time_text
from journals.actions.orders import Order
from journals.actions.pins import Pins, pinned
from journals.actions.safeguards import HELD, Halt, Safeguards
from journals.catalog.locking import locked, unlocked
from journals.catalog.planning import stored_journals
from journals.catalog.steps import Plan, Verdict, already, skipped
from journals.content.claims import places_by_journal
from journals.content.inventory import Inventory, find_folders
from journals.content.listing import Tick
from journals.content.ownership import CONTESTED
from journals.content.retention import expired_through, is_recovery_log, retentions, seconds_of
from journals.content.shards import shards_of
from journals.errors import CatalogError, Forbidden, Refused, Unavailable
from journals.models import Journal, JournalState, Operation, Region
from journals.models.usage import ShardUse
from journals.spec.journal_pb2 import JournalSpec
from journals.stores.locations import locate, service_of

# Sent under the region's lock with `region`, `order` and `size`, before that many bytes go.
# A receiver that returns a CatalogError keeps them.
removing = Signal()

NEW_RETENTION = "has a new retention"

_NO_RETENTION = skipped("has no retention, and so keeps everything")
_RECOVERY_LOG = skipped("is a recovery log, whose old fragments its shard may need")
_NO_STORE = skipped("has no store")
_NOTHING = already("has nothing to prune")


@unlocked()
def prune(region: Region, pins: Pins, order: Order) -> Plan:
    """It calls stores, so it steps out of `exclusive`. One journal's problem stops no other."""
    safeguards, journals = Safeguards(region, order, pins), stored_journals(region, list(pins))

    def admit(size: int) -> CatalogError | None:
        with locked(region) as current:
            answers: Any = removing.send(Region, region=current, order=order, size=size)
        return next((answer for _, answer in answers if answer), None)

    with ExitStack() as stack:
        try:
            survey = stack.enter_context(surveying(region, pins, order, safeguards.tick, journals))
        except CatalogError as problem:  # of the whole batch, while it was being listed
            return Plan(problems=dict.fromkeys(pins, problem))
        ledger = open_ledger(region, order, {name: pin.create_revision for name, pin in pins.items()})
        destroy(survey, ledger, safeguards, lambda name, spec: _objection(journals[name], spec), admit)
    ends = dict.fromkeys(pins, DONE) | survey.halts
    for name in pins:
        if name in survey.notes or ledger.has(name):
            ledger.note(name, survey.notes[name])
        if ends[name] == _NOTHING and ledger.has_removed(name):  # an earlier attempt did it all
            ends[name] = DONE
    ledger.save()
    return plan_of(ends)


def _objection(surveyed: Journal, spec: JournalSpec | None) -> Halt | None:
    old = surveyed.spec
    is_same = spec and (spec.fragment, spec.labels) == (old.fragment, old.labels)
    if spec and is_same and spec.suspend.offset >= old.suspend.offset:
        return None
    return Unavailable(f"journal {surveyed} has changed since its files were listed")


@contextmanager
def surveying(
    region: Region, pins: Pins, order: Order, tick: Tick, journals: dict[str, Journal] | None = None
) -> Iterator[Survey]:
    if journals is None:
        journals = stored_journals(region, list(pins))
    halts = _exemptions(region, pins, order, journals)
    wanted = {name: journals[name].spec.fragment.stores for name in pins if name not in halts}
    folders, obstacles = find_folders(region, wanted)
    # Pruning only some of a journal's stores could leave a gap.
    halts |= {name: Refused(f"journal {name} {reasons[0]}") for name, reasons in obstacles.items()}
    for name, urls in wanted.items():
        if len({(locate(url).bucket, service_of(url)) for url in urls}) > len(
            {locate(url).bucket for url in urls}
        ):
            halts[name] = Refused(
                f"journal {name} names one bucket at two endpoints, and only one can be registered"
            )
    retention = retentions(
        region, [journals[name] for name in wanted if name not in halts], _previewed_at(order)
    )
    for name, (seconds, until) in retention.items():
        if until and seconds == math.inf:
            halts[name] = _waiting(until)
    with Inventory(region, {name: folders[name] for name in wanted if name not in halts}, tick) as found:
        survey = Survey(found)
        for name, halt in halts.items():
            if isinstance(halt, Forbidden) or halt in (_NO_RETENTION, _NO_STORE):
                survey.halts[name] = halt  # nothing for a receipt to repeat, night after night
            else:
                survey.halt(name, halt)
        forbidden, places = beyond_grants(region, order, found), places_by_journal(region, found.folders)
        for name in found.folders:
            if name in found.failures or name in forbidden:
                survey.halt(name, forbidden.get(name) or as_problem(name, found.failures[name]))
                continue
            former = places[name][pins[name].create_revision] - {each.place for each in folders[name]}
            for place in sorted(former):
                survey.notes[name].append(
                    f"left any files in its former folder {place}, which only an erase removes"
                )
            survey.limits[name] = expired_through(found, journals[name], retention[name].seconds)
            survey.note_files_left(name)
            if not found.amount(name, survey.limits[name]).fragments:
                survey.halts[name] = _nothing_to_prune(found, name, retention[name].until)
        yield survey


def _exemptions(region: Region, pins: Pins, order: Order, journals: dict[str, Journal]) -> dict[str, Halt]:
    shards = shards_of(region, list(pins))

    def rule(journal: Journal) -> Verdict | None:
        if order.scopes and not order.actor.reaches(region, journal.name, journal.labels):
            raise Forbidden(f"not authorized to prune journal {journal}")
        is_log = any(shard.role == ShardUse.Role.RECOVERY_LOG for shard in shards.get(journal.name, ()))
        return _RECOVERY_LOG if is_log else exemption(journal)

    decide, halts = pinned(pins, rule), dict[str, Halt]()
    for name in pins:
        try:
            if isinstance(verdict := decide(name, journals.get(name)), Verdict):
                halts[name] = verdict
        except CatalogError as problem:
            halts[name] = problem.with_traceback(None)
    return halts


def exemption(journal: Journal) -> Verdict | None:
    """Why the journal is not pruned, as far as its spec tells."""
    if journal.is_held:
        return HELD
    if is_recovery_log(spec := journal.spec):
        return _RECOVERY_LOG
    if journal.state == JournalState.PENDING:
        return skipped("is pending")
    if seconds_of(spec) == math.inf:
        return _NO_RETENTION
    return None if spec.fragment.stores else _NO_STORE


def _previewed_at(order: Order) -> datetime | None:
    """A prune for now keeps to the retention of its preview. One for later goes by its own time."""
    if order.policy_id or not order.operation_id:
        return None
    undelayed = Operation.objects.filter(pk=order.operation_id, due_at=None, after=None)
    return undelayed.values_list("created_at", flat=True).first()


def _waiting(until: datetime) -> Verdict:
    if until <= clock.now():
        return skipped(f"{NEW_RETENTION}, which took effect after the preview; preview it again")
    return skipped(f"{NEW_RETENTION}, which takes effect at {time_text(until)}")


def _nothing_to_prune(inventory: Inventory, name: str, until: datetime | None) -> Halt:
    if CONTESTED in inventory.left.get(name, ()):  # a skip would not show that its retention has stopped
        return Refused(
            f"journal {name} has files {CONTESTED}, which are left; "
            "`stores orphans` names that journal, and `stores forget` drops its claim"
        )
    if reason := inventory.doubt(name):
        return skipped(f"has files {reason}, which are left")
    return _waiting(until) if until else _NOTHING
