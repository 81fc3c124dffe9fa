"""`approvals …`."""

from django.core.management.base import CommandError

from journals.actions.inputs import time_text
from journals.control import approving
from journals.errors import Forbidden
from journals.models.approval import Approval, ApprovalState
from journals.shell import options
from journals.shell.command import Shell, Subcommands
from journals.shell.operations import see_through
from journals.shell.printing import print_effects, print_records


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("list", list_approvals)
    parser.add_argument("--state", choices=ApprovalState.values)
    options.add_limit(parser)
    options.add_output(parser)
    for run in show, approve, reject:
        parser = subcommands.add(run.__name__, run, region=False)
        parser.add_argument("id", type=int, metavar="ID")
        if run is show:
            options.add_limit(parser)
        if run is approve:
            parser.add_argument("--emergency", metavar="REASON", help="why this cannot wait; it is recorded")
            options.add_waiting(parser)
        if run is reject:
            parser.add_argument("--comment", default="", help="for its author")


def list_approvals(shell: Shell) -> None:
    """List requests, newest first."""
    found = approving.list_approvals(actor=shell.actor, region=shell.find_region())
    rows = (
        (each.pk, each.created_at, each.author, each.state, each.decided_by, each.title)
        for each in options.limited(shell, found.filter(state=shell.state) if shell.state else found)
    )
    print_records(shell, "ID CREATED AUTHOR STATE DECIDED_BY REQUEST", rows)


def show(shell: Shell) -> None:
    """Show what a request would do to each of its journals."""
    request = _find(shell)
    shell.out.write(f"Request {request.pk} of {request.author} is {request.state}: {request.title}.")
    shell.out.write(f"It needs approval since {request.because}.")
    if request.state == ApprovalState.PENDING:
        shell.out.write(f"It lapses at {time_text(request.expires_at)}.")
    facts = approving.facts_of(request) | {"decided by": request.decided_by, "comment": request.comment}
    shell.out.writelines(f"{name}: {value}\n" for name, value in facts.items() if value)
    rows = list(options.limited(shell, approving.rows_of(request)[0]))
    print_effects(shell, approving.effects_of_rows(request, rows), 0)
    shell.out.writelines(f"{warning}\n" for warning in approving.warnings_of(request))


def approve(shell: Shell) -> None:
    """Approve a request with no second person, in an emergency. The usual way is the admin, or REST."""
    options.refuse_empty(shell, "emergency")
    try:
        request = approving.approve(
            _find(shell), actor=shell.actor, comment=shell.emergency or "", emergency=bool(shell.emergency)
        )
    except Forbidden as refusal:
        raise CommandError(f"{refusal}: --emergency REASON") from None
    shell.out.write(f"Approved {request}, which is recorded as an emergency. {approving.next_step(request)}")
    if request.operation:
        see_through(shell, request.operation)


def reject(shell: Shell) -> None:
    """Turn a request down, or withdraw your own."""
    request = approving.reject(_find(shell), actor=shell.actor, comment=shell.comment)
    shell.out.write(f"Request {request.pk} is {request.state}.")


def _find(shell: Shell) -> Approval:
    return approving.find_approval(shell.id, actor=shell.actor)
