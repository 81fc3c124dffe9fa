"""`selectors …`."""

from journals.policies import selectors
from journals.shell import options
from journals.shell.command import Shell, Subcommands
from journals.shell.printing import print_records


def register(subcommands: Subcommands) -> None:
    options.add_output(subcommands.add("list", list_selectors))
    parser = subcommands.add("save", save)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("text", metavar="SELECTOR")
    parser.add_argument("--description", default="")
    subcommands.add("delete", delete).add_argument("name", metavar="NAME")


def list_selectors(shell: Shell) -> None:
    """List the saved selectors."""
    found = selectors.list_selectors(actor=shell.actor, region=shell.find_region())
    print_records(shell, "NAME SELECTOR DESCRIPTION", found.values_list("name", "text", "description"))


def save(shell: Shell) -> None:
    """Save a selector under a name. The policies that use it plan their timers again."""
    saved = selectors.save_selector(
        shell.find_region(), shell.name, shell.text, actor=shell.actor, description=shell.description
    )
    shell.out.write(f"Saved selector {saved}: {saved.text or 'every journal'}")


def delete(shell: Shell) -> None:
    """Forget a saved selector that no policy uses."""
    saved = selectors.find_selector(shell.find_region(), shell.name, actor=shell.actor)
    selectors.delete_selector(saved, actor=shell.actor)
    shell.out.write(f"Deleted selector {shell.name}.")
