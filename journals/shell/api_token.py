"""`token api`, and listing and revoking tokens of both kinds."""

from collections.abc import Iterable
from datetime import timedelta

from knox.models import AuthToken

from journals.access.api_tokens import DEFAULT_TTL, issue_token, issuer_of, revoke_token, visible_tokens
from journals.access.grpc_tokens import live_grpc_tokens, revoke_grpc_token
from journals.access.users import find_user
from journals.errors import NotFound
from journals.models.token import GrpcToken
from journals.shell.command import Shell, Subcommands
from journals.shell.options import add_output
from journals.shell.printing import print_records
from journals.spec.errors import SpecError
from lifecycle.durations import parse_delay


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("api", print_token, region=False)
    parser.add_argument("user", metavar="USER")
    parser.add_argument("--ttl", default=f"{DEFAULT_TTL.days}d", help="its lifetime; default: %(default)s")

    add_output(subcommands.add("list", list_tokens, region=False))
    subcommands.add("revoke", revoke, region=False).add_argument(
        "key", metavar="KEY", help="from `token list`"
    )


def print_token(shell: Shell) -> None:
    """Print a REST API token that acts as the user."""
    _, token = issue_token(find_user(shell.user), _lifetime(shell.ttl), actor=shell.actor)
    shell.out.write(token)


def list_tokens(shell: Shell) -> None:
    """Print the REST and gRPC tokens that work, and who issued them."""
    print_tokens(shell, visible_tokens(actor=shell.actor), live_grpc_tokens(actor=shell.actor))


def print_tokens(shell: Shell, rest: Iterable[AuthToken], grpc: Iterable[GrpcToken]) -> None:
    rows = [(t.token_key, "api", t.user.username, issuer_of(t), t.expiry) for t in rest]
    rows += [(t.key, "grpc", t.name, t.issuer, t.expires_at) for t in grpc]
    print_records(shell, "KEY KIND NAME ISSUER EXPIRES", rows)


def revoke(shell: Shell) -> None:
    """Stop a REST or gRPC token."""
    try:
        revoke_grpc_token(shell.key, actor=shell.actor)
    except NotFound:
        revoke_token(shell.key, actor=shell.actor)
    shell.out.write(f"Revoked token {shell.key}.")


def _lifetime(text: str) -> timedelta:
    try:
        return parse_delay(text)
    except ValueError as error:
        raise SpecError(str(error), field="ttl") from None
