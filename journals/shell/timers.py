"""`journals schedule`, `cancel`, `timers` and `explain`."""

from collections.abc import Iterator
from typing import cast

from journals.actions.inputs import parse_action, time_text
from journals.catalog.reads import find_journal
from journals.control import cancelling, explaining, scheduling
from journals.control.upcoming import list_timers
from journals.models import Action, JournalState, Timer
from journals.shell import options
from journals.shell.command import Shell, Subcommands
from journals.shell.operations import print_preview, see_through
from journals.shell.printing import note_worker, print_effects, print_records


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("schedule", schedule)
    parser.add_argument("name", nargs="?", metavar="NAME", help="a journal, unless there is a selector")
    parser.add_argument("action", metavar="ACTION", help=", ".join(Action.values))
    parser.add_argument("-l", "--selector")
    parser.add_argument("--at", metavar="TIME", help="such as 2031-05-04T17:30Z; UTC unless it has a zone")
    options.add_action_details(parser)
    for add in options.add_reason, options.add_preview, options.add_consent, options.add_waiting:
        add(parser)

    parser = subcommands.add("cancel", cancel)
    parser.add_argument("name", nargs="?", metavar="NAME", help="a journal, unless there is a selector")
    parser.add_argument("action", nargs="?", metavar="ACTION", help="default: every action")
    parser.add_argument("-l", "--selector")
    options.add_reason(parser)

    parser = subcommands.add("timers", timers)
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("--action")
    parser.add_argument("--failed", action="store_true", help="only those that have used all their attempts")
    options.add_limit(parser)
    options.add_output(parser)

    parser = subcommands.add("explain", explain)
    parser.add_argument("name", metavar="NAME")
    options.add_output(parser)


def schedule(shell: Shell) -> None:
    """Act on a journal, or on all that match a selector: now, after a delay or at a time."""
    options.refuse_empty(shell, "after", "at", "grace")
    region = shell.find_region()
    answer = scheduling.schedule(
        region,
        shell.action,
        actor=shell.actor,
        journal=shell.name,
        selector=shell.selector,
        after=shell.after,
        at=shell.at,
        grace=shell.grace,
        update=options.read_update(shell),
        reason=shell.reason,
        preview=shell.preview,
        allow_wildcard=bool(shell.allow_wildcard),
    )
    if answer.operation:
        (print_preview if shell.preview else see_through)(shell, answer.operation)
    elif answer.due_at and not shell.preview:
        shell.out.write(f"Scheduled: {shell.action} {shell.name} at {time_text(answer.due_at)}.")
        note_worker(shell, region)
    else:
        shell.out.write(f"{'Preview' if shell.preview else 'Done'}: {shell.action}")
        print_effects(shell, answer.sample, 1)
        if not shell.preview and answer.sample[0].state_after == JournalState.DELETING:
            shell.out.write("It is removed when its grace ends, unless you cancel that.")
            note_worker(shell, region)


def cancel(shell: Shell) -> None:
    """Cancel what is scheduled for a journal or a selector, and call off a deletion in its grace."""
    name, action = shell.name, shell.action
    if shell.selector is not None and action is None:
        name, action = None, name
    with shell.progress() as progress:
        count = cancelling.cancel(
            shell.find_region(),
            action if action is None else parse_action(action),
            actor=shell.actor,
            journal=name,
            selector=shell.selector,
            reason=shell.reason,
            progress=progress,
        )
    shell.out.write(f"Cancelled for {count:,} journal(s)." if count else "There was nothing to cancel.")


def timers(shell: Shell) -> None:
    """List what is scheduled, soonest first."""
    found = list_timers(
        actor=shell.actor, region=shell.find_region(), journal=shell.name, action=shell.action
    )
    rows = (
        (timer.due_at, timer.action, timer.journal, timer.actor, timer.state, timer.error.partition("\n")[0])
        for timer in cast(Iterator[Timer], options.limited(shell, found.failed() if shell.failed else found))
    )
    print_records(shell, "DUE ACTION JOURNAL ACTOR STATE ERROR", rows)


def explain(shell: Shell) -> None:
    """Say what happens to a journal next, when, and because of what."""
    region = shell.find_region()
    steps = explaining.explain(region, shell.name, actor=shell.actor)
    if shell.output == "table":
        journal = find_journal(region, shell.name, actor=shell.actor)
        ending = "" if steps else " Nothing is scheduled."
        shell.out.write(f"{journal} is {journal.state}{' and held' * journal.is_held}.{ending}")
    if steps:
        print_records(
            shell, "DUE ACTION BECAUSE OBSTACLE", ((s.due_at, s.action, s.because, s.obstacle) for s in steps)
        )
