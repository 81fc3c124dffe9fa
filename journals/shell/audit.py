"""`audit`."""

from typing import Any

from journals.access import audit
from journals.actions.inputs import parse_time
from journals.shell.command import Shell, Subcommands
from journals.shell.options import add_limit, limited, refuse_empty
from journals.shell.printing import print_table

_FILTERS = {
    "by": "the actor",
    "action": "a kind such as policy, or one action such as policy.edit",
    "subject": "part of a name",
    "region": "default: every region, and what belongs to none",
    "since": "such as 2031-05-04 or 2031-05-04T17:30Z",
    "until": "likewise",
}


def register(subcommands: Subcommands) -> None:
    listing = subcommands.add("list", list_entries, region=False)
    add_limit(listing)
    for parser in listing, subcommands.add("export", export, region=False):
        for name, meaning in _FILTERS.items():
            parser.add_argument(f"--{name}", help=meaning)


def list_entries(shell: Shell) -> None:
    """Print the audit log, newest first."""
    rows = (
        (entry.at, entry.actor, entry.action, entry.subject, entry.region, _summary(entry))
        for entry in limited(shell, _search(shell))
    )
    print_table(shell, "AT BY ACTION SUBJECT REGION CHANGE", rows)


def export(shell: Shell) -> None:
    """Print the audit log as JSON lines, oldest first."""
    for lines in audit.json_lines(_search(shell)):
        shell.out.write(lines)


def _search(shell: Shell) -> Any:
    refuse_empty(shell, *_FILTERS)
    given = {name: value for name in _FILTERS if (value := getattr(shell, name))}
    times: dict[str, Any] = {
        name: parse_time(given[name], name) for name in ("since", "until") if name in given
    }
    return audit.search(actor=shell.actor, **given | times)


def _summary(entry: Any) -> str:
    def described(field: str, before: str, after: str) -> str:
        is_edit = entry.before is not None and entry.after is not None
        return (
            f"{field}: {before or '(unset)'} -> {after or '(unset)'}"
            if is_edit
            else f"{field}: {before or after}"
        )

    return "; ".join(described(each.field, each.before, each.after) for each in audit.differences(entry))
