"""`token api`."""

from datetime import timedelta

from journals.access.api_tokens import DEFAULT_TTL, issue_token
from journals.access.users import find_user
from journals.shell.command import Shell, Subcommands
from journals.spec.errors import SpecError
from lifecycle.durations import parse_delay


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("api", print_token, region=False)
    parser.add_argument("user", metavar="USER")
    parser.add_argument("--ttl", default=f"{DEFAULT_TTL.days}d", help="its lifetime; default: %(default)s")


def print_token(shell: Shell) -> None:
    """Print a REST API token that acts as the user."""
    _, token = issue_token(find_user(shell.user), _lifetime(shell.ttl), actor=shell.actor)
    shell.out.write(token)


def _lifetime(text: str) -> timedelta:
    try:
        return parse_delay(text)
    except ValueError as error:
        raise SpecError(str(error), field="ttl") from None
