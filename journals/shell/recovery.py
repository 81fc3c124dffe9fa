"""`regions recover`."""

from journals.control.recovery import recover_region
from journals.models import Region
from journals.shell.command import Shell, Subcommands


def register(subcommands: Subcommands) -> None:
    subcommands.add("recover", run, region=False)


def run(shell: Shell) -> None:
    """After restoring a backup: pause every region's lifecycle, and make watchers start afresh."""
    for region in Region.objects.all():
        shell.out.write(
            f"Region {region} is paused, at revision {recover_region(region, actor=shell.actor)}."
        )
