"""What a previewed prune or erase would destroy if it ran now. It lists stores, and writes nothing."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from journals.actions import erasing, pruning
from journals.actions.destroying import Survey, clause_of
from journals.actions.inputs import time_text
from journals.actions.orders import Order
from journals.actions.outcomes import Effect, among
from journals.actions.pins import Pin
from journals.content.listing import Tick
from journals.models import Action, Operation
from journals.spec.sizes import rough_size

BATCH = 250
REASONS_SHOWN = 10
SAMPLE_SECONDS = 3
NO_UNDO = "There is no undo: a fragment that has been removed cannot be restored."


@dataclass
class Loss:
    action: str
    # How many of the operation's journals the figures cover.
    total: int
    surveyed: int = 0
    # What would go, and when it was stored. Bytes are those of the files, after compression.
    journals: int = 0
    fragments: int = 0
    bytes: int = 0
    oldest: datetime | None = None
    newest: datetime | None = None
    # Journals by why they are skipped, and files by why they are left.
    skipped: dict[str, int] = field(default_factory=Counter)
    left: dict[str, int] = field(default_factory=Counter)
    # Journals that an erase deletes, by why some of their content may stay.
    incomplete: dict[str, int] = field(default_factory=Counter)

    def lines(self) -> list[str]:
        lines = [
            f"Would remove {self.fragments:,} fragment(s), {rough_size(self.bytes)}, "
            f"from {self.journals:,} journal(s)."
        ]
        if self.oldest and self.newest:
            lines.append(
                f"The oldest is from {time_text(self.oldest)}, the newest from {time_text(self.newest)}."
            )
        if self.surveyed < self.total:
            lines.append(
                f"That is only for the first {self.surveyed:,} of {self.total:,} journals, so more would go. "
                "A preview in a shell lists them all."
            )
        if self.action == Action.ERASE:
            lines.append("Content that is stored before the journals go is removed too.")
        lines += _by_reason("Skips {:,} journal(s)", self.skipped)
        lines += _by_reason("Deletes {:,} journal(s), but may not erase all", self.incomplete)
        lines += [f"Leaves {count:,} file(s) {reason}." for reason, count in self.left.items()]
        return [*lines, NO_UNDO]

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "action"} | {"warning": NO_UNDO}

    def add(self, survey: Survey) -> None:
        for name, limit in survey.limits.items():
            doomed = survey.inventory.amount(name, limit)
            if doomed.oldest is not None and doomed.newest is not None:
                self.journals += 1
                self.fragments += doomed.fragments
                self.bytes += doomed.bytes
                oldest, newest = (datetime.fromtimestamp(at, UTC) for at in (doomed.oldest, doomed.newest))
                self.oldest, self.newest = (
                    min(oldest, self.oldest or oldest),
                    max(newest, self.newest or newest),
                )
            for reason, count in survey.inventory.left.get(name, {}).items():
                self.left[reason] += count
        for name, problem in survey.halts.items():
            goes_ahead = self.action == Action.ERASE and name in survey.inventory.folders
            (self.incomplete if goes_ahead else self.skipped)[clause_of(name, problem)] += 1


def _by_reason(opening: str, counts: dict[str, int]) -> Iterator[str]:
    reasons = Counter(counts).most_common()
    yield from (f"{opening.format(count)}: {reason}" for reason, count in reasons[:REASONS_SHOWN])
    if others := sum(count for _, count in reasons[REASONS_SHOWN:]):
        yield f"{opening.format(others)} for other reasons."


def _within(seconds: float | None) -> Tick:
    deadline = seconds and time.monotonic() + seconds

    def tick() -> None:
        if deadline and time.monotonic() > deadline:
            raise TimeoutError

    return tick


def as_listed(operation: Operation, sample: list[Effect]) -> list[Effect]:
    """A prune's sample, put right by what its journals' stores contain. No lock may be held."""
    if operation.action != Action.PRUNE:
        return sample
    outcomes = operation.outcomes.filter(
        among("journal", [each.journal for each in sample if not each.problem])
    )
    pins = {name: Pin(created) for name, created in outcomes.values_list("journal", "create_revision")}
    try:
        with pruning.surveying(
            operation.region, pins, Order.of(operation), _within(SAMPLE_SECONDS)
        ) as survey:
            reasons = {name: clause_of(name, halt) for name, halt in survey.halts.items()}
    except TimeoutError:
        return sample
    return [
        replace(each, problem=reasons[each.journal], note="") if each.journal in reasons else each
        for each in sample
    ]


def foresee(operation: Operation, *, seconds: float | None = None) -> Loss:
    """No lock may be held. After about `seconds` it settles for the journals that it has listed."""
    loss, order, position = Loss(operation.action, operation.total), Order.of(operation), ""
    tick = _within(seconds)
    outcomes = operation.outcomes.values_list("journal", "create_revision")
    while pins := {name: Pin(created) for name, created in outcomes.filter(journal__gt=position)[:BATCH]}:
        try:
            tick()
            with (
                pruning.surveying(operation.region, pins, order, tick)
                if operation.action == Action.PRUNE
                else erasing.surveying(operation.region, pins, order, tick, ahead=True)
            ) as survey:
                loss.add(survey)
        except TimeoutError:
            break
        loss.surveyed, position = loss.surveyed + len(pins), next(reversed(pins))
    return loss
