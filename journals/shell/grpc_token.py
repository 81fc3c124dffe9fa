"""`token grpc`."""

from django.core.management.base import CommandError

from journals.access.grpc_tokens import issue_grpc_token
from journals.shell.command import Shell, Subcommands
from journals.shell.options import add_consent, refuse_empty
from journals.spec.selectors import parse_selector
from lifecycle.durations import parse_delay


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("grpc", run, region=False)
    parser.add_argument("--write", action="store_true", help="allow Apply as well as listing")
    parser.add_argument("--selector", help="reach only the journals that match")
    add_consent(parser)
    parser.add_argument("--region", help="default: the region of the sidecar that is called")
    parser.add_argument("--ttl", default="30d", help="default: %(default)s")
    parser.add_argument("--name", default="", help="who the history says wrote with it")


def run(shell: Shell) -> None:
    """Print a token for the sidecar."""
    refuse_empty(shell, "region")
    try:
        ttl = parse_delay(shell.ttl)
    except ValueError as error:
        raise CommandError(f"--ttl: {error}") from None
    selector = None if shell.selector is None else parse_selector(shell.selector)
    options = {"write": shell.write, "region": shell.region or "", "name": shell.name}
    shell.out.write(
        issue_grpc_token(
            ttl, actor=shell.actor, selector=selector, allow_wildcard=shell.allow_wildcard, **options
        )
    )
