"""Makes a region what its files say, without undoing what actions and policies have done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from journals.access.actors import Actor, Role
from journals.actions.inputs import parse_grace
from journals.actions.orders import Order
from journals.catalog import kept
from journals.catalog.applying import APPLY, decide_edit, leaves_unchanged
from journals.catalog.approvals import ApprovalNeeded
from journals.catalog.locking import exclusive
from journals.catalog.steps import Cause, Draft, Plan, Progress, no_progress
from journals.catalog.writing import preview, write
from journals.control.files.dropping import Dropped, begin_deletion, find_dropped, find_returned
from journals.control.files.reports import Kept, Report
from journals.errors import CatalogError, Conflict, Refused, Unavailable
from journals.models import Action, Change, Journal, JournalState, Region
from journals.spec.diff import changes_of
from journals.spec.edits import Edit
from journals.spec.errors import MissingConsent, SpecError, show
from journals.spec.fields import LABEL, SUSPEND, fields_of, spec_of
from journals.spec.labels import HOLD
from journals.spec.selectors import parse_selector
from journals.spec.trees import Tree, read_trees


@dataclass(frozen=True)
class Options:
    """The shell, REST and the admin all give them these names."""

    # A journal with no revision replaces a stored one, but for the fields that an action set.
    overwrite: bool = False
    # It replaces those fields too.
    force: bool = False
    # For a plan: only contents count, and no revision is in conflict.
    check: bool = False
    # A selector, whose matches are deleted if the files lack them.
    prune: str | None = None
    grace: str | None = None
    allow_wildcard: bool = False
    allow_empty: bool = False
    allow_most: bool = False
    reuse_content: bool = False
    reason: str = ""

    @classmethod
    def among(cls, values: dict[str, Any]) -> "Options":
        return cls(**{name: values[name] for name in cls.__annotations__ if values.get(name) is not None})


class PlanChanged(Refused):
    def __init__(self) -> None:
        super().__init__("the journals changed after the plan was made, so nothing was applied")


def read_files(files: Sequence[tuple[str, bytes | str]], options: Options) -> Tree:
    """With a prune, an empty file is not an error but a question, which the plan asks."""
    return read_trees(files, allow_blank=options.allow_empty or options.prune is not None)


def plan_files(
    region: Region, tree: Tree, options: Options, *, actor: Actor, progress: Progress = no_progress
) -> Report:
    """What `apply_files` would do, with every conflict, refusal and missing consent."""
    return _Run(region, tree, options, actor).plan(progress)


def apply_files(
    region: Region,
    tree: Tree,
    options: Options,
    *,
    actor: Actor,
    confirmed: str | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Write all of the tree or none, and start a prune's operation. `confirmed` is a plan's fingerprint."""
    actor.require(Role.OPERATOR)
    try:
        with exclusive(region):
            return _Run(region, tree, options, actor).apply(confirmed, progress)
    except (MissingConsent, PlanChanged, ApprovalNeeded, Unavailable):
        raise
    except (CatalogError, SpecError) as error:
        # A write raises its first problem without saying whose it is.
        problems = plan_files(region, tree, options, actor=actor).plan.problems
        name = next((name for name, problem in problems.items() if str(problem) == str(error)), None)
        raise error if name is None else tree.located(error, name) from None


