"""`journals apply`."""

from collections.abc import Sequence

from django.core.management.base import CommandError

from journals.access.actors import Role
from journals.catalog.applying import apply, plan_apply
from journals.catalog.steps import Plan
from journals.errors import Conflict
from journals.shell.command import Shell, Subcommands
from journals.spec.edits import Edit, overwriting
from journals.spec.trees import read_tree
from journals.spec.yaml_loader import MAX_FILE_BYTES

_SIGNS = {"create": "+", "update": "~", "delete": "-"}


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("apply", run)
    parser.add_argument("file", metavar="FILE", help="a gazctl YAML tree; - is standard input")
    parser.add_argument("--plan", action="store_true", help="show what would change, and write nothing")
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="let a journal with no revision in the file replace a stored one",
    )
    parser.add_argument("--reason", default="", help="kept in the history")


def run(shell: Shell) -> None:
    """Create, update and delete the journals in a file. If one is at fault, none is written."""
    shell.actor.require(Role.VIEWER if shell.plan else Role.OPERATOR)
    region = shell.find_region()
    with shell.progress() as progress:
        edits = read_tree(shell.read_file(shell.file, MAX_FILE_BYTES))
        if shell.overwrite:
            edits = overwriting(edits)
        if shell.plan:
            plan = plan_apply(region, edits, actor=shell.actor, progress=progress)
        else:
            try:
                plan = apply(region, edits, actor=shell.actor, reason=shell.reason, progress=progress)
            except Conflict as conflict:
                raise CommandError(_explain(conflict, edits)) from None
    if shell.plan:
        _print_plan(shell, plan, edits)
    else:
        summary = "{create} created, {update} updated, {delete} deleted, {unchanged} unchanged"
        shell.out.write(f"Revision {plan.revision}: {summary.format(**plan.counts())}.")


def _explain(conflict: Conflict, edits: Sequence[Edit]) -> str:
    line = next(edit.line for edit in edits if edit.name == conflict.journal)
    advice = "List it again" if conflict.expected else "Give its revision, or pass --overwrite"
    return f"line {line}: {conflict}. Nothing was written. {advice}; --plan shows every conflict."


def _print_plan(shell: Shell, plan: Plan, edits: Sequence[Edit]) -> None:
    for step in plan.steps:
        lines = [f"{_SIGNS[step.kind]} {step.name}"]
        if step.kind == "create":
            lines += [f"    {change.field}: {_shown(change.after)}" for change in step.diff()]
        elif step.kind == "update":
            lines += [f"    {c.field}: {_shown(c.before)} -> {_shown(c.after)}" for c in step.diff()]
        shell.out.write("\n".join(lines))
    for edit in edits:
        if problem := plan.problems.get(edit.name):
            shell.out.write(f"! line {edit.line}: {problem}")
    summary = "{create} to create, {update} to update, {delete} to delete, {unchanged} unchanged"
    shell.out.write(f"Plan: {summary.format(**plan.counts())}, {len(plan.problems)} in conflict.")
    if plan.problems:
        raise CommandError("the file cannot be applied as it is")


def _shown(value: str) -> str:
    """A template may hold control characters, which must not reach a terminal."""
    return (value if value.isprintable() else repr(value)) or "(none)"
