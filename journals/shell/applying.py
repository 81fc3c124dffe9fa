"""`journals apply`."""

from django.core.management.base import CommandError

from journals import operations
from journals.control.files import Options, Report, apply_files, plan_files, read_files
from journals.errors import Conflict, ContentLeft
from journals.models import Operation, OperationState
from journals.shell import options, plans
from journals.shell.command import DIFFERS, Shell, Subcommands
from journals.shell.operations import see_through
from journals.spec.yaml_loader import MAX_FILE_BYTES

_SWITCHES = {
    "--overwrite": "let a journal with no revision replace a stored one, but for what actions have set",
    "--force": "overwrite what actions and policies have set too",
    "--allow-empty": "accept a file that has no journals",
    "--allow-most": "accept a prune of more than half of the match",
    "--reuse-content": "let a new journal serve what a deleted one left under its name",
}


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("apply", run)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a gazctl YAML tree, a folder of them, or -")
    parser.add_argument("--plan", action="store_true", help="show what would change, and write nothing")
    parser.add_argument(
        "--check", action="store_true", help=f"plan, and exit {DIFFERS} if anything would change"
    )
    parser.add_argument("-o", "--output", choices=plans.FORMATS, help="of a plan; default: text")
    parser.add_argument("--prune", metavar="SELECTOR", help="delete each match that the files lack")
    parser.add_argument("--grace", metavar="DURATION", help="prune: from freezing to removal; default: 24h")
    for switch, meaning in _SWITCHES.items():
        parser.add_argument(switch, action="store_true", help=meaning)
    for add in options.add_consent, options.add_reason, options.add_waiting:
        add(parser)


def run(shell: Shell) -> None:
    """Create, update and delete the journals in files and folders. If one is at fault, none is written."""
    is_plan = shell.plan or shell.check
    if shell.output and not is_plan:
        raise CommandError("-o is for a plan; add --plan or --check")
    region, wanted = shell.find_region(), Options.among(vars(shell))
    files = shell.read_files(shell.paths, MAX_FILE_BYTES)
    if [name for name, _ in files] == shell.paths[:1] and files[0][1]:
        files = [("", files[0][1])]  # a line alone says where
    with shell.progress() as progress:
        tree = read_files(files, wanted)
        try:
            report = (plan_files if is_plan else apply_files)(
                region, tree, wanted, actor=shell.actor, progress=progress
            )
        except Conflict as conflict:
            advice = "List it again" if conflict.expected else "Give its revision, or pass --overwrite"
            raise CommandError(
                f"{conflict}. Nothing was written. {advice}; --plan shows every conflict."
            ) from None
        except ContentLeft as refusal:
            raise CommandError(f"{refusal} with --reuse-content") from None
    (_show_plan if is_plan else _show_outcome)(shell, report)


def _show_plan(shell: Shell, report: Report) -> None:
    shell.out.writelines(f"{line}\n" for line in plans.FORMATS[shell.output or "text"](report))
    if report.plan.problems:
        raise CommandError("the files cannot be applied as they are")
    if shell.check and report.has_drift:
        raise CommandError("the journals differ from the files", returncode=DIFFERS)
    for question in report.questions if not shell.check else ():
        raise question


def _show_outcome(shell: Shell, report: Report) -> None:
    shell.out.writelines(f"{line}\n" for line in plans.outcome(report))
    prunes = {*report.dropped.waiting.values()} if report.dropped else set()
    prunes.update([report.operation.pk] if report.operation else [])
    awaiting = Operation.objects.filter(pk__in=prunes, state=OperationState.AWAITING)
    if report.operation and report.operation.state != OperationState.AWAITING:
        see_through(shell, report.operation)
    if prunes and (prune := awaiting.first()):
        raise CommandError(
            f"the files are applied, but not the prune: {operations.obstacle(prune)}. It starts once approved"
        )
