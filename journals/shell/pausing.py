"""`regions pause` and `resume`."""

from journals.control import pausing
from journals.control.upcoming import list_timers, overdue
from journals.shell.command import Shell, Subcommands


def register(subcommands: Subcommands) -> None:
    for run in pause, resume:
        subcommands.add(run.__name__, run, region=False).add_argument("region", metavar="NAME")


def pause(shell: Shell) -> None:
    """Pause a region's timers, policies and running operations."""
    region = shell.find_region()
    pausing.pause_region(region, actor=shell.actor)
    count = overdue(list_timers(actor=shell.actor, region=region)).count()
    shell.out.write(f"Lifecycle is paused in region {region}. {count:,} timer(s) are overdue.")


def resume(shell: Shell) -> None:
    """End a pause. Whatever has come due then runs."""
    shell.out.write(pausing.resume_region(shell.find_region(), actor=shell.actor))
