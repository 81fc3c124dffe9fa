"""What pruning and erasing share: removing what a survey found, under safeguards and with a receipt."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from journals.actions.orders import Order
from journals.actions.safeguards import Halt, Objection, Safeguards
from journals.catalog.locking import locked
from journals.catalog.steps import Plan, Verdict
from journals.content.claims import places_by_journal
from journals.content.inventory import Inventory
from journals.content.ledger import Ledger, open_receipt
from journals.content.ownership import CLOCK_SLACK
from journals.content.removal import Removed, remove
from journals.errors import CatalogError, Refused, Unavailable
from journals.models import DeletedJournal, Policy, Region, Result
from journals.models.receipt import Receipt
from journals.stores.errors import StoreError, Unreachable
from lifecycle.scheduler import keep_going

DONE = Verdict(Result.DONE, "")


@dataclass
class Survey:
    """What a prune or an erase finds of a batch. A preview shows it, and a run acts on it."""

    inventory: Inventory
    # For each journal that was listed, its fragments that end at or before this offset are to go.
    limits: dict[str, int] = field(default_factory=dict)
    halts: dict[str, Halt] = field(default_factory=dict)
    # For the receipt: what remains of a journal, and why.
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def halt(self, name: str, halt: Halt) -> None:
        self.halts[name] = halt
        self.notes[name].append(clause_of(name, halt))

    def note_files_left(self, name: str) -> None:
        for reason, count in self.inventory.left.get(name, {}).items():
            example = self.inventory.examples[name, reason]
            self.notes[name].append(f"left {count:,} file(s) {reason}, such as {example}")


def clause_of(name: str, halt: Halt) -> str:
    return halt.detail if isinstance(halt, Verdict) else str(halt).removeprefix(f"journal {name} ")


def as_problem(name: str, error: StoreError) -> CatalogError:
    return (Unavailable if isinstance(error, Unreachable) else Refused)(f"journal {name} {error}")


def plan_of(ends: Mapping[str, Halt]) -> Plan:
    return Plan(
        verdicts={name: end for name, end in ends.items() if isinstance(end, Verdict)},
        problems={name: end for name, end in ends.items() if not isinstance(end, Verdict)},
    )


def beyond_grants(region: Region, order: Order, inventory: Inventory) -> dict[str, Refused]:
    """Those whose folders have files of an earlier journal of the name that the order does not reach."""
    if not order.scopes:
        return {}
    names, problems = list(inventory.folders), {}
    places = places_by_journal(region, names)
    for gone in DeletedJournal.with_replaced.filter(region=region, name__any_of=names):
        name, theirs = gone.name, places[gone.name][gone.create_revision]
        is_shared = any(folder.place in theirs for folder in inventory.folders[name])
        if is_shared and not order.actor.reaches(region, name, gone.labels):
            oldest = inventory.amount(name).oldest
            if oldest is not None and oldest <= (gone.deleted_at + CLOCK_SLACK).timestamp():
                problems[name] = Refused(
                    f"journal {name} has files of an earlier journal of its name, which grants do not reach"
                )
    return problems


def open_ledger(region: Region, order: Order, created: Mapping[str, int]) -> Ledger:
    policy = Policy.objects.filter(pk=order.policy_id).first() if order.policy_id else None
    fields: dict[str, Any] = order.to_columns(Receipt) | {"policy": str(policy or "")}
    with locked(region):
        return Ledger(open_receipt(region, **fields), created)


def destroy(
    survey: Survey,
    ledger: Ledger,
    safeguards: Safeguards,
    objection: Objection,
    admit: Callable[[int], CatalogError | None] = lambda size: None,
    *,
    every_line: bool = False,
) -> dict[str, Removed]:
    """Journals that do not get to their limit join the survey's halts. The caller saves the ledger."""
    inventory = survey.inventory
    amounts = {name: inventory.amount(name, limit) for name, limit in survey.limits.items()}
    doomed = {name: survey.limits[name] for name, amount in amounts.items() if amount.fragments}
    new = [name for name in doomed if not ledger.was_begun(name)]
    if new and (refusal := admit(sum(amounts[name].bytes for name in new))):
        for name in new:
            survey.halt(name, refusal)
            del doomed[name]
    ledger.settle(inventory, survey.limits)
    for name in survey.limits:
        if every_line or name in doomed or name in survey.notes or ledger.has(name):
            ledger.observe(inventory, name)
        if name in doomed:
            ledger.intend(inventory, name, doomed[name])
        elif name not in survey.halts:
            ledger.finish(name)
    if not doomed:
        return {}
    for name in doomed.keys() & survey.notes:
        ledger.note(name, survey.notes[name])
    ledger.save()

    def must_stop(names: Collection[str]) -> Collection[str]:
        for name, halt in (halts := safeguards.check(names, objection)).items():
            survey.halt(name, halt)
        return halts

    results = remove(inventory, doomed, must_stop, keep_going)
    for name, removed in results.items():
        if removed.error:
            survey.halt(name, as_problem(name, removed.error))
        ledger.confirm(name, removed, finished=not isinstance(survey.halts.get(name), Unavailable))
    return results
