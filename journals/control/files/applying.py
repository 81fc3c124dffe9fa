"""Makes a region what its files say, without undoing what actions and policies have done."""

from collections.abc import Sequence

from journals.access.actors import Actor, Role
from journals.actions.inputs import parse_grace
from journals.actions.orders import Order
from journals.catalog import kept
from journals.catalog.applying import APPLY
from journals.catalog.approvals import ApprovalNeeded
from journals.catalog.locking import exclusive
from journals.catalog.steps import Cause, Plan, Progress, no_progress
from journals.catalog.writing import preview, write
from journals.control.files.deciding import Decisions
from journals.control.files.dropping import (
    Dropped,
    begin_deletion,
    find_dropped,
    find_returned,
    spare_returned,
)
from journals.control.files.options import Options
from journals.control.files.reports import Report
from journals.errors import CatalogError, Refused, Unavailable
from journals.models import Action, Region
from journals.spec.errors import MissingConsent, SpecError, show
from journals.spec.selectors import parse_selector
from journals.spec.trees import Tree, read_trees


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
    except ApprovalNeeded as needed:
        if spared := spare_returned(region, _kept_in(tree), actor):
            needed.args = (f"{needed}. Only the deletion of {spared:,} that are back in the files is off",)
        raise
    except (MissingConsent, PlanChanged, Unavailable):
        raise
    except (CatalogError, SpecError) as error:
        # A write raises its first problem without saying whose it is.
        problems = plan_files(region, tree, options, actor=actor).plan.problems
        name = next((name for name, problem in problems.items() if str(problem) == str(error)), None)
        raise error if name is None else tree.located(error, name) from None


def _kept_in(tree: Tree) -> set[str]:
    return {edit.name for edit in tree.edits if edit.spec is not None}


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
        self.returned = find_returned(region, _kept_in(tree), actor)
        self.decisions = Decisions(region, tree, options, self.returned.spared)

    def plan(self, progress: Progress) -> Report:
        dropped, decisions = self._dropped(), self.decisions
        unchanged = decisions.plainly_unchanged(self.cause.actor)
        names = [name for name in decisions.edits if name not in unchanged]
        plan = preview(self.region, names, decisions.decide, self.cause, progress=progress)
        plan.revision = decisions.read_at
        plan.unchanged += unchanged
        return self._report(plan, dropped)

    def apply(self, confirmed: str | None, progress: Progress) -> Report:
        decisions = self.decisions
        if confirmed is None:
            # A write to a cluster first settles earlier ones, which may change what is stored.
            unchanged = set() if self.region.is_linked else decisions.plainly_unchanged(self.cause.actor)
            dropped = self._dropped()
        else:
            shown = self.plan(no_progress)
            if shown.fingerprint() != confirmed or shown.plan.problems:
                raise PlanChanged
            # On a link the write plans again, without the lock.
            decisions.confirmed = {s.name: s.before.mod_revision if s.before else 0 for s in shown.plan.steps}
            dropped, unchanged = shown.dropped, set(shown.plan.unchanged)
        for question in self._questions(dropped):
            raise question
        self.returned.withdraw(self.cause.actor)
        names = [name for name in decisions.edits if name not in unchanged]
        plan = write(self.region, names, decisions.decide, self.cause, progress=progress)
        plan.unchanged += unchanged
        kept.forget(self.region, decisions.agreed)
        report = self._report(plan, dropped)
        if self.selector and dropped and dropped.names:
            report.operation = begin_deletion(self.region, self.selector, dropped.names, self.deletion)
        return report

    def _dropped(self) -> Dropped | None:
        if self.selector is None:
            return None
        return find_dropped(self.region, self.selector, self.decisions.edits, self.deletion)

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
        return Report(
            self.region,
            self.cause.actor,
            self.tree,
            plan,
            self.decisions.kept_fields(plan.problems),
            dropped,
            self.deletion.grace,
            going=sorted(self.decisions.going - plan.problems.keys()),
            withdrawn=sorted(self.returned.waiting),
            questions=self._questions(dropped),
        )
