"""The vocabulary of a write: what each journal is to become, and why."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from journals.access.actors import Actor
from journals.errors import CatalogError, Refused
from journals.models import Journal, JournalState, Result
from journals.spec.diff import FieldChange, diff_specs
from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import JournalSpec

MAX_REASON_LENGTH = 1000


@dataclass(slots=True)
class Draft:
    """What a journal is to become."""

    spec: JournalSpec
    pending: bool = False
    # Not None while the journal is being deleted.
    flags_before_delete: int | None = None
    # None keeps the stored one.
    cluster_revision: int | None = None

    @classmethod
    def of(cls, journal: Journal) -> Self:
        """The journal as it stands, ready to edit."""
        return cls(journal.spec, journal.state == JournalState.PENDING, journal.flags_before_delete)

    @property
    def state(self) -> str:
        if self.pending:
            return "pending"
        if self.flags_before_delete is not None:
            return "deleting"
        if self.spec.suspend.level:
            return "suspended"
        return "frozen" if self.spec.flags == JournalSpec.O_RDONLY else "active"


class Verdict(NamedTuple):
    """A journal's result where there is neither a step to take nor anything to refuse."""

    result: Result
    # It follows the journal's name, as in "is already frozen".
    detail: str

    def as_refusal(self, name: str) -> Refused:
        """What does not fail a batch still fails a request for that one journal."""
        return Refused(f"journal {name} {self.detail}")


def already(detail: str) -> Verdict:
    return Verdict(Result.UNCHANGED, detail)


def skipped(detail: str) -> Verdict:
    """The journal is no longer the one that was meant."""
    return Verdict(Result.SKIPPED, detail)


# Given a name and its stored journal (None if there is none), returns what it becomes (None deletes it).
# It raises a CatalogError or a SpecError to turn that journal down, and has no other effect.
Decide = Callable[[str, Journal | None], Draft | Verdict | None]

# Told the name of a stage and how many of how many journals have been through it.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Cause:
    """Who does what, and why, as history records it."""

    actor: Actor
    action: str
    reason: str = ""
    operation_id: int | None = None
    # Whether the write moves `modified_at`: edits do, lifecycle actions do not.
    modifies: bool = False

    def __post_init__(self) -> None:
        if len(self.reason) > MAX_REASON_LENGTH or not "".join(self.reason.split()).isprintable():
            raise SpecError(
                f"must be printable text of at most {MAX_REASON_LENGTH} characters", field="reason"
            )


@dataclass(slots=True)
class Step:
    name: str
    before: Journal | None
    after: Draft | None

    @property
    def kind(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "update"

    @property
    def changes_spec(self) -> bool:
        if self.before is None or self.after is None:
            return self.before is not None or self.after is not None
        return self.after.spec.SerializeToString() != self.before.encoded_spec

    @property
    def changes_journal(self) -> bool:
        if self.before is not None and self.after is not None:
            stored = self.before.state, self.before.flags_before_delete
            if stored != (self.after.state, self.after.flags_before_delete):
                return True
        return self.changes_spec

    def diff(self) -> list[FieldChange]:
        return diff_specs(self.before.spec if self.before else None, self.after.spec if self.after else None)


@dataclass
class Plan:
    """The outcome of a write, or what it would be."""

    steps: list[Step] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    problems: dict[str, CatalogError | SpecError] = field(default_factory=dict)
    # The region's revision once the steps are stored.
    revision: int = 0

    def counts(self) -> dict[str, int]:
        counts = {"create": 0, "update": 0, "delete": 0, "unchanged": len(self.unchanged)}
        for step in self.steps:
            counts[step.kind] += 1
        return counts

    def raise_first_problem(self) -> None:
        for problem in self.problems.values():
            raise problem

    def require_done(self, name: str) -> None:
        """For a request about one journal."""
        self.raise_first_problem()
        if (verdict := self.verdicts.get(name)) and verdict.result not in (Result.DONE, Result.SCHEDULED):
            raise verdict.as_refusal(name)
