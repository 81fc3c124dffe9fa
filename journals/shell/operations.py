"""`operations …`, and how any command sees an operation through."""

import time

from django.core.management.base import CommandError

from journals import operations
from journals.actions.inputs import delay_text, time_text
from journals.models import Action, Operation, OperationState, Result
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
        (o.pk, o.created_at, o.action, o.selector, o.author, o.state, o.total, _tally(o))
        for o in options.limited(shell, found)
    )
    print_records(shell, "ID CREATED ACTION SELECTOR AUTHOR STATE JOURNALS OUTCOMES", rows)


def show(shell: Shell) -> None:
    """Show an operation's progress, and each journal's outcome."""
    operation = _find(shell)
    if shell.output == "table":
        shell.out.write(
            f"{_title(operation)}\nIt is {operation.state}: {_tally(operation)}. {operation.note}".strip()
        )
    outcomes = operation.outcomes.filter(**{"result": shell.result} if shell.result else {})
    print_records(
        shell,
        "JOURNAL RESULT DETAIL",
        ((o.journal, o.result, o.detail) for o in options.limited(shell, outcomes)),
    )


def confirm(shell: Shell) -> None:
    """Run a previewed operation on exactly the journals of its preview."""
    see_through(
        shell, operations.confirm(_find(shell), actor=shell.actor, allow_wildcard=bool(shell.allow_wildcard))
    )


def stop(shell: Shell) -> None:
    """Stop an operation. What it has done or scheduled stays, until you undo it."""
    operation = operations.stop(_find(shell), actor=shell.actor)
    shell.out.write(f"Stopped {operation}: {_tally(operation)}.")


def undo(shell: Shell) -> None:
    """Cancel an operation's timers and take back its changes, but for journals that have changed since."""
    if shell.preview:
        print_preview(shell, operations.preview_undo(_find(shell), actor=shell.actor, reason=shell.reason))
    else:
        see_through(shell, operations.undo(_find(shell), actor=shell.actor, reason=shell.reason))


def print_preview(shell: Shell, operation: Operation) -> None:
    shell.out.write(_title(operation))
    print_effects(shell, operations.sample(operation, actor=shell.actor), operation.total)
    consent = " --allow-wildcard" * operation.needs_consent
    shell.out.write(
        f"Nothing has changed. `operations confirm {operation.pk}{consent}` acts on exactly these."
    )


def see_through(shell: Shell, operation: Operation) -> None:
    """Work on it here, beside any worker, so that it ends even with no server running."""
    shell.out.write(_title(operation))
    if shell.no_wait:
        shell.out.write(f"A worker (`serve`) will run it. `operations show {operation.pk}` follows it.")
        return
    shell.out.flush()
    try:
        _wait(shell, operation)
    except KeyboardInterrupt:
        shell.err.write(f"A worker will go on with it, unless you run `operations stop {operation.pk}`.")
        raise
    shell.out.write(f"{operation.state.capitalize()}: {_tally(operation)}.")
    left = operation.outcomes.filter(result__in=[Result.REFUSED, Result.SKIPPED])
    for outcome in left[:MAX_NAMED]:
        shell.out.write(f"  {outcome.result}: {outcome.journal} {outcome.detail}")
    if operation.total and (operation.due_at or (operation.action == Action.DELETE and operation.grace)):
        note_worker(shell, operation.region)
    if count := left.count():
        raise CommandError(
            f"{count:,} journal(s) were left as they are; see `operations show {operation.pk}`"
        )


def _wait(shell: Shell, operation: Operation) -> None:
    moved_at, told = time.monotonic(), ""
    with shell.progress() as progress:
        while operation.state == OperationState.RUNNING:
            if not operations.lend_a_hand(operation):
                time.sleep(POLL_SECONDS)
            handled = operation.handled
            operation.refresh_from_db(fields=["state", "counts"])
            progress(operation.action.capitalize(), operation.handled, operation.total)
            if operation.handled != handled:
                moved_at = time.monotonic()
            elif (obstacle := operations.obstacle(operation)) and obstacle != told:
                shell.err.write(f"Waiting: {obstacle}")
                told = obstacle
            elif obstacle and time.monotonic() > moved_at + PATIENCE_SECONDS:
                raise CommandError(f"{operation} is held up; a worker (`serve`) will go on with it")


def _find(shell: Shell) -> Operation:
    return operations.find_operation(shell.id, actor=shell.actor)


def _title(operation: Operation) -> str:
    when = ""
    if operation.due_at:
        when = f" at {time_text(operation.due_at)}"
    elif operation.after:
        when = f" after {delay_text(operation.after)}"
    grace = "" if operation.grace is None else f", with a grace of {delay_text(operation.grace)}"
    return f"Operation {operation.pk}: {operation.action} {operation.total:,} journal(s){when}{grace}."


def _tally(operation: Operation) -> str:
    counts = operation.counts
    return (
        ", ".join(f"{counts[result]:,} {result}" for result in Result.values if result in counts)
        or "no journals"
    )
