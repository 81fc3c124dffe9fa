"""`stores …`."""

from operator import attrgetter

from django.core.management.base import CommandError

from journals.content import registry
from journals.content.claims import forget_claims
from journals.content.orphans import find_orphans
from journals.shell import options
from journals.shell.command import Shell, Subcommands
from journals.shell.printing import print_records


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("add", add)
    parser.add_argument("url", metavar="URL", help="such as s3://bucket/path/?endpoint=https://HOST:PORT")
    parser.add_argument("--root", default="", metavar="DIR", help="for file:///, the brokers' file root")
    parser.add_argument(
        "--keys-from", default="", metavar="PREFIX", help="EU reads EU_AWS_ACCESS_KEY_ID, and so on"
    )
    options.add_output(subcommands.add("list", list_stores))
    subcommands.add("remove", remove).add_argument("url", metavar="URL")
    options.add_output(subcommands.add("orphans", orphans))
    subcommands.add("forget", forget).add_argument("journal", metavar="JOURNAL")


def add(shell: Shell) -> None:
    """Let Almanac list and delete fragments in a store, with credentials from the environment."""
    store = registry.add_store(
        shell.find_region(), shell.url, actor=shell.actor, root=shell.root, keys_from=shell.keys_from
    )
    missing = registry.missing_folder(store)
    found = f"Its folder {missing} does not exist yet." if missing else "It can be listed."
    shell.out.write(f"Registered store {store} for region {shell.region}. {found}")


def list_stores(shell: Shell) -> None:
    """List the stores that Almanac may touch."""
    stores = registry.list_stores(shell.find_region(), actor=shell.actor)
    rows = stores.values_list("url", "endpoint", "root", "keys_from", "added_by", "added_at")
    print_records(shell, "URL ENDPOINT ROOT KEYS_FROM ADDED_BY ADDED_AT", rows)


def remove(shell: Shell) -> None:
    """Have Almanac leave a store alone. Its files stay."""
    store = registry.find_store(shell.find_region(), shell.url, actor=shell.actor)
    registry.remove_store(store, actor=shell.actor)
    shell.out.write(f"Removed store {store} from region {shell.region}. Its files are untouched.")


def orphans(shell: Shell) -> None:
    """Report stored content whose journal no longer exists, largest first. It removes nothing."""
    report = find_orphans(shell.find_region(), actor=shell.actor)
    heading = "KIND JOURNAL FRAGMENTS BYTES NEWEST DELETED_BY DELETED_AT FOLDER"
    print_records(shell, heading, map(attrgetter(*heading.lower().split()), report.found))
    if report.problems:
        raise CommandError("; ".join(report.problems))


def forget(shell: Shell) -> None:
    """Give up a journal's claim to the folders that it no longer names, so that another journal has them."""
    for place in forget_claims(shell.find_region(), shell.journal, actor=shell.actor):
        shell.out.write(f"Journal {shell.journal} no longer claims {place}")
