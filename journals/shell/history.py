"""`journals history`, `restore` and `undo`."""

from journals import operations
from journals.actions.outcomes import effects_of
from journals.catalog.history import list_changes, restore
from journals.models import Change
from journals.shell import options
from journals.shell.command import Shell, Subcommands
from journals.shell.operations import print_preview, see_through
from journals.shell.printing import print_effects, print_records
from journals.shell.timers import explain
from journals.spec.diff import diff_specs


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("history", history)
    parser.add_argument("name", nargs="?", metavar="NAME", help="default: every journal")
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
    changes = list_changes(actor=shell.actor, region=shell.find_region(), journal=shell.name)
    rows = (
        (c.revision, c.at, c.journal, c.action, c.actor, c.operation_id, c.reason, _summary(c))
        for c in options.limited(shell, changes)
    )
    print_records(shell, "REVISION AT JOURNAL ACTION ACTOR OPERATION REASON CHANGE", rows)


def _summary(change: Change) -> str:
    if not (change.state_before and change.state_after):
        return "created" if change.state_after else "deleted"
    parts = [("state", change.state_before, change.state_after)] * (change.state_before != change.state_after)
    parts += [(each.field, each.before, each.after) for each in diff_specs(change.before, change.after)]
    return "; ".join(
        f"{field}: {before or '(unset)'} -> {after or '(unset)'}" for field, before, after in parts
    )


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
    (see_through if operation.started_at else print_preview)(shell, operation)
