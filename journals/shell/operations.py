"""`operations …`, and how any command previews an operation or sees it through."""

import time
from collections.abc import Sequence

from django.core.management.base import CommandError

from journals import operations
from journals.actions.inputs import delay_text, time_text
from journals.actions.losses import foresee
from journals.content.orphans import REQUEST_SECONDS
from journals.content.receipts import receipt_of, summary_of
from journals.control.scheduling import Acknowledgement, acknowledge
from journals.models import UNDO, Action, Operation, OperationState, Result
from journals.shell import options
from journals.shell.command import Shell, Subcommands
from journals.shell.printing import note_worker, print_effects, print_records

POLL_SECONDS = 0.1
PATIENCE_SECONDS = 60
MAX_NAMED = 20


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("list", list_operations)
    options.add_limit(parser)
    options.add_output(parser)
    for run in show, confirm, stop, undo:
        parser = subcommands.add(run.__name__, run, region=False)
        parser.add_argument("id", type=int, metavar="ID")
        if run is show:
            parser.add_argument("--result", choices=Result.values, help="only journals with this outcome")
            options.add_limit(parser)
            options.add_output(parser)
        if run in (confirm, undo):
            options.add_waiting(parser)
        if run is confirm:
            options.add_consent(parser)
        if run is undo:
            options.add_reason(parser)
            options.add_preview(parser)


def list_operations(shell: Shell) -> None:
    """List operations, newest first."""
    found = operations.list_operations(actor=shell.actor, region=shell.find_region())
    rows = (
        (o.pk, o.created_at, o.action, o.selector, o.author, o.state, o.status, o.total, o.tally)
        for o in options.limited(shell, found)
    )
    print_records(shell, "ID CREATED ACTION SELECTOR AUTHOR STATE STATUS JOURNALS OUTCOMES", rows)


def show(shell: Shell) -> None:
    """Show an operation's progress, and each journal's outcome."""
    operation = _find(shell)
    if shell.output == "table":
        shell.out.write(f"{_title(operation)}\nIt is {operation.status}: {operation.tally}.")
        if obstacle := operations.obstacle(operation):
            shell.out.write(f"Waiting: {obstacle}")
        if warning := operations.still_erasing(operation):
            shell.out.write(f"{warning}.")
        _print_receipt(shell, operation)
    outcomes = operation.outcomes.filter(**{"result": shell.result} if shell.result else {})
    rows = operations.explained(operation, options.limited(shell, outcomes))
    print_records(shell, "JOURNAL RESULT DETAIL", ((o.journal, o.result, o.detail) for o in rows))


def confirm(shell: Shell) -> None:
    """Run a previewed operation on exactly the journals of its preview."""
    see_through(
        shell, operations.confirm(_find(shell), actor=shell.actor, allow_wildcard=bool(shell.allow_wildcard))
    )


def stop(shell: Shell) -> None:
    """Stop an operation. What it has done or scheduled stays, until you undo it."""
    operation = operations.stop(_find(shell), actor=shell.actor)
    shell.out.write(f"{operation.status.capitalize()} {operation}: {operation.tally}.")
    if warning := operations.still_erasing(operation):
        shell.out.write(f"{warning}.")


def undo(shell: Shell) -> None:
    """Cancel an operation's timers and take back its changes, but for journals that have changed since."""
    ask = operations.preview_undo if shell.preview else operations.undo
    follow(shell, acknowledge(ask(_find(shell), actor=shell.actor, reason=shell.reason), actor=shell.actor))


def follow(shell: Shell, answer: Acknowledgement) -> None:
    """Print a preview, or see through what has been asked for."""
    operation = answer.operation
    assert operation
    if operation.state != OperationState.PREVIEWED:
        see_through(shell, operation, answer.warnings)
        return
    shell.out.write(_title(operation))
    print_effects(shell, answer.sample, operation.total)
    shell.out.writelines(f"{warning}\n" for warning in answer.warnings)
    if operation.is_irreversible:
        loss = foresee(operation, seconds=REQUEST_SECONDS if shell.is_served else None)
        shell.out.writelines(f"{line}\n" for line in loss.lines())
    command = f"`operations confirm {operation.pk}{' --allow-wildcard' * operation.needs_consent}`"
    way_on = f"Confirming {operation} in the admin or over REST" if shell.is_served else command
    shell.out.write(f"Nothing has changed. {way_on} acts on exactly these.")


