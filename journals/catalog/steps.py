"""The vocabulary of a write: what each journal is to become, and why."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import timedelta
from typing import Any, ClassVar, NamedTuple, Self

from journals.access.actors import Actor
from journals.access.authors import scopes_of, stand_in
from journals.errors import CatalogError, Refused
from journals.models import Journal, JournalState, Region, Result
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
    # Not None while a freeze stands. The write path keeps one that a draft leaves out, unless it lifts it.
    flags_before_freeze: int | None = None
    lifts_freeze: bool = False
    # Whether storing it sets a timer that removes the journal after the cause's grace.
    sets_removal: bool = False
    # For a deletion that was called off on its way to a cluster: storing it sets a timer that spares it.
    is_called_off: bool = False

    @classmethod
    def of(cls, journal: Journal) -> Self:
        """The journal as it stands, ready to edit."""
        is_pending = journal.state == JournalState.PENDING
        return cls(journal.spec, is_pending, journal.flags_before_delete, None, journal.flags_before_freeze)

    @classmethod
    def deleting(cls, journal: Journal) -> Self:
        """The journal in its grace. It is frozen, unless that would let a write-only one be read."""
        draft = cls.of(journal)
        if draft.flags_before_delete is None:
            draft.flags_before_delete = draft.spec.flags
        if draft.spec.flags != JournalSpec.O_WRONLY:
            draft.spec.flags = JournalSpec.O_RDONLY
        draft.sets_removal = True
        return draft

    @classmethod
    def spared(cls, journal: Journal) -> Self:
        """The journal with any deletion called off."""
        draft = cls.of(journal)
        if draft.flags_before_delete is not None:
            draft.spec.flags, draft.flags_before_delete = draft.flags_before_delete, None
        return draft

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
    """Who does what, and why. History, timers and intents all keep it, so a new field needs no other code."""

    actor: Actor
    action: str
    reason: str = ""
    operation_id: int | None = None
    # Whether the write moves `modified_at`: edits do, lifecycle actions do not.
    modifies: bool = False
    policy_id: int | None = None
    update: dict[str, Any] = field(default_factory=dict)
    grace: timedelta | None = None
    # Set on the removal that ends an erase's grace.
    erases: bool = False
    # Consent to remove a journal whose content is not known to be stored.
    discard_unstored: bool = False
    # Consent to delete a journal that is in use.
    even_if_used: bool = False
    # Consent to give a new journal the content that a deleted one left under its name.
    reuses_content: bool = False
    # Whether any approval that it needs was asked for before it came to write.
    is_admitted: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if len(self.reason) > MAX_REASON_LENGTH or not "".join(self.reason.split()).isprintable():
            raise SpecError(
                f"must be printable text of at most {MAX_REASON_LENGTH} characters", field="reason"
            )

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any]) -> Self:
        stored = {name: arguments[key] for name, key in STORED_KEYS.items() if key in arguments}
        stored["grace"] = timedelta(seconds=arguments.get("grace", 0))
        return cls(stand_in(arguments["actor"], arguments.get("scopes", "")), **stored)

    def to_arguments(self, region: Region) -> dict[str, Any]:
        """The stored form, which has the actor's limits in just this region."""
        stored = {key: getattr(self, name) for name, key in STORED_KEYS.items()}
        stored |= {
            "scopes": scopes_of(self.actor, region),
            "grace": self.grace and self.grace.total_seconds(),
        }
        return {"actor": self.actor.name} | {key: value for key, value in stored.items() if value}


STORED_KEYS = {each.name: each.name.removesuffix("_id") for each in fields(Cause) if each.name != "actor"}


@dataclass(slots=True)
class Step:
    name: str
    before: Journal | None
    after: Draft | None

    @property
    def kind(self) -> str:
        if self.before is None:
            return "create"
        return "delete" if self.after is None or self.after.sets_removal else "update"

    @property
    def spares(self) -> bool:
        """Whether it calls off a deletion."""
        return bool(self.before and self.after and self.before.state == "deleting" != self.after.state)

    @property
    def changes_spec(self) -> bool:
        if self.before is None or self.after is None:
            return self.before is not None or self.after is not None
        return self.after.spec.SerializeToString() != self.before.encoded_spec

    @property
    def changes_journal(self) -> bool:
        if (before := self.before) is not None and (after := self.after) is not None:
            stored = before.state, before.flags_before_delete, before.flags_before_freeze
            if after.sets_removal or stored != (
                after.state,
                after.flags_before_delete,
                after.flags_before_freeze,
            ):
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

    @property
    def removals_to_follow(self) -> list[str]:
        """The journals that are now being deleted, and that a worker will remove."""
        return [step.name for step in self.steps if step.after and step.after.sets_removal]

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