class _Run:
    def __init__(self, region: Region, tree: Tree, options: Options, actor: Actor) -> None:
        self.region, self.tree, self.options = region, tree, options
        self.cause = Cause(actor, APPLY, options.reason, modifies=True, reuses_content=options.reuse_content)
        self.selector = None if options.prune is None else parse_selector(options.prune)
        if options.grace is not None and (self.selector is None or not options.grace):
            raise SpecError("needs a prune, and a value such as 24h", field="grace")
        self.deletion = Order(
            actor, Action.DELETE.value, options.reason, grace=parse_grace(options.grace, Action.DELETE)
        )
        self.edits = {edit.name: edit for edit in tree.edits}
        self.returned = find_returned(
            region, {edit.name for edit in tree.edits if edit.spec is not None}, actor
        )
        self.read_at = Region.objects.values_list("revision", flat=True).get(pk=region.pk)
        self.setters = kept.setters_in(region)
        # The revisions that a confirmed plan showed.
        self.confirmed: dict[str, int] = {}
        # What `decide` has found, by journal: the fields that it kept, and those that the files agree with.
        self.kept: dict[str, list[Kept]] = {}
        self.agreed: dict[str, list[str]] = {}

    def plan(self, progress: Progress) -> Report:
        dropped = self._dropped()
        plan = preview(self.region, list(self.edits), self.decide, self.cause, progress=progress)
        plan.revision = self.read_at
        return self._report(plan, dropped)

    def apply(self, confirmed: str | None, progress: Progress) -> Report:
        names = list(self.edits)
        if confirmed is None:
            dropped = self._dropped()
        else:
            shown = self.plan(no_progress)
            if shown.fingerprint() != confirmed or shown.plan.problems:
                raise PlanChanged
            # On a link the write plans again, without the lock.
            self.confirmed = {s.name: s.before.mod_revision if s.before else 0 for s in shown.plan.steps}
            dropped, names = shown.dropped, list(self.confirmed)
        for question in self._questions(dropped):
            raise question
        self.returned.withdraw(self.cause.actor)
        plan = write(self.region, names, self.decide, self.cause, progress=progress)
        kept.forget(self.region, self.agreed)
        report = self._report(plan, dropped)
        if self.selector and dropped and dropped.names:
            report.operation = begin_deletion(self.region, self.selector, dropped.names, self.deletion)
        return report

    def decide(self, name: str, stored: Journal | None) -> Draft | None:
        edit, options = self.edits[name], self.options
        revision, expected = stored.mod_revision if stored else 0, edit.expected_revision
        if self.confirmed.get(name, revision) != revision:
            raise Conflict(name, self.confirmed[name], revision)
        if options.check and edit.spec is None and stored and stored.state == JournalState.DELETING:
            return Draft.of(stored)
        if expected != revision:
            if options.check or (not expected and (options.overwrite or options.force)):
                edit = Edit(name, edit.spec, None, edit.line)
            if stored and edit.spec is not None:
                edit = self._sharing(edit, stored)
                if name in self.returned.spared and stored.state == JournalState.DELETING:
                    return decide_edit(edit, stored, spares=True)
        return decide_edit(edit, stored, resumes=self.region.is_linked)

    def _sharing(self, edit: Edit, stored: Journal) -> Edit:
        """For a file that does not name the journal's revision, and so has not seen what was done to it."""
        edit = self._keeping(edit, stored)
        # Beginning a deletion moved the revision. A prune's files are the truth, run after run.
        is_forgiven = (
            stored.state == JournalState.DELETING if edit.expected_revision else self.selector is not None
        )
        if edit.expected_revision is not None and is_forgiven and leaves_unchanged(edit, stored):
            return replace(edit, expected_revision=None)
        return edit

    def _keeping(self, edit: Edit, stored: Journal) -> Edit:
        name = edit.name
        if stored.mod_revision > self.read_at:  # a plan, and a write to a cluster, take no lock
            self.setters |= {name: {}} | kept.setters_in(self.region, [name])
        setters = {} if self.options.force else self.setters.get(name, {})
        # The write path keeps a freeze and a hold, even from force. They are only reported here.
        protected = {"flags": ""} if stored.flags_before_freeze is not None else {}
        if stored.hold:
            protected[LABEL + HOLD] = stored.hold.by
        if edit.spec is None or not (setters or protected):
            return edit
        wanted, current = fields_of(edit.spec), fields_of(stored.spec)
        differing = {path for path in (*setters, *protected) if wanted.get(path) != current.get(path)}
        # A file with no `suspend` says nothing of it.
        differing -= {SUSPEND} - wanted.keys()
        if agreed := [path for path in setters if wanted.get(path) == current.get(path)]:
            self.agreed[name] = agreed
        self.kept[name] = [
            Kept(name, change, setters.get(path) or protected[path])
            for path in sorted(differing)
            for change in changes_of(path, current.get(path), wanted.get(path))
        ]
        if not (taken := differing - protected.keys()):
            return edit
        merged = wanted | {path: current.get(path) for path in taken}
        return replace(edit, spec=spec_of(name, merged))

    def _dropped(self) -> Dropped | None:
        if self.selector is None:
            return None
        return find_dropped(self.region, self.selector, self.edits, self.deletion)

    def _questions(self, dropped: Dropped | None) -> list[MissingConsent]:
        if self.selector is None or dropped is None:
            return []
        questions = {}
        if self.selector.is_wildcard:
            questions["allow_wildcard"] = (
                f"the prune's selector, {show(self.selector.text)}, is empty or matches any value "
                "of a label, as when a variable is unset"
            )
        if empty := self.tree.empty_files:
            questions["allow_empty"] = (
                f"{empty[0] or 'the file'} has no journals, so a prune takes any that it had"
            )
        if dropped.is_most:
            questions["allow_most"] = (
                f"the prune would delete {len(dropped.names):,} of {dropped.matched:,} matches"
            )
        return [
            MissingConsent(text, field=option)
            for option, text in questions.items()
            if not getattr(self.options, option)
        ]

    def _report(self, plan: Plan, dropped: Dropped | None) -> Report:
        found = [each for name, some in self.kept.items() if name not in plan.problems for each in some]
        frozen = [each.journal for each in found if not each.by]
        freezes = Change.objects.filter(
            region=self.region, journal__any_of=frozen, state_after=JournalState.FROZEN
        )
        freezes = freezes.exclude(state_before=JournalState.FROZEN).order_by("revision")
        frozen_by = dict(freezes.values_list("journal", "actor")) if frozen else {}
        found = [each._replace(by=each.by or frozen_by.get(each.journal, "a freeze")) for each in found]
        return Report(
            self.region,
            self.cause.actor,
            self.tree,
            plan,
            found,
            dropped,
            self.deletion.grace,
            withdrawn=sorted(self.returned.waiting),
            questions=self._questions(dropped),
        )