def see_through(shell: Shell, operation: Operation, warnings: Sequence[str] = ()) -> None:
    """Work on it here, beside any worker, so that it ends even with no server running."""
    shell.out.writelines(f"{line}\n" for line in (_title(operation), *warnings))
    if operation.state == OperationState.AWAITING:
        raise CommandError(
            f"nothing has changed yet: {operations.obstacle(operation)}. It starts once approved"
        )
    if shell.no_wait:
        shell.out.write(f"A worker (`serve`) will run it. `operations show {operation.pk}` follows it.")
        return
    shell.out.flush()
    try:
        _wait(shell, operation)
    except KeyboardInterrupt:
        shell.err.write(f"A worker will go on with it, unless you run `operations stop {operation.pk}`.")
        raise
    shell.out.write(f"{operation.state.capitalize()}: {operation.tally}.")
    left = operation.outcomes.filter(result__in=[Result.REFUSED, Result.SKIPPED])
    if operation.action == Action.PRUNE:  # which skips what it must keep, such as a journal with no retention
        left = left.exclude(result=Result.SKIPPED)
    for outcome in left[:MAX_NAMED]:
        shell.out.write(f"  {outcome.result}: {outcome.journal} {outcome.detail}")
    _print_receipt(shell, operation)
    if operation.is_deleting:
        shell.out.write(
            f"Removal follows{_after_grace(operation)}; `operations show {operation.pk}` has the outcome."
        )
    if operation.is_deleting or Result.SCHEDULED in operation.counts:
        note_worker(shell, operation.region)
    if count := left.count():
        raise CommandError(
            f"{count:,} journal(s) were left as they are; see `operations show {operation.pk}`"
        )


def _after_grace(operation: Operation) -> str:
    conditions = ["the grace is over"] * bool(operation.grace)
    conditions += ["the content is stored"] * (operation.region.is_linked and not operation.discard_unstored)
    return f" once {' and '.join(conditions)}" if conditions else ""


def _print_receipt(shell: Shell, operation: Operation) -> None:
    if operation.is_irreversible and (receipt := receipt_of(operation)):
        shell.out.write(
            f"Receipt {receipt.pk}: {summary_of(receipt)}; `receipts show {receipt.pk}` has it all."
        )


def _wait(shell: Shell, operation: Operation) -> None:
    moved_at, told = time.monotonic(), ""
    with shell.progress() as progress:
        while operation.state == OperationState.RUNNING:
            if not operations.lend_a_hand(operation):
                time.sleep(POLL_SECONDS)
            handled = operation.handled
            operation.refresh_from_db(fields=["state", "counts", "is_deleting", "finished_at"])
            progress(operation.action.capitalize(), operation.handled, operation.total)
            if operation.handled != handled or operation.finished_at:
                moved_at = time.monotonic()
            elif (obstacle := operations.obstacle(operation)) and obstacle != told:
                shell.err.write(f"Waiting: {obstacle}")
                told = obstacle
            elif obstacle and time.monotonic() > moved_at + PATIENCE_SECONDS:
                raise CommandError(f"{operation} is still waiting; a worker (`serve`) will go on with it")


def _find(shell: Shell) -> Operation:
    return operations.find_operation(shell.id, actor=shell.actor)


def _title(operation: Operation) -> str:
    if operation.action == UNDO and operation.reversals:
        return f"Operation {operation.pk}: {operation.title[0].lower()}{operation.title[1:]}."
    when = ""
    if operation.due_at:
        when = f" at {time_text(operation.due_at)}"
    elif operation.after:
        when = f" after {delay_text(operation.after)}"
    grace = "" if operation.grace is None else f", with a grace of {delay_text(operation.grace)}"
    return f"Operation {operation.pk}: {operation.action} {operation.total:,} journal(s){when}{grace}."
