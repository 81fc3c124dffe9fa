"""`policies due`, `waiting`, `refusals`, `exemptions`, `retry` and `lift`."""

from django.core.management.base import CommandError

from journals import policies
from journals.models import Policy
from journals.policies.exemptions import lift_exemptions
from journals.policies.refusals import retry_refusals
from journals.policies.standings import Standing, list_matches
from journals.shell import options
from journals.shell.command import Shell, Subcommands
from journals.shell.printing import note_worker, print_records


def register(subcommands: Subcommands) -> None:
    for run in due, waiting, refusals, exemptions:
        parser = subcommands.add(run.__name__, run)
        parser.add_argument("name", metavar="NAME", nargs="?", help="a policy; default: all of them")
        options.add_limit(parser)
        options.add_output(parser)
    for run in retry, lift:
        parser = subcommands.add(run.__name__, run)
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("journals", metavar="JOURNAL", nargs="*")
        parser.add_argument("--all", action="store_true", help="every journal, in place of their names")


def due(shell: Shell) -> None:
    """List the journals that a policy would act on once it is resumed, or at its next run."""
    _list(shell, Standing.DUE, due="due_at")


def waiting(shell: Shell) -> None:
    """List the journals that a policy spares while they are in use."""
    _list(shell, Standing.WAITING, since="at", reason="reason")


def refusals(shell: Shell) -> None:
    """List the journals for which a policy's action was refused."""
    _list(shell, Standing.REFUSED, at="at", reason="reason")


def exemptions(shell: Shell) -> None:
    """List the journals that an operator's cancel has taken from a policy."""
    _list(shell, Standing.EXEMPT, by="by", at="at", reason="reason")


def retry(shell: Shell) -> None:
    """Try a policy's refused actions again."""
    policy = _find(shell)
    count = retry_refusals(policy, _chosen(shell), actor=shell.actor)
    shell.out.write(f"Policy {policy} will try {count:,} journal(s) again.")
    note_worker(shell, policy.region)


def lift(shell: Shell) -> None:
    """Lift exemptions, so that a policy takes those journals again."""
    policy = _find(shell)
    lifted = lift_exemptions(policy, _chosen(shell), actor=shell.actor)
    at_once = f" Policy {policy} will {policy.action} {lifted.due_now:,} of them, which are due."
    shell.out.write(
        f"Lifted the exemption of {lifted.journals:,} journal(s).{at_once * bool(lifted.due_now)}"
    )


def _list(shell: Shell, standing: Standing, **columns: str) -> None:
    everyone = policies.list_policies(actor=shell.actor, region=shell.find_region())
    rows = (
        (policy.name, match.journal, *(getattr(match, field) for field in columns.values()))
        for policy in (everyone if shell.name is None else [_find(shell)])
        for match in options.limited(shell, list_matches(policy, standing, actor=shell.actor))
    )
    print_records(shell, " ".join(["policy", "journal", *columns]).upper(), rows)


def _find(shell: Shell) -> Policy:
    return policies.find_policy(shell.find_region(), shell.name, actor=shell.actor)


def _chosen(shell: Shell) -> list[str] | None:
    if bool(shell.journals) == shell.all:
        raise CommandError("expected either the names of journals or --all")
    return shell.journals or None
