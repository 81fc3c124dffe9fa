"""What applying files did or would do, in the forms that every interface shows."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

from journals.access.actors import Actor
from journals.actions.inputs import delay_text
from journals.catalog.approvals import objection, would_wait
from journals.catalog.standards import inspector_for
from journals.catalog.steps import Plan, Step
from journals.control.files.dropping import Dropped
from journals.models import Action, Operation, Region
from journals.spec.diff import FieldChange, value_text
from journals.spec.errors import MissingConsent, SpecError
from journals.spec.standards import Breach
from journals.spec.trees import Tree

EXAMPLES = 3


class Kept(NamedTuple):
    """A field that stays as it is. `change` is what the file would have made of it."""

    journal: str
    change: FieldChange
    by: str

    def __str__(self) -> str:
        path = self.change.field
        stays, wanted = (value_text(path, text) for text in (self.change.before, self.change.after))
        return f"{path} stays {stays}, set by {self.by}; the file has {wanted}"

    def to_dict(self) -> dict[str, str]:
        sides = {"field": self.change.field, "value": self.change.before, "in_file": self.change.after}
        return {"journal": self.journal, **sides, "by": self.by}


@dataclass
class FieldSummary:
    """The updates that change one field with one risk, or with none."""

    field: str
    risk: str
    journals: list[str]
    changes: Counter[tuple[str, str]]

    @property
    def commonest(self) -> str:
        shown = [
            f"{value_text(self.field, before)} -> {value_text(self.field, after)}"
            for (before, after), _ in self.changes.most_common(EXAMPLES)
        ]
        return ", ".join(shown) + (
            f" and {len(self.changes) - EXAMPLES:,} more" * (len(self.changes) > EXAMPLES)
        )

    @property
    def examples(self) -> list[str]:
        return self.journals[:EXAMPLES]


@dataclass
class Report:
    region: Region
    actor: Actor
    tree: Tree
    plan: Plan
    kept: list[Kept]
    # None without a prune.
    dropped: Dropped | None
    grace: timedelta | None
    # In the files, but being deleted by something else.
    going: list[str]
    # Back in the files before an earlier prune began their deletion.
    withdrawn: list[str]
    questions: list[MissingConsent]
    # The prune's, once it has been started.
    operation: Operation | None = None
    _diffs: dict[str, list[FieldChange]] = field(default_factory=dict)

    @property
    def pruned(self) -> list[str]:
        return self.dropped.names if self.dropped else []

    @property
    def grace_text(self) -> str:
        return delay_text(self.grace or timedelta(0))

    @property
    def has_drift(self) -> bool:
        """What is kept, and what may not be pruned, is as someone meant it to be."""
        return bool(
            self.plan.steps or self.withdrawn or self.pruned or (self.dropped and self.dropped.waiting)
        )

    @cached_property
    def problems(self) -> dict[str, Exception]:
        """Each says its file and line."""
        return {name: self.tree.located(problem, name) for name, problem in self.plan.problems.items()}

    @cached_property
    def notes(self) -> list[tuple[str, str]]:
        """Each is a journal, and why it does not become what the files say."""
        notes = [(each.journal, str(each)) for each in self.kept]
        notes += [
            (name, "is being deleted, and a run after its removal will create it anew") for name in self.going
        ]
        notes += [(name, "is back in the files, and will not be pruned") for name in self.withdrawn]
        if dropped := self.dropped:
            notes += [(name, f"is not pruned: it {why}") for name, why in dropped.left.items()]
            notes += [(name, f"is to be pruned by operation {pk}") for name, pk in dropped.waiting.items()]
        return notes

    @cached_property
    def breaches(self) -> list[Breach]:
        """Of the standards that are not enforced. Breaking one of the others is a problem."""
        if not self.plan.steps or not (inspector := inspector_for(self.region, enforced=False)):
            return []
        return [
            breach
            for step in self.plan.steps
            if step.after and step.kind != "delete"
            for breach in inspector.new_breaches(
                step.before.encoded_spec if step.before else None, step.after.spec
            )
        ]

    @cached_property
    def approval(self) -> str:
        """Why the write, or else the prune, would wait for a second person, if it would."""
        if sentence := would_wait(self.region, self.plan.steps, self.actor):
            return sentence
        because = self.pruned and objection(self.region, self.actor, {Action.DELETE: self.pruned})
        return f"The prune needs a second person's approval, since {because}." if because else ""

    def diff(self, step: Step) -> list[FieldChange]:
        if step.name not in self._diffs:
            self._diffs[step.name] = (
                Step(step.name, step.before, None).diff() if step.kind == "delete" else step.diff()
            )
        return self._diffs[step.name]

    @cached_property
    def by_field(self) -> list[FieldSummary]:
        """What is risky first, and then the rarest, which is the likeliest slip."""
        found: dict[tuple[str, str], FieldSummary] = {}
        for step in self.plan.steps:
            for change in self.diff(step) if step.kind == "update" else ():
                if (key := (change.field, change.risk)) not in found:
                    found[key] = FieldSummary(*key, [], Counter())
                found[key].journals.append(step.name)
                found[key].changes[change.before, change.after] += 1
        return sorted(found.values(), key=lambda each: (not each.risk, len(each.journals), each.field))

    def riskiest_first(self) -> list[Step]:
        """Deletes, then updates in the order of `by_field`, then creates."""
        ranks: dict[str, int] = {}
        for rank, summary in reversed(list(enumerate(self.by_field))):
            ranks |= dict.fromkeys(summary.journals, rank)
        last = len(self.by_field)
        return sorted(
            self.plan.steps, key=lambda step: -1 if step.kind == "delete" else ranks.get(step.name, last)
        )

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.pruned, self.grace, self.withdrawn)).encode())
        for step in self.plan.steps:
            after = step.after and (step.after.spec.SerializeToString(), step.after.state)
            digest.update(repr((step.name, step.before and step.before.mod_revision, after)).encode())
        return digest.hexdigest()

    def to_dict(self, limit: int | None = None, *, is_plan: bool) -> dict[str, Any]:
        """Each list has at most `limit` items, and each count covers all."""

        def listed(items: Any, show: Any = lambda item: item) -> dict[str, Any]:
            return {"count": len(items), "results": [show(item) for item in list(items)[:limit]]}

        plan, dropped = self.plan, self.dropped
        document = {
            "revision": plan.revision,
            "counts": {**plan.counts(), "problems": len(plan.problems)},
            "changes": [self._step_to_dict(step) for step in plan.steps[:limit]],
            "problems": [self._problem_to_dict(name) for name in list(plan.problems)[:limit]],
            "kept": listed(self.kept, Kept.to_dict),
            "breaks": listed(self.breaches, Breach.to_dict),
            "removals_to_follow": listed(plan.removals_to_follow),
            "prune": dropped
            and {
                "matched": dropped.matched,
                "grace": self.grace_text,
                "deletes": listed(dropped.names),
                "left": listed(dropped.left, lambda name: {"journal": name, "why": dropped.left[name]}),
                "waiting": listed(
                    dropped.waiting, lambda name: {"journal": name, "operation": dropped.waiting[name]}
                ),
                "operation": self.operation and self.operation.pk,
            },
        }
        if is_plan:
            document["drift"], document["approval"] = self.has_drift, self.approval
            document["needs"] = [{"option": each.field, "message": each.problem} for each in self.questions]
            document["by_field"] = [
                {
                    "field": each.field,
                    "risk": each.risk,
                    "count": len(each.journals),
                    "examples": each.examples,
                }
                for each in self.by_field[:limit]
            ]
        return document

    def _step_to_dict(self, step: Step) -> dict[str, Any]:
        shown = {
            "journal": step.name,
            "kind": step.kind,
            "diff": [each.to_dict() for each in self.diff(step)],
        }
        return shown | {"spared": True} if step.spares else shown

    def _problem_to_dict(self, name: str) -> dict[str, Any]:
        problem = self.plan.problems[name]
        message, path = (
            (problem.problem, problem.field) if isinstance(problem, SpecError) else (str(problem), None)
        )
        place = {"file": self.tree.files.get(name), "line": self.tree.lines.get(name)}
        return {"journal": name, "message": message, "field": path} | {k: v for k, v in place.items() if v}
