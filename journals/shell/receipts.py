"""`receipts …`."""

from journals.content import receipts
from journals.shell import options
from journals.shell.command import Shell, Subcommands
from journals.shell.printing import print_records


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("list", list_receipts)
    parser.add_argument("--journal", default="", metavar="NAME", help="only those that name this journal")
    options.add_limit(parser)
    options.add_output(parser)
    subcommands.add("show", show, region=False).add_argument("id", type=int, metavar="ID")


def list_receipts(shell: Shell) -> None:
    """List the receipts of prunes and erasures, newest first."""
    found = receipts.list_receipts(actor=shell.actor, region=shell.find_region(), journal=shell.journal)
    rows = (
        (each.pk, each.started_at, each.action, each.author, each.operation_id, each.policy, each.reason)
        for each in options.limited(shell, found)
    )
    print_records(shell, "ID STARTED ACTION AUTHOR OPERATION POLICY REASON", rows)


def show(shell: Shell) -> None:
    """Print a receipt as JSON."""
    for piece in receipts.as_json(receipts.find_receipt(shell.id, actor=shell.actor)):
        shell.out.write(piece, ending="")
