"""`token grpc`."""

import time

from django.core.management.base import CommandError

from journals.catalog.keys import auth_keys
from journals.management.shell import Shell, Subcommands
from journals.spec.selectors import EVERYTHING, parse_selector
from journals.spec.tokens import Capability, Claims, sign
from lifecycle.durations import parse_delay


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("grpc", run, region=False)
    parser.add_argument("--write", action="store_true", help="allow Apply as well as listing")
    parser.add_argument("--selector", help="reach only the journals that match")
    parser.add_argument("--region", default="", help="default: the region of the sidecar that is called")
    parser.add_argument("--ttl", default="30d", help="default: %(default)s")
    parser.add_argument("--name", default="", help="who the history says wrote with it")


def run(shell: Shell) -> None:
    """Print a token for the sidecar."""
    try:
        seconds = parse_delay(shell.ttl).total_seconds()
    except ValueError as error:
        raise CommandError(f"--ttl: {error}") from None
    if seconds < 1:
        raise CommandError("--ttl must be at least 1s")
    if not shell.name.isprintable():
        raise CommandError("--name must be printable text")
    selector = EVERYTHING if shell.selector is None else parse_selector(shell.selector)
    if shell.selector is not None and not selector.clauses:
        raise CommandError("--selector is empty; leave it out for a token that reaches every journal")
    claims = Claims(
        capability=Capability.LIST | (Capability.APPLY if shell.write else 0),
        expires_at=time.time() + seconds,
        selector=selector,
        region=shell.region and shell.find_region().name,
        subject=shell.name,
    )
    shell.out.write(sign(claims, auth_keys()[0]))
