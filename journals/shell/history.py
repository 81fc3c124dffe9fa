"""`journals history`, `restore` and `undo`."""

from journals import operations
from journals.actions.outcomes import effects_of
from journals.catalog.history import restore
from journals.catalog.history_search import KINDS, HistorySearch
from journals.control.scheduling import acknowledge
from journals.models import Change
from journals.shell import options
from journals.shell.command import Shell, Subcommands
from journals.shell.operations import follow
from journals.shell.printing import print_effects, print_records
from journals.shell.timers import explain
from journals.spec.diff import diff_specs
from journals.spec.selectors import parse_selector


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("history", history)
    parser.add_argument("name", nargs="?", metavar="NAME", help="default: every journal")
    parser.add_argument(
        "--name-part", default="", metavar="TEXT", help="only journals with this in their names"
    )
    parser.add_argument("-l", "--selector", default="", help="as journals are now, or were when deleted")
    parser.add_argument(
        "--by", default="", metavar="ACTOR", help="part of the name of whoever made the change"
    )
    parser.add_argument("--kind", default="", help=", ".join(KINDS))
    options.add_limit(parser)
    options.add_output(parser)

    parser = subcommands.add("restore", restore_journal)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--revision", type=int, help="default: as it was before it was deleted")
    options.add_reason(parser)
    options.add_preview(parser)
    parser.set_defaults(output="table")

    parser = subcommands.add("undo", undo)
    parser.add_argument("revision", type=int, metavar="REVISION")
    for add in options.add_reason, options.add_preview, options.add_waiting:
        add(parser)


def history(shell: Shell) -> None:
    """List changes, newest first."""
    narrowing = shell.name or "", shell.name_part, parse_selector(shell.selector), shell.by, shell.kind
    changes = HistorySearch(shell.find_region(), shell.actor, *narrowing).changes
    rows = (
        (c.revision, c.at, c.journal, c.action, c.actor, c.operation_id, c.reason, _summary(c))
        for c in options.limited(shell, changes)
    )
    print_records(shell, "REVISION AT JOURNAL ACTION ACTOR OPERATION REASON CHANGE", rows)


def _summary(change: Change) -> str:
    if not (change.state_before and change.state_after):
        return "created" if change.state_after else "deleted"
    states = [f"state: {change.state_before} -> {change.state_after}"] * (
        change.state_before != change.state_after
    )
    return "; ".join([*states, *map(str, diff_specs(change.before, change.after))])


def restore_journal(shell: Shell) -> None:
    """Make a journal, even a deleted one, what it was at an earlier revision."""
    plan = restore(
        shell.find_region(),
        shell.name,
        shell.revision,
        actor=shell.actor,
        reason=shell.reason,
        preview=shell.preview,
    )
    if not plan.steps:
        shell.out.write(f"{shell.name} is that way already.")
        return
    before = plan.steps[0].before
    shell.out.write("Preview:" if shell.preview else f"Restored, as revision {plan.revision}:")
    print_effects(shell, effects_of(plan, {shell.name: before.state if before else ""}), 1)
    if not shell.preview:
        explain(shell)


def undo(shell: Shell) -> None:
    """Take back everything that one revision did, such as a YAML tree that deleted the wrong journals."""
    operation = operations.undo_revision(
        shell.find_region(), shell.revision, actor=shell.actor, reason=shell.reason, preview=shell.preview
    )
    follow(shell, acknowledge(operation, actor=shell.actor))
