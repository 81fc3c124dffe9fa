"""`journals schedule`, `cancel`, `timers` and `explain`."""

from collections.abc import Iterator
from typing import cast

from django.core.management.base import CommandParser

from journals.actions.inputs import parse_action, parse_where, time_text
from journals.catalog.reads import find_journal
from journals.control import cancelling, explaining, scheduling
from journals.control.upcoming import describe_action, list_timers
from journals.models import Action, JournalState, Timer
from journals.shell import options
from journals.shell.command import Shell, Subcommands
from journals.shell.conditions import add_sort
from journals.shell.operations import follow
from journals.shell.printing import note_worker, print_effects, print_records

_CONSENTS = {
    "--yes": "prune, erase: destroy content, instead of only previewing",
    "--even-if-used": "delete, erase: also a journal that a shard uses",
    "--discard-unstored": "delete, erase: do not wait for content to be stored, and lose it",
}


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("schedule", schedule)
    parser.add_argument("name", nargs="?", metavar="NAME", help="a journal, unless there is a selector")
    parser.add_argument("action", metavar="ACTION", help=", ".join(Action.values))
    parser.add_argument("-l", "--selector")
    _add_where(parser)
    add_sort(parser)
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N, in the order of --sort")
    parser.add_argument("--at", metavar="TIME", help="such as 2031-05-04T17:30Z; UTC unless it has a zone")
    options.add_action_details(parser)
    for add in options.add_reason, options.add_preview, options.add_consent, options.add_waiting:
        add(parser)
    for flag, text in _CONSENTS.items():
        parser.add_argument(flag, action="store_true", help=text)

    parser = subcommands.add("cancel", cancel)
    parser.add_argument("name", nargs="?", metavar="NAME", help="a journal, unless there is a selector")
    parser.add_argument("action", nargs="?", metavar="ACTION", help="default: every action")
    parser.add_argument("-l", "--selector")
    _add_where(parser)
    options.add_reason(parser)
    options.add_consent(parser)

    parser = subcommands.add("timers", timers)
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("--action")
    parser.add_argument("--prefix", default="", help="only journals whose names start so")
    parser.add_argument("--author", default="", help="part of the name of whoever scheduled it")
    parser.add_argument("--failed", action="store_true", help="only those that have used all their attempts")
    options.add_limit(parser)
    options.add_output(parser)

    parser = subcommands.add("explain", explain)
    parser.add_argument("name", metavar="NAME")
    options.add_output(parser)


def _add_where(parser: CommandParser) -> None:
    parser.add_argument(
        "--where", action="append", metavar="CONDITIONS", help="such as 'idle>30d, bytes>1GiB'"
    )


def _read_where(shell: Shell) -> str | None:
    """Each is checked alone, since an empty one among several would widen the choice unseen."""
    return shell.where and ", ".join(parse_where(text).text for text in shell.where)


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
        where=_read_where(shell),
        sort=shell.sort,
        limit=shell.limit,
        after=shell.after,
        at=shell.at,
        grace=shell.grace,
        update=options.read_update(shell),
        reason=shell.reason,
        preview=shell.preview,
        yes=shell.yes,
        allow_wildcard=bool(shell.allow_wildcard),
        even_if_used=shell.even_if_used,
        discard_unstored=shell.discard_unstored,
    )
    if answer.operation:
        follow(shell, answer)
        return
    is_for_later = answer.due_at and not shell.preview
    if answer.due_at and is_for_later:
        shell.out.write(f"Scheduled: {shell.action} {shell.name} at {time_text(answer.due_at)}.")
        if problem := answer.sample[0].problem:
            shell.out.write(f"As things stand, it would be refused then: {shell.name} {problem}.")
    else:
        shell.out.write(f"{'Preview' if shell.preview else 'Done'}: {shell.action}")
        print_effects(shell, answer.sample, 1)
    shell.out.writelines(f"{warning}\n" for warning in answer.warnings)
    if is_for_later:
        note_worker(shell, region)
    elif not shell.preview and answer.sample[0].state_after == JournalState.DELETING:
        stored = " and its content is stored" * (region.is_linked and not shell.discard_unstored)
        shell.out.write(f"It is removed when its grace ends{stored}, unless you cancel that.")
        note_worker(shell, region)


def cancel(shell: Shell) -> None:
    """Cancel what is scheduled for a journal or a selector, and call off a deletion in its grace."""
    name, action = shell.name, shell.action
    if (shell.selector is not None or shell.where) and action is None:
        name, action = None, name
    with shell.progress() as progress:
        count = cancelling.cancel(
            shell.find_region(),
            action if action is None else parse_action(action),
            actor=shell.actor,
            journal=name,
            selector=shell.selector,
            where=_read_where(shell),
            reason=shell.reason,
            allow_wildcard=bool(shell.allow_wildcard),
            progress=progress,
        )
    shell.out.write(f"Cancelled for {count:,} journal(s)." if count else "There was nothing to cancel.")


def timers(shell: Shell) -> None:
    """List what is scheduled, soonest first."""
    found = list_timers(
        actor=shell.actor,
        region=shell.find_region(),
        journal=shell.name,
        action=shell.action,
        prefix=shell.prefix,
        author=shell.author,
    )
    rows = (
        (t.due_at, describe_action(t), t.journal, t.actor, t.state, t.error.partition("\n")[0])
        for t in cast(Iterator[Timer], options.limited(shell, found.failed() if shell.failed else found))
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
