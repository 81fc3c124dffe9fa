"""`policies …`."""

from typing import Any

from journals import policies
from journals.actions.inputs import delay_text
from journals.models import Action, Policy
from journals.policies.forecasts import simulate as forecast_of
from journals.shell import options
from journals.shell.command import Shell, Subcommands
from journals.shell.printing import note_worker, print_effects, print_records, print_table


def register(subcommands: Subcommands) -> None:
    options.add_output(subcommands.add("list", list_policies))
    for run in add, edit, simulate, enable, disable, resume, delete:
        parser = subcommands.add(run.__name__, run)
        parser.add_argument("name", metavar="NAME")
        if run is simulate:
            parser.add_argument("--days", type=int, default=30, help="default: %(default)s")
        if run in (add, edit):
            parser.add_argument("action" if run is add else "--action", help=", ".join(Action.values))
            parser.add_argument("-l", "--selector")
            parser.add_argument("--saved-selector", metavar="NAME")
            parser.add_argument("--since", help="matched (the default), created, modified or label:NAME")
            parser.add_argument("--cap", help="the most deletions in an hour; default: 1000")
            options.add_action_details(parser)
            options.add_consent(parser)
    subcommands.add("export", export)
    subcommands.add("import", import_file).add_argument("file", metavar="FILE", help="- is standard input")


def list_policies(shell: Shell) -> None:
    """List the policies."""
    rows = (
        (p.name, p.status, p.selector, p.action, delay_text(p.after), p.since, p.paused_reason)
        for p in policies.list_policies(actor=shell.actor, region=shell.find_region())
    )
    print_records(shell, "NAME STATUS SELECTOR ACTION AFTER SINCE NOTE", rows)


def add(shell: Shell) -> None:
    """Save a policy and preview it. It does nothing until it is enabled."""
    policy = policies.save_policy(shell.find_region(), _fields(shell), actor=shell.actor)
    _report(shell, policy)
    _print_forecast(shell, policy, 30)


def edit(shell: Shell) -> None:
    """Change a policy, and plan its timers again."""
    policy = _find(shell)
    _report(shell, policies.save_policy(policy.region, _fields(shell), actor=shell.actor, policy=policy))


def simulate(shell: Shell) -> None:
    """Show what a policy would do, day by day. It writes nothing."""
    _print_forecast(shell, _find(shell), shell.days)


def enable(shell: Shell) -> None:
    """Let a policy arm its timers."""
    policy = policies.set_enabled(_find(shell), True, actor=shell.actor)
    _report(shell, policy)
    note_worker(shell, policy.region)


def disable(shell: Shell) -> None:
    """Drop a policy's timers, and call off the deletions that it has begun."""
    _report(shell, policies.set_enabled(_find(shell), False, actor=shell.actor))


def resume(shell: Shell) -> None:
    """Let a paused policy go on, with all the deletions that are due."""
    policy = policies.resume_policy(_find(shell), actor=shell.actor)
    shell.out.write(
        f"Policy {policy} goes on, and will delete the {policy.allowance:,} journal(s) that are due."
    )


def delete(shell: Shell) -> None:
    """Disable a policy and forget it."""
    policies.delete_policy(_find(shell), actor=shell.actor)
    shell.out.write(f"Deleted policy {shell.name}.")


def export(shell: Shell) -> None:
    """Print the policies as YAML."""
    from journals.policies.files import export_policies

    shell.out.write(export_policies(shell.find_region(), actor=shell.actor))


def import_file(shell: Shell) -> None:
    """Create or replace the policies of a YAML file: all of them, or none."""
    from journals.policies.files import MAX_FILE_BYTES, import_policies

    data = shell.read_file(shell.file, MAX_FILE_BYTES)
    imported = import_policies(shell.find_region(), data, actor=shell.actor)
    for policy in imported:
        _report(shell, policy)
    if not imported:
        shell.out.write("The file holds no policies.")


def _find(shell: Shell) -> Policy:
    return policies.find_policy(shell.find_region(), shell.name, actor=shell.actor)


def _fields(shell: Shell) -> dict[str, Any]:
    options.refuse_empty(shell, "after", "grace", "since", "cap")
    given = vars(shell) | {"update": options.read_update(shell) or None}
    return {field: given[field] for field in policies.FIELDS if given.get(field) is not None}


def _report(shell: Shell, policy: Policy) -> None:
    status = {
        "preview": f"only previews, until `policies enable {policy}`",
        "paused": f"is paused: {policy.paused_reason}",
    }
    shell.out.write(f"Policy {policy} {status.get(policy.status, 'is enabled')}.")


def _print_forecast(shell: Shell, policy: Policy, days: int) -> None:
    forecast = forecast_of(policy, days, actor=shell.actor)
    shell.out.write(
        f"It matches {forecast.matched:,} journal(s): {forecast.due_now:,} due at once, "
        f"{forecast.later:,} due in over {days} days, and {forecast.blocked:,} held, cancelled or undated."
    )
    print_effects(shell, forecast.sample, 0)
    if rows := [(day.date, f"{day.count:,}", " ".join(day.sample[:3])) for day in forecast.days if day.count]:
        print_table(shell, "DATE JOURNALS EXAMPLES", rows)
    if forecast.pauses_on:
        shell.out.write(
            f"On {forecast.pauses_on} it would pass its cap of {policy.cap:,} an hour, and pause."
        )
