"""`users`: enough to set up access from a script. The admin and the REST API do the rest."""

from django.contrib.auth.models import User

from journals.access.grants import add_grant
from journals.access.users import actor_for, add_user
from journals.shell.command import Shell, Subcommands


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
    for user in User.objects.order_by("username"):
        shell.out.write(_describe(user))


def _describe(user: User) -> str:
    actor = actor_for(user)
    reach = [
        f"{scope.selector.text or 'everything'} in {scope.region or 'any region'}" for scope in actor.scopes
    ]
    superuser = ", a superuser whom grants do not limit" * user.is_superuser
    return f"{user} ({actor.role}{superuser}): {'; '.join(reach) or 'nothing'}"
