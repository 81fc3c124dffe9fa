"""Options that several lifecycle commands take."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from django.core.management.base import CommandError, CommandParser
from django.db.models import QuerySet

from journals.actions.updates import read_assignments
from journals.shell.command import Shell
from journals.spec.errors import show

Row = TypeVar("Row")


def add_output(parser: CommandParser) -> None:
    parser.add_argument(
        "-o", "--output", choices=("table", "json"), default="table", help="default: %(default)s"
    )


def add_reason(parser: CommandParser) -> None:
    parser.add_argument("--reason", default="", help="for the history")


def add_waiting(parser: CommandParser) -> None:
    parser.add_argument("--no-wait", action="store_true", help="leave an operation to a worker")


def add_preview(parser: CommandParser) -> None:
    parser.add_argument(
        "--preview", "--plan", action="store_true", help="show the effect, and change no journal"
    )


def add_consent(parser: CommandParser) -> None:
    parser.add_argument(
        "--allow-wildcard",
        action="store_true",
        default=None,
        help="accept a selector that is empty or has an empty value",
    )


def add_action_details(parser: CommandParser) -> None:
    parser.add_argument("--after", metavar="DURATION", help="such as 90s or 7d")
    parser.add_argument("--grace", metavar="DURATION", help="delete: from freezing to removal; default: 24h")
    parser.add_argument(
        "--label", action="append", default=[], metavar="NAME=VALUE", help="update: set a label"
    )
    parser.add_argument(
        "--remove-label", action="append", default=[], metavar="NAME", help="update: drop a label"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="FIELD=VALUE",
        help="update: such as fragment.retention=30d, or fragment.first_store=URL to keep the other stores",
    )


def read_update(shell: Shell) -> dict[str, Any]:
    labels = [f"labels.{label}" if "=" in label else f"labels.{label}=" for label in shell.label]
    update = read_assignments([*labels, *shell.set])
    for name in shell.remove_label:
        if update.setdefault(f"labels.{name}", None):
            raise CommandError(f"the label {show(name)} is both set and removed; expected just one of them")
    return update


def refuse_empty(shell: Shell, *names: str) -> None:
    """With its variable unset, `--after "$DELAY"` must not mean now."""
    for name in names:
        if getattr(shell, name) == "":
            raise CommandError(f"--{name} is empty; give it a value, or leave it out")


def add_limit(parser: CommandParser) -> None:
    parser.add_argument("--limit", type=int, default=100, help="default: %(default)s; 0 for all")


def limited(shell: Shell, rows: QuerySet[Any, Row] | Sequence[Row]) -> Iterator[Row]:
    if not 0 <= shell.limit < 2**31:
        raise CommandError(f"--limit is {shell.limit}; expected a count, or 0 for all")
    rows = rows[: shell.limit + 1] if shell.limit else rows
    for count, row in enumerate(rows.iterator(2000) if isinstance(rows, QuerySet) else rows):
        if count and count == shell.limit:
            shell.err.write(f"These are the first {count:,}; --limit 0 shows all.")
        else:
            yield row
