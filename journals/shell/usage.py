"""`journals usage`."""

import json
from typing import Any

from django.core.management.base import CommandError

from journals.catalog.reads import find_journal
from journals.content.documents import usage_document
from journals.content.totals import BY_PREFIX, MAX_DAYS, daily_totals, total_of, totals_by
from journals.content.usage import sweep_note
from journals.models import Region
from journals.models.usage import Sweep
from journals.shell.command import Shell, Subcommands
from journals.shell.conditions import add_search, read_search
from journals.shell.options import add_output
from journals.shell.printing import print_records, print_table
from journals.spec.sizes import rough_size


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("usage", run)
    add_search(parser)
    parser.add_argument("--prefix", default="", help="only the journals whose names start with this")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("journal", nargs="?", metavar="JOURNAL", help="one journal, with its shards")
    kind.add_argument(
        "--by", metavar="LABEL", help=f"a total for each value, or with `{BY_PREFIX}` each folder"
    )
    kind.add_argument("--daily", action="store_true", help="the whole region's total on each day")
    add_output(parser)


def run(shell: Shell) -> None:
    """Show how much journals contain, and who uses one."""
    if (shell.journal is not None or shell.daily) and (shell.selector or shell.where or shell.prefix):
        raise CommandError("a selector, --where and --prefix go with totals, not with a journal or --daily")
    region = shell.find_region()
    if shell.journal is not None:
        _print_journal(shell, usage_document(region, find_journal(region, shell.journal, actor=shell.actor)))
    elif shell.daily:
        days = daily_totals(region, MAX_DAYS, actor=shell.actor)
        rows = [(str(it.day), it.journals, it.unknown, _size(shell, it.bytes), it.fragments) for it in days]
        print_records(shell, "DAY JOURNALS UNKNOWN BYTES FRAGMENTS", rows)
    else:
        _print_totals(shell)
    note_sweep(shell, region)


def note_sweep(shell: Shell, region: Region) -> None:
    shell.err.write(sweep_note(region, Sweep.objects.of(region)))


def _print_totals(shell: Shell) -> None:
    search = read_search(shell, shell.prefix)
    totals = (
        [total_of(search.region, search.journals)] if shell.by is None else totals_by(search, shell.by, None)
    )
    rows = [total._replace(bytes=_size(shell, total.bytes)) for total in totals]
    heading = "JOURNALS UNKNOWN BYTES FRAGMENTS WRITTEN_AT"
    if shell.by is None:
        print_records(shell, heading, [row[1:] for row in rows])
    else:
        print_records(shell, f"KEY {heading}", rows)


def _print_journal(shell: Shell, document: dict[str, Any]) -> None:
    if shell.output == "json":
        shell.out.write(json.dumps(document, ensure_ascii=False))
        return
    if usage := document["usage"]:
        shell.out.write(
            f"{rough_size(usage['bytes'])} in {usage['fragments']:,} fragment(s), "
            f"of which {rough_size(usage['unstored_bytes'])} is not stored yet.\n"
            f"Last write: {usage['written_at'] or 'never'}. Last check: {usage['checked_at']}."
        )
    else:
        shell.out.write(f"Its usage is unknown: {document['usage_unknown']}.")
    if shards := document["shards"]:
        rows = [
            (it["id"], it["consumer"], it["role"], "disabled" if it["disabled"] else _size(shell, it["lag"]))
            for it in shards
        ]
        print_table(shell, "SHARD CONSUMER ROLE LAG", rows)
    if document["shards_unknown"]:
        shell.out.write(f"Other shards may use it: {document['shards_unknown']}.")


def _size(shell: Shell, size: int | None) -> Any:
    return rough_size(size) if shell.output == "table" and size is not None else size
