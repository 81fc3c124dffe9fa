"""`--where` and `--sort`, and the search that they make with a selector."""

from collections.abc import Sequence
from typing import Any

from django.core.management.base import CommandParser

from journals.catalog.browsing import Search, field_hint
from journals.shell.command import Shell
from journals.spec.conditions import parse_conditions
from journals.spec.selectors import parse_selector


def add_search(parser: CommandParser) -> None:
    parser.add_argument("-l", "--selector", default="", help="such as 'env=prod, name:prefix=shop/'")
    parser.add_argument(
        "--where", action="append", default=[], metavar="CONDITIONS", help="such as 'idle>30d, bytes>1GiB'"
    )


def read_search(shell: Shell, prefix: str = "") -> Search:
    where = parse_conditions(",".join(shell.where))
    search = Search(
        shell.find_region(), shell.actor, parse_selector(shell.selector), prefix=prefix, where=where
    )
    if hint := field_hint(search, "--where"):
        shell.err.write(hint)
    return search


def add_sort(parser: CommandParser) -> None:
    parser.add_argument("--sort", default="", metavar="[-]FIELD", help="such as -bytes, the largest first")
    parse = parser.parse_known_args

    def parse_joined(args: Sequence[str], namespace: Any = None) -> Any:
        """argparse would take `-bytes` for an option, unless `=` joins it to its own."""
        joined: list[str] = []
        for argument in args:
            if joined[-1:] == ["--sort"] and not argument.startswith("--"):
                joined[-1] += f"={argument}"
            else:
                joined.append(argument)
        return parse(joined, namespace)

    parser.parse_known_args = parse_joined  # type: ignore[method-assign, assignment]
