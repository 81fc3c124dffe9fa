"""`users`: enough to set up access from a script. The admin and the REST API do the rest."""

from collections.abc import Callable
from dataclasses import replace

from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser

from journals.access.grants import add_grant
from journals.access.identities import link_identity
from journals.access.lockouts import end_lockout, list_lockouts
from journals.access.rights import actor_for, describe_reach
from journals.access.users import add_user, edit_user, find_user
from journals.control import leavers
from journals.shell.api_token import print_tokens
from journals.shell.command import Shell, Subcommands
from journals.shell.options import add_output
from journals.shell.printing import print_records, print_table


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("add", add, region=False)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument(
        "--group", action="append", required=True, help="viewer, operator, admin or another; may be repeated"
    )

    parser = subcommands.add("grant", grant, region=False)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("-l", "--selector", required=True, help="'' for every journal")
    regions = parser.add_mutually_exclusive_group(required=True)
    regions.add_argument("--region", action="append", default=[], help="may be repeated")
    regions.add_argument("--all-regions", action="store_true")

    subcommands.add("list", list_users, region=False)
    add_output(subcommands.add("authors", list_authors, region=False))

    def about_one(name: str, run: Callable[[Shell], None]) -> CommandParser:
        parser = subcommands.add(name, run, region=False)
        parser.add_argument("name", metavar="NAME")
        parser.set_defaults(output="table")
        return parser

    about_one("show", show)
    about_one("deactivate", deactivate).add_argument("--yes", action="store_true", help="do it")
    about_one("activate", activate)
    about_one("adopt", adopt).add_argument("--by", metavar="USER", required=True, help="the new author")
    about_one("link", link).add_argument("--subject", required=True, help="their `sub` at the provider")
    about_one("sign-in-link", sign_in_link)
    about_one("unlock", unlock)


def add(shell: Shell) -> None:
    """Add a user, who can use tokens, and can sign in once `changepassword` gives them a password."""
    shell.out.write(_describe(add_user(shell.name, groups=shell.group, actor=shell.actor)))


def grant(shell: Shell) -> None:
    """Limit a user to regions and a selector. Grants add up."""
    given = add_grant(
        actor=shell.actor,
        user=shell.name,
        group=None,
        regions=shell.region,
        all_regions=shell.all_regions,
        selector=shell.selector,
    )
    assert given.user
    shell.out.write(_describe(given.user))


def list_users(shell: Shell) -> None:
    """Print each user's role and what they reach."""
    locked = {lockout.user for lockout in list_lockouts(actor=shell.actor)}
    for user in User.objects.order_by("username"):
        shell.out.write(_describe(user, is_locked_out=user.username in locked))


def list_authors(shell: Shell) -> None:
    """Print who has policies, running operations or timers. Those who have left come first."""
    print_records(
        shell, "NAME STANDING POLICIES OPERATIONS TIMERS", leavers.authors_with_work(actor=shell.actor)
    )


def show(shell: Shell) -> None:
    """Print the policies, running operations, timers and tokens of a user, even a removed one."""
    _print_work(shell, leavers.work_of(shell.name, actor=shell.actor))


def deactivate(shell: Shell) -> None:
    """End a user's sessions and tokens, and pause their work. Without --yes, only show that work."""
    user = find_user(shell.name)
    show(shell)
    if not shell.yes:
        raise CommandError(f"nothing was changed; pass --yes to deactivate {user}")
    shell.out.write(_describe(edit_user(user, active=False, actor=shell.actor)))


def activate(shell: Shell) -> None:
    """Let a user sign in again. Their old tokens and sessions stay ended."""
    shell.out.write(_describe(edit_user(find_user(shell.name), active=True, actor=shell.actor)))


def adopt(shell: Shell) -> None:
    """Hand a user's work to another, as far as that one reaches. Paused timers that are overdue then run."""
    heir = actor_for(find_user(shell.by))
    work = leavers.work_of(shell.name, actor=heir)
    leavers.adopt(work, actor=heir, asked_by=shell.actor)
    shell.out.write(f"{heir.name} is now the author of:")
    _print_work(shell, replace(work, standing="", tokens=[], grpc_tokens=[]))


def link(shell: Shell) -> None:
    """Have a user sign in through the OpenID provider, and no longer with a password."""
    link_identity(find_user(shell.name), shell.subject, actor=shell.actor)
    shell.out.write(f"{shell.name} signs in through the provider, which sets their groups from then on.")


def sign_in_link(shell: Shell) -> None:
    """Print a link that signs the user in once, within ten minutes, with no password or provider."""
    from journals.access.sign_in_links import make_link  # no other command needs what it imports

    shell.out.write(make_link(find_user(shell.name), actor=shell.actor))


def unlock(shell: Shell) -> None:
    """End the lockout that follows failed sign-ins."""
    end_lockout(shell.name, actor=shell.actor)
    shell.out.write(f"{shell.name} can sign in again.")


def _print_work(shell: Shell, work: leavers.Work) -> None:
    if work.standing:
        shell.out.write(f"{work.name} {work.standing}.")
    rows = [(p.region.name, f"policy {p}", p.action, p.status) for p in work.policies]
    rows += [(o.region.name, str(o), o.action, o.state) for o in work.operations]
    rows += [(t.region, f"timers: {t.journals:,}", t.action, f"{t.overdue:,} overdue") for t in work.timers]
    if rows:
        print_table(shell, "REGION WORK ACTION STATE", rows)
    else:
        shell.out.write(f"{work.name} has no policy, running operation or timer.")
    if work.tokens or work.grpc_tokens:
        print_tokens(shell, work.tokens, work.grpc_tokens)


def _describe(user: User, is_locked_out: bool = False) -> str:
    actor = actor_for(user)
    notes = [str(actor.role) if user.is_active else "deactivated"]
    notes += ["a superuser whom grants do not limit"] * user.is_superuser + ["locked out"] * is_locked_out
    return f"{user} ({', '.join(notes)}): {describe_reach(actor)}"
