"""`standards …`."""

from argparse import BooleanOptionalAction
from collections.abc import Sequence
from typing import Any

from django.core.management.base import CommandError

from journals.control import standards
from journals.control.standards.files import MAX_FILE_BYTES, export_standards, import_standards
from journals.models import Region
from journals.models.standard import Standard
from journals.shell import options
from journals.shell.command import DIFFERS, Shell, Subcommands
from journals.shell.printing import print_records


def register(subcommands: Subcommands) -> None:
    options.add_output(subcommands.add("list", list_standards))
    for run in add, edit:
        parser = subcommands.add(run.__name__, run)
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("-l", "--selector", required=run is add, help="such as env=prod")
        parser.add_argument(
            "--require",
            action="append",
            required=run is add,
            metavar="CONDITIONS",
            help="such as 'replication>=3'",
        )
        parser.add_argument(
            "--enforce", action=BooleanOptionalAction, help="refuse a write that would newly break it"
        )
    parser = subcommands.add("check", check)
    parser.add_argument("name", nargs="?", metavar="NAME", help="default: every standard")
    options.add_limit(parser)
    options.add_output(parser)
    subcommands.add("remove", remove).add_argument("name", metavar="NAME")
    subcommands.add("export", export)
    subcommands.add("import", import_file).add_argument("file", metavar="FILE", help="- is standard input")


def list_standards(shell: Shell) -> None:
    """List the standards."""
    found = standards.list_standards(shell.find_region(), actor=shell.actor)
    print_records(shell, "NAME SELECTOR REQUIRE ENFORCE", found.values_list(*standards.FIELDS))


def add(shell: Shell) -> None:
    """Say what the journals of a selector must look like."""
    region = shell.find_region()
    _report(shell, region, [standards.save_standard(region, _fields(shell), actor=shell.actor)])


def edit(shell: Shell) -> None:
    """Change a standard, or whether it is enforced."""
    region = shell.find_region()
    standard = standards.find_standard(region, shell.name, actor=shell.actor)
    _report(
        shell, region, [standards.save_standard(region, _fields(shell), actor=shell.actor, standard=standard)]
    )


def check(shell: Shell) -> None:
    """List the journals that break a standard, and the updates that mend them. Exits 3 if there are any."""
    region = shell.find_region()
    if shell.name is None:
        checked = list(standards.list_standards(region, actor=shell.actor))
    else:
        checked = [standards.find_standard(region, shell.name, actor=shell.actor)]
    if not (breaches := standards.find_breaches(region, checked, actor=shell.actor)):
        if shell.output == "table":
            shell.out.write("No journal breaks a standard." if checked else "There are no standards.")
        return
    rows = (
        (each.standard, each.journal, str(each.condition), each.found)
        for each in options.limited(shell, breaches)
    )
    print_records(shell, "STANDARD JOURNAL CONDITION FOUND", rows)
    for remedy in standards.remedies_for(checked, breaches) if shell.output == "table" else ():
        shell.out.write(f"To mend {remedy.journals:,} journal(s) that fail {remedy.condition}:")
        shell.out.write(f"  {remedy.command(region)}")
    count = len({breach.journal for breach in breaches})
    raise CommandError(f"{count:,} journal(s) break a standard", returncode=DIFFERS)


def remove(shell: Shell) -> None:
    """Forget a standard. No journal is touched."""
    standard = standards.find_standard(shell.find_region(), shell.name, actor=shell.actor)
    standards.remove_standard(standard, actor=shell.actor)
    shell.out.write(f"Removed standard {standard}.")


def export(shell: Shell) -> None:
    """Print the standards as YAML."""
    shell.out.write(export_standards(shell.find_region(), actor=shell.actor))


def import_file(shell: Shell) -> None:
    """Create or replace the standards of a YAML file: all of them, or none."""
    region = shell.find_region()
    imported = import_standards(region, shell.read_file(shell.file, MAX_FILE_BYTES), actor=shell.actor)
    _report(shell, region, imported)
    if not imported:
        shell.out.write("The file has no standards.")


def _fields(shell: Shell) -> dict[str, Any]:
    return {field: value for field in standards.FIELDS if (value := getattr(shell, field)) is not None}


def _report(shell: Shell, region: Region, saved: Sequence[Standard]) -> None:
    counts = standards.count_breakers(standards.find_breaches(region, saved, actor=shell.actor))
    for standard in saved:
        count = counts[standard.name]
        found = (
            f"{count:,} journal(s) break it; `standards check` lists them"
            if count
            else "No journal breaks it"
        )
        shell.out.write(
            f"Standard {standard} is {'enforced' if standard.enforce else 'only reported'}. {found}."
        )
