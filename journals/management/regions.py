from journals.management.shell import Subcommands


def register(subcommands: Subcommands) -> None:
    pass
