"""`policies …`."""

from typing import Any

from django.core.management.base import CommandError, CommandParser

from journals import policies
from journals.actions.inputs import delay_text, time_text
from journals.models import Action, Policy
from journals.policies.deadlines import quiet_period
from journals.policies.fields import policy_to_dict
from journals.policies.forecasts import simulate as forecast_of
from journals.policies.refusals import with_refusals
from journals.policies.standings import count_standings
from journals.shell import options, policy_journals
from journals.shell.command import Shell, Subcommands
from journals.shell.printing import note_worker, print_effects, print_records, print_table

OPTIONAL = ("where", "quiet-for", "even-if-used", "cron", "zone")


def register(subcommands: Subcommands) -> None:
    options.add_output(subcommands.add("list", list_policies))
    for run in show, add, edit, simulate, enable, disable, resume, adopt, delete:
        parser = subcommands.add(run.__name__, run)
        parser.add_argument("name", metavar="NAME")
        if run is simulate:
            parser.add_argument("--days", type=int, default=30, help="default: %(default)s")
        if run in (add, edit):
            parser.add_argument("action" if run is add else "--action", help=", ".join(Action.values))
            parser.add_argument("-l", "--selector")
            parser.add_argument("--saved-selector", metavar="NAME")
            _add_rule(parser)
        if run is edit:
            parser.add_argument("--unset", action="append", choices=OPTIONAL, help="take an option away")
    policy_journals.register(subcommands)
    subcommands.add("export", export)
    subcommands.add("import", import_file).add_argument("file", metavar="FILE", help="- is standard input")


def _add_rule(parser: CommandParser) -> None:
    parser.add_argument("--where", metavar="CONDITIONS", help="such as 'idle>30d, bytes<1GiB'")
    parser.add_argument("--since", help="matched (the default), created, modified, written or label:NAME")
    options.add_action_details(parser)
    parser.add_argument(
        "--quiet-for",
        metavar="DURATION",
        help="delete, erase: spare a journal written this lately; default: 24h",
    )
    parser.add_argument(
        "--even-if-used",
        action="store_true",
        default=None,
        help="delete, erase: spare no journal for its use",
    )
    parser.add_argument("--cron", metavar="EXPR", help="act only at these times, such as '0 3 * * *'")
    parser.add_argument("--zone", help="of --cron, such as Europe/Berlin; default: UTC")
    parser.add_argument("--cap", help="delete, erase: the most journals in an hour; default: 1000")
    parser.add_argument("--byte-cap", metavar="SIZE", help="prune: the most bytes in an hour; default: 1TiB")
    options.add_consent(parser)


def list_policies(shell: Shell) -> None:
    """List the policies."""
    listed = with_refusals(policies.list_policies(actor=shell.actor, region=shell.find_region()))
    rows = (
        (
            p.name,
            p.status,
            p.selector,
            p.where,
            p.action,
            delay_text(p.after),
            p.since,
            p.cron,
            p.refused,
            p.paused_reason,
        )
        for p in listed
    )
    print_records(shell, "NAME STATUS SELECTOR WHERE ACTION AFTER SINCE CRON REFUSED NOTE", rows)


def show(shell: Shell) -> None:
    """Show a policy, and how many of its journals are due, waiting, refused or exempt."""
    policy = _find(shell)
    quiet = quiet_period(policy) if policy.region.is_linked else None
    facts = policy_to_dict(policy) | {
        "quiet_for": None if quiet is None else delay_text(quiet),
        "author": policy.author,
        "limited_to": " or ".join(policy.limited_to) or None,
        "next_run": policy.next_run_at and time_text(policy.next_run_at),
        **count_standings(policy, actor=shell.actor),
    }
    _report(shell, policy)
    for name, value in facts.items():
        if value is not None and name not in ("name", "enabled"):
            shell.out.write(f"  {name}: {value}")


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
    """Let a paused policy go on, with all the journals that `policies due` lists."""
    policy = policies.resume_policy(_find(shell), actor=shell.actor)
    agreed = f", and will {policy.action} the {policy.allowance:,} journal(s) that are due"
    shell.out.write(f"Policy {policy} goes on{agreed * policy.deletes}.")


def adopt(shell: Shell) -> None:
    """Become a policy's author, so that it goes on after the last one has left."""
    _report(shell, policies.adopt_policy(_find(shell), actor=shell.actor))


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
        shell.out.write("The file has no policies.")


def _find(shell: Shell) -> Policy:
    return policies.find_policy(shell.find_region(), shell.name, actor=shell.actor)


def _fields(shell: Shell) -> dict[str, Any]:
    given = vars(shell) | {"update": options.read_update(shell) or None}
    fields = {field: given[field] for field in policies.FIELDS if given.get(field) is not None}
    for field, value in fields.items():
        if field != "selector" and isinstance(value, str) and not value.strip():  # as from an unset variable
            raise CommandError(f"--{field.replace('_', '-')} is empty; give it a value, or leave it out")
    for option in given.get("unset") or ():
        if fields.setdefault(option.replace("-", "_"), None) is not None:
            raise CommandError(f"--{option} is both given and unset; expected just one of them")
    return fields


def _report(shell: Shell, policy: Policy) -> None:
    status = {
        "preview": f"only previews, until `policies enable {policy}`",
        "paused": f"is paused: {policy.paused_reason}",
    }
    running = "is enabled" + (
        f", and runs next at {time_text(policy.next_run_at)}" if policy.next_run_at else ""
    )
    shell.out.write(f"Policy {policy} {status.get(policy.status, running)}.")


def _print_forecast(shell: Shell, policy: Policy, days: int) -> None:
    forecast = forecast_of(policy, days, actor=shell.actor)
    shell.out.write(
        f"It matches {forecast.matched:,} journal(s): {forecast.due_now:,} due at once, "
        f"{forecast.later:,} due in over {days} days, "
        f"and {forecast.blocked:,} held, exempt, refused or undated."
    )
    if forecast.hint:
        shell.out.write(forecast.hint)
    if forecast.waiting:
        shell.out.write(f"It waits for {forecast.waiting:,} journal(s) in use, or of unknown usage.")
    print_effects(shell, forecast.sample, 0)
    if rows := [(day.date, f"{day.count:,}", " ".join(day.sample[:3])) for day in forecast.days if day.count]:
        print_table(shell, "DATE JOURNALS EXAMPLES", rows)
    if policy.is_irreversible:
        shell.out.write("It removes files from their stores, and there is no undo.")
    if forecast.pauses_on:
        shell.out.write(
            f"On {forecast.pauses_on} it would pass its cap of {policy.cap:,} an hour, and pause."
        )
