"""`routes`."""

from typing import Any

from journals.models.route import Event, Route
from journals.notifications import channels, routes
from journals.shell.command import Shell, Subcommands
from journals.shell.options import add_output
from journals.shell.printing import print_records


def register(subcommands: Subcommands) -> None:
    for run, is_new in (add, True), (edit, False):
        parser = subcommands.add(run.__name__, run)
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("-l", "--selector", required=is_new, help="'' for every journal")
        parser.add_argument("--channel", required=is_new, help="one that `routes channels` lists")
        parser.add_argument(
            "--event",
            dest="events",
            action="append",
            choices=Event.values,
            help="may be repeated" + "; default: all" * is_new,
        )
    for run in remove, test:
        subcommands.add(run.__name__, run).add_argument("name", metavar="NAME")
    add_output(subcommands.add("list", list_routes))
    add_output(subcommands.add("channels", list_channels, region=False))


def add(shell: Shell) -> None:
    """Send some events of the journals that match to a channel."""
    _say(shell, routes.add_route(shell.find_region(), shell.name, actor=shell.actor, **_details(shell)))


def edit(shell: Shell) -> None:
    """Change what is given."""
    _say(shell, routes.edit_route(_find(shell), actor=shell.actor, **_details(shell)))


def remove(shell: Shell) -> None:
    """Delete a route."""
    routes.remove_route(_find(shell), actor=shell.actor)
    shell.out.write(f"Removed route {shell.name}.")


def test(shell: Shell) -> None:
    """Have a worker send a test message to the route's channel."""
    routes.send_test(route := _find(shell), actor=shell.actor)
    shell.out.write(f"A worker will send a test to {route.channel}. `routes channels` shows a failure.")


def list_routes(shell: Shell) -> None:
    """Print the region's routes."""
    problems = channels.Problems()
    rows = (
        (each.name, each.selector, ",".join(each.events), each.channel, problems.of(each.channel))
        for each in routes.list_routes(actor=shell.actor, region=shell.find_region())
    )
    print_records(shell, "NAME SELECTOR EVENTS CHANNEL PROBLEM", rows)


def list_channels(shell: Shell) -> None:
    """Print the channels that the environment names, and why any is failing."""
    problems = channels.Problems()
    print_records(shell, "NAME PROBLEM", ((name, problems.of(name)) for name in channels.names()))


def _find(shell: Shell) -> Route:
    return routes.find_route(shell.find_region(), shell.name, actor=shell.actor)


def _details(shell: Shell) -> dict[str, Any]:
    given = {name: getattr(shell, name) for name in ("selector", "events", "channel")}
    return {name: value for name, value in given.items() if value is not None}


def _say(shell: Shell, route: Route) -> None:
    count = f"{len(route.events)} of {len(Event)} events"
    shell.out.write(f"Route {route} sends {count} of {route.selector or 'every journal'} to {route.channel}.")
